//! The commands that check, back up and repair an installation.

pub mod archive;
pub mod backup;
pub mod doctor;
pub mod queues;
