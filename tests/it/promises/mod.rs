//! The promises of `docs/delivery.md`, in its order.

mod accepted_is_durable;
mod arrival_order;
mod effects_once;
mod fresh_datasets;
mod orderly_stop;
mod outage;
mod outbox;
mod retry_then_park;

use harness::{Servers, until};
use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};
use sqlx::{AssertSqlSafe, Executor, PgConnection};

const TELEMETRY: &str = "heatbalance-telemetry-queue";
const SAVE_RUN: &str = "heatbalance-save-run-queue";
const WITHOUT_CALCULATOR: &[&str] = &["gateway", "accounts", "datasets", "ingest", "runs"];
const WITHOUT_RUNS: &[&str] = &["gateway", "accounts", "datasets", "ingest", "calculator"];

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

    pub async fn is_waited_for(&self) {
        let waiting = format!(
            "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
             WHERE datname = current_database() AND relation = '{}'::regclass AND NOT granted",
            self.table
        );
        until("a handler waits for the lock", async || self.servers.count(&waiting).await > 0)
            .await;
    }
}

pub fn envelope(type_name: &str, version: i32, content_type: &str) -> BasicProperties {
    let mut headers = FieldTable::default();
    headers.insert("contractVersion".into(), AMQPValue::LongInt(version));
    BasicProperties::default()
        .with_type(type_name.into())
        .with_content_type(content_type.into())
        .with_headers(headers)
}
