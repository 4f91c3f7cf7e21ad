//! PostgreSQL: the pool, migrations, and the tables that several services have in their schemas.

pub mod changes;
pub mod outbox;
mod pool;
pub(crate) mod quotas;

pub use pool::{max_connections, migrate, pool};
