//! What services do about workspaces: follow their status, apply their retention, and erase them.

mod erasure;
mod retention;
mod statuses;

pub use erasure::erase_deleted;
pub use retention::{Expiring, enforce_retention};
pub use statuses::{StatusFeed, Statuses, is_closed};

/// The table whose notifications announce each change of a status, a retention or an erasure.
const TABLE: &str = "accounts.workspaces";
