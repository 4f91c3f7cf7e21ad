//! What every service needs: the process runtime, the job queue, the HTTP conventions and the database.

pub mod database;
pub mod http;
mod jobs;
mod runtime;

pub use database::changes::{Change, ChangeCounter};
pub use database::outbox::{Outbox, pause_relays};
pub use database::quotas::Quotas;
pub use jobs::{DueJobs, Job, JobQueue, Lease};
pub use runtime::{
    Cache, Clock, Feed, NextDue, ReadyFlag, Replica, RetryPolicy, Runtime, Worker, files,
    retry_through_outage, secrets, trace,
};
