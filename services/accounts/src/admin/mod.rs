//! The routes that manage workspaces, their members and tokens, and the instance's users.

pub mod audit;
pub mod invitations;
pub mod members;
pub mod prices;
pub mod tokens;
pub mod users;
pub mod workspaces;
