//! A lock on a table, which makes a worker wait at a known point.

use sqlx::{AssertSqlSafe, Executor, PgConnection};

use crate::{Servers, until};

/// Keeps everyone from a table until it is dropped.
pub struct TableLock {
    _holder: PgConnection,
    servers: Servers,
    table: &'static str,
}

impl TableLock {
    pub async fn take(servers: &Servers, table: &'static str) -> Self {
        let mut holder = servers.database().await;
        holder.execute(AssertSqlSafe(format!("BEGIN; LOCK {table}"))).await.expect("the lock");
        Self { _holder: holder, servers: servers.clone(), table }
    }

    pub async fn wait_until_blocking(&self) {
        let waiting = format!(
            "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
             WHERE datname = current_database() AND relation = '{}'::regclass AND NOT granted",
            self.table
        );
        until("a handler waits for the lock", async || self.servers.count(&waiting).await > 0)
            .await;
    }
}
