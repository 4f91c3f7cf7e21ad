//! Consuming: the loop that takes messages, hands their items to a handler, and retries or parks them.

pub mod batch_policy;
pub mod chunks;
pub mod consumer;
pub mod handler;
pub mod processor;
pub mod refresher;
pub mod watermark;
