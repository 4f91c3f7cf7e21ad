//! The routes with which users manage their own account.

pub mod deletion;
pub mod me;
pub mod phone;
pub mod push_devices;
pub mod support;
