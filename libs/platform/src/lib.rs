//! What every service needs: the process runtime, the HTTP conventions and the database.

pub mod database;
pub mod http;
mod runtime;

pub use database::outbox;
pub use database::quotas::Quotas;
pub use runtime::{
    Cache, Clock, Feed, JobQueue, NextDue, ReadyFlag, Replica, RetryPolicy, Runtime, files,
    secrets, trace,
};
