//! What every service needs: database, outbox, HTTP conventions, identity, clock and shutdown.

mod allowance;
mod cache;
mod clock;
pub mod database;
pub mod files;
pub mod http;
pub mod outbox;
mod retry;
mod runtime;
pub mod secrets;
pub mod trace;

pub use allowance::Quotas;
pub use cache::Cache;
pub use clock::Clock;
pub use retry::RetryPolicy;
pub use runtime::{Feed, JobQueue, NextDue, ReadyFlag, Replica, Runtime};
