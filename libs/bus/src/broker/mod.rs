//! RabbitMQ itself: connections, the queues that are declared, and the form of a message.

pub mod envelope;
pub mod link;
pub mod partition;
pub mod topology;
