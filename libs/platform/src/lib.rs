//! What every service needs: database, outbox, HTTP conventions, identity, clock and shutdown.

mod allowance;
mod clock;
pub mod database;
pub mod files;
pub mod http;
mod memo;
pub mod outbox;
mod recent;
mod retry;
mod runtime;
pub mod secrets;
pub mod trace;

pub use allowance::Allowances;
pub use clock::Clock;
pub use memo::Memo;
pub use recent::Recent;
pub use retry::RetryPolicy;
pub use runtime::{Feed, JobQueue, NextDue, ReadyFlag, Replica, Runtime};
