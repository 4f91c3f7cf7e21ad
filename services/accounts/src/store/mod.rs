//! A `scope` of `None` is the instance administrator's: every workspace.

pub mod audit;
pub mod members;
pub mod one_time_messages;
pub mod push_devices;
pub mod sessions;
pub mod tokens;
pub mod users;
pub mod workspaces;
