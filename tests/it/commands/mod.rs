//! Tests of the program's commands. Those for backups and diagnosis are in `operations`.

mod calc;
pub mod import;
mod queues;
pub mod serve;
mod up;
