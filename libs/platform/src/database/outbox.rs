//! Events that commit in the transaction of their change. `Bus::outbox` publishes them.

use contracts::{Actor, Event, Fact, Message, Timestamp, WorkspaceId};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use crate::{Clock, trace};

/// The advisory lock that each relay holds in shared mode while it publishes.
const RELAYS_LOCK: i64 = 0x6862_7265_6c61_7973;

/// The table `outbox` in one service's schema.
#[derive(Clone)]
pub struct Outbox {
    schema: &'static str,
    clock: Clock,
}

#[derive(sqlx::FromRow)]
pub struct Unsent {
    pub position: i64,
    pub message_id: Uuid,
    #[sqlx(rename = "type")]
    pub type_name: String,
    pub created_at: Timestamp,
    pub body: String,
    pub traceparent: Option<String>,
}

/// Keeps every service's events in its outbox, until the transaction ends.
pub async fn pause_relays(transaction: &mut PgConnection) -> sqlx::Result<()> {
    let lock = sqlx::query("SELECT FROM pg_advisory_xact_lock($1)").bind(RELAYS_LOCK);
    lock.execute(transaction).await.map(drop)
}

impl Outbox {
    pub fn new(schema: &'static str, clock: &Clock) -> Self {
        Self { schema, clock: clock.clone() }
    }

    pub fn table(&self) -> String {
        format!("{}.outbox", self.schema)
    }

    /// Adds an event. Call it while the aggregate's row is locked: that is what orders its events.
    pub async fn add(
        &self,
        transaction: &mut PgConnection,
        event: &impl Message,
    ) -> anyhow::Result<()> {
        self.add_text(transaction, event.type_name(), serde_json::to_string(event)?).await
    }

    pub async fn add_text(
        &self,
        transaction: &mut PgConnection,
        type_name: &str,
        json: String,
    ) -> anyhow::Result<()> {
        let sql = format!(
            "INSERT INTO {}.outbox (message_id, type, created_at, body, traceparent) VALUES ($1, $2, $3, $4, $5)",
            self.schema
        );
        sqlx::query(AssertSqlSafe(sql))
            .bind(self.clock.new_id::<Uuid>())
            .bind(type_name)
            .bind(self.clock.now())
            .bind(json)
            .bind(trace::current())
            .execute(transaction)
            .await?;
        Ok(())
    }

    /// Wraps a fact in an [`Event`] with a new id and the present time, and adds that.
    pub async fn announce(
        &self,
        transaction: &mut PgConnection,
        owner: Option<WorkspaceId>,
        actor: &Actor,
        fact: Fact,
    ) -> anyhow::Result<()> {
        let event = Event::new(self.clock.new_id(), self.clock.now(), owner, actor.clone(), fact);
        self.add(transaction, &event).await
    }

    /// The oldest events. Their row locks make other relays wait, which keeps the order.
    /// `None` while a backup has paused the relays.
    pub async fn lock_oldest(
        &self,
        transaction: &mut PgConnection,
    ) -> sqlx::Result<Option<Vec<Unsent>>> {
        let sql = format!(
            "SELECT position, message_id, type, created_at, body, traceparent FROM {}.outbox ORDER BY position LIMIT 100 FOR UPDATE",
            self.schema
        );
        let rows: Vec<Unsent> =
            sqlx::query_as(AssertSqlSafe(sql)).fetch_all(&mut *transaction).await?;
        let lag =
            rows.first().map_or(0.0, |oldest| self.clock.now().seconds_since(oldest.created_at));
        metrics::gauge!("heatbalance_outbox_lag_seconds", "service" => self.schema).set(lag);
        let shared_lock =
            sqlx::query_scalar("SELECT pg_try_advisory_xact_lock_shared($1)").bind(RELAYS_LOCK);
        Ok((rows.is_empty() || shared_lock.fetch_one(transaction).await?).then_some(rows))
    }

    pub async fn remove(
        &self,
        transaction: &mut PgConnection,
        sent: &[Unsent],
    ) -> sqlx::Result<()> {
        let positions: Vec<i64> = sent.iter().map(|event| event.position).collect();
        let sql = format!("DELETE FROM {}.outbox WHERE position = ANY($1)", self.schema);
        sqlx::query(AssertSqlSafe(sql)).bind(positions).execute(transaction).await.map(drop)
    }
}
