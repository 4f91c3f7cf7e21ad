//! The connection pool and the migrations.

use std::time::Duration;

use anyhow::Context;
use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, Executor, PgConnection, PgPool};

const SHARED_CONNECTIONS: u32 = 8;
/// For two chunks at once, in two lanes, in both the calculator and the runs service.
const CONNECTIONS_PER_PARTITION: u32 = 8;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(2);
/// sqlx tests a connection when it comes back to the pool. For this long that test holds.
const TESTED_FOR: Duration = Duration::from_millis(100);

/// The most connections of one process: its pool, and one that listens for notifications.
pub fn max_connections(partitions: u32) -> u32 {
    pool_size(partitions) + 1
}

fn pool_size(partitions: u32) -> u32 {
    SHARED_CONNECTIONS + CONNECTIONS_PER_PARTITION * partitions
}

/// A pool that connects on first use, so that a process starts while PostgreSQL is unreachable.
pub fn pool(url: &str, partitions: u32) -> anyhow::Result<PgPool> {
    let options: PgConnectOptions =
        url.parse().context("HEATBALANCE_DATABASE_URL is not a PostgreSQL URL")?;
    Ok(PgPoolOptions::new()
        .max_connections(pool_size(partitions))
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .test_before_acquire(false)
        .before_acquire(|connection, state| {
            Box::pin(async move {
                if state.idle_for > TESTED_FOR {
                    connection.ping().await?;
                }
                Ok(true)
            })
        })
        .after_connect(|connection, _| {
            // JIT compilation costs more than any of our queries. The timeout frees the locks of a hung process.
            let settings = "SET jit = off; SET idle_in_transaction_session_timeout = '60s'";
            Box::pin(async move { connection.execute(settings).await.map(drop) })
        })
        // Otherwise each connection would keep buffers for the largest query that it ever carried.
        .after_release(|connection, _| {
            connection.shrink_buffers();
            Box::pin(async { Ok(true) })
        })
        // PgBouncer refuses the float digits that sqlx asks for, and numbers travel in binary anyway.
        .connect_lazy_with(options.application_name("heatbalance").extra_float_digits(None)))
}

/// Applies the migrations. Several processes may do so at once: the migrator holds a lock.
pub async fn migrate(pool: &PgPool, migrators: &[&Migrator]) -> anyhow::Result<()> {
    // A connection of its own, because the pool hides why it cannot connect.
    let mut connection = PgConnection::connect_with(&pool.connect_options()).await?;
    for migrator in migrators {
        migrator.run(&mut connection).await?;
    }
    Ok(connection.close().await?)
}
