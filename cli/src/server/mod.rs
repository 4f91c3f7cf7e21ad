//! A server process: its roles, its ports and its log.

mod certificate;
pub mod listeners;
pub mod observability;
pub mod roles;
pub mod up;
