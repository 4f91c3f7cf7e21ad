//! Sends the deliveries that are due, within their limits, and retries those that fail.

mod attempt;
mod limits;
mod outcome;
mod retry;
pub mod worker;
