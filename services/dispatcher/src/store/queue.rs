//! The table `deliveries` as jobs: which are due, and how each attempt ended.

use anyhow::Context;
use contracts::{Actor, ChannelId, DeliveryId, Event, Timestamp, WorkspaceId};
use platform::{DueJobs, Lease};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool, Result, query, query_as};
use uuid::Uuid;

use crate::model::{Attempt, NewDelivery, Payload, Priority, Status};

pub async fn insert(
    transaction: &mut PgConnection,
    id: DeliveryId,
    event: &Event,
    delivery: &NewDelivery,
    now: Timestamp,
) -> Result<()> {
    let payload = &delivery.payload;
    let (status, cause) = delivery.reason_not_to_send().unzip();
    query!(
        "INSERT INTO dispatcher.deliveries
             (id, workspace_id, event_id, aggregate_id, channel_id, parcel, recipient, priority, words, status, last_error, due_at, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
        id.0,
        event.owner_id as _,
        event.id.0,
        event.fact.aggregate_id(),
        delivery.channel as _,
        Json(payload) as _,
        payload.recipient.label(),
        delivery.priority as i16,
        format!("{}\n{}", payload.notice.subject, payload.notice.text).to_lowercase(),
        status.unwrap_or(Status::Pending) as Status,
        cause,
        status.is_none().then_some(now),
        now
    )
    .execute(transaction)
    .await
    .map(drop)
}

/// A delivery that this process has leased.
pub struct Claimed<'a> {
    pub id: DeliveryId,
    pub channel: ChannelId,
    pub event: Event,
    pub payload: Payload,
    pub priority: Priority,
    pub status: Status,
    pub attempts: i32,
    /// Whether it has been counted against the limits already.
    pub counted: bool,
    pub replayed: bool,
    pub created_at: Timestamp,
    pub lease: &'a Lease,
}

/// Lists due deliveries that are not leased, by priority and then by age, until each channel has `max_per_channel`
/// with those that are `running`. None overtakes a pending one on the same subject to the same recipient.
pub async fn due(
    pool: &PgPool,
    max_per_channel: i64,
    running: &[Uuid],
    now: Timestamp,
) -> Result<DueJobs> {
    query_as!(
        DueJobs,
        r#"WITH busy AS (SELECT channel_id, count(*) FROM dispatcher.deliveries WHERE id = ANY($2) GROUP BY 1),
           open AS MATERIALIZED (
               SELECT c.id, greatest($1 - coalesce(count, 0), 0) AS free
               FROM dispatcher.settings, dispatcher.channels c LEFT JOIN busy ON channel_id = c.id
               WHERE NOT paused AND not_before <= $3
                 AND (SELECT min(due_at) FROM dispatcher.deliveries WHERE channel_id = c.id) <= $3),
           due AS (
               SELECT next.* FROM open, LATERAL (
                   SELECT id, priority FROM dispatcher.deliveries d WHERE channel_id = open.id AND due_at <= $3 AND id <> ALL($2)
                     AND NOT EXISTS (SELECT FROM dispatcher.leases WHERE id = d.id AND ends_at > $3 OFFSET 0)
                     AND NOT EXISTS (
                         SELECT FROM dispatcher.deliveries
                         WHERE aggregate_id = d.aggregate_id AND id < d.id AND due_at IS NOT NULL AND status = 'pending'
                           AND channel_id = d.channel_id AND recipient IS NOT DISTINCT FROM d.recipient AND event_id <> d.event_id
                         OFFSET 0)
                   ORDER BY priority DESC, id LIMIT free) next)
           SELECT ARRAY(SELECT id FROM due ORDER BY priority DESC, id) AS "ids!",
               min(CASE WHEN not_before > $3 THEN not_before
                   ELSE (SELECT min(due_at) FROM dispatcher.deliveries WHERE channel_id = c.id AND due_at > $3) END) AS next_at
           FROM dispatcher.channels c"#,
        max_per_channel,
        running,
        now
    )
    .fetch_one(pool)
    .await
}

/// Reads a leased delivery, unless it is no longer due.
pub async fn find_due<'a>(
    pool: &PgPool,
    lease: &'a Lease,
    now: Timestamp,
) -> anyhow::Result<Option<Claimed<'a>>> {
    let select = query!(
        r#"SELECT d.id, channel_id AS "channel!", parcel, priority AS "priority: Priority", status AS "status: Status",
               attempts, counted, replayed, created_at, event_id, e.workspace_id, at, actor AS "actor: Json<Actor>", fact
           FROM dispatcher.deliveries d JOIN dispatcher.events e ON e.id = event_id WHERE d.id = $1 AND due_at <= $2"#,
        lease.id::<Uuid>(),
        now
    );
    let Some(row) = select.fetch_optional(pool).await? else { return Ok(None) };
    // A delivery that a later release wrote is retried until a process can read it.
    const UNREADABLE: &str = "this release cannot read the delivery";
    let fact = serde_json::from_str(&row.fact).ok().context(UNREADABLE)?;
    let workspace = row.workspace_id.map(WorkspaceId);
    Ok(Some(Claimed {
        id: row.id.into(),
        channel: row.channel.into(),
        event: Event::new(row.event_id.into(), row.at, workspace, row.actor.0, fact),
        payload: serde_json::from_value(row.parcel).ok().context(UNREADABLE)?,
        priority: row.priority,
        status: row.status,
        attempts: row.attempts,
        counted: row.counted,
        replayed: row.replayed,
        created_at: row.created_at,
        lease,
    }))
}

pub async fn mark_counted(transaction: &mut PgConnection, id: DeliveryId) -> Result<()> {
    query!("UPDATE dispatcher.deliveries SET counted = true WHERE id = $1", id.0)
        .execute(transaction)
        .await
        .map(drop)
}

/// Records an attempt. Only a success changes a delivery that has ended meanwhile.
pub async fn record_attempt(
    transaction: &mut PgConnection,
    claimed: &Claimed<'_>,
    attempts: i32,
    due_at: Option<Timestamp>,
    attempt: &Attempt,
) -> Result<()> {
    query!(
        "UPDATE dispatcher.deliveries SET status = $2, attempts = attempts + $3, due_at = $4,
             last_error = $5, history = history || $6::jsonb, counted = counted AND $2 <> 'delivered'
         WHERE id = $1 AND (due_at IS NOT NULL OR $2 = 'delivered' AND status <> 'delivered')",
        claimed.id.0,
        attempt.outcome as Status,
        attempts - claimed.attempts,
        due_at,
        attempt.error,
        Json(attempt) as _
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn retry_waiting_now(
    transaction: &mut PgConnection,
    aggregate: Uuid,
    now: Timestamp,
) -> Result<()> {
    query!(
        "UPDATE dispatcher.deliveries SET status = 'pending', due_at = $2 WHERE aggregate_id = $1 AND due_at IS NOT NULL AND status = 'waiting'",
        aggregate,
        now
    )
    .execute(transaction)
    .await
    .map(drop)
}
