//! Calls from one service to another, and the signatures that protect them between processes.

pub mod identity;
pub mod json_client;
pub mod peer;
pub mod signed_body;
