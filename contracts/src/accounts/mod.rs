//! What the accounts service owns and other services read: callers, contacts and workspaces.

mod audit;
mod caller;
mod contact;
mod prices;
mod retention;
mod workspace;

pub use audit::*;
pub use caller::*;
pub use contact::*;
pub use prices::*;
pub use retention::*;
pub use workspace::*;
