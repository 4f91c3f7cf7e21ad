//! A `scope` of `None` is the instance administrator's: every workspace.

pub mod audit;
pub mod letters;
pub mod members;
pub mod push_devices;
pub mod sessions;
pub mod tokens;
pub mod users;
pub mod workspaces;
