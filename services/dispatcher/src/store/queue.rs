//! The table `deliveries` as a queue, from which workers claim rows under a lease.

use std::ops::Range;

use contracts::{Actor, ChannelId, DeliveryId, Event, Timestamp, WorkspaceId};
use parking_lot::Mutex;
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool, Result, query};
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
pub struct Claimed {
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
    leased_until: Mutex<Timestamp>,
}

/// Leases due deliveries, by priority and then by age, until each channel has `max_per_channel` with those
/// that this process is `running`. None overtakes a pending one on the same subject to the same recipient.
pub async fn claim(
    pool: &PgPool,
    max_per_channel: i64,
    running: &[(ChannelId, DeliveryId)],
    lease: Range<Timestamp>,
) -> anyhow::Result<Vec<Claimed>> {
    let (channels, running_ids): (Vec<_>, Vec<_>) = running.iter().copied().unzip();
    let rows = query!(
        r#"WITH open AS MATERIALIZED (
               SELECT c.id, $1::int8 - cardinality(array_positions($2::uuid[], c.id)) AS free
               FROM dispatcher.channels c, dispatcher.settings
               WHERE NOT paused AND not_before <= $3
                 AND (SELECT min(due_at) FROM dispatcher.deliveries WHERE channel_id = c.id) <= $3),
           due AS (
               SELECT next.id FROM open, LATERAL (
                   SELECT id FROM dispatcher.deliveries d WHERE channel_id = open.id AND due_at <= $3 AND leased_until <= $3 AND id <> ALL($5)
                     AND NOT EXISTS (
                         SELECT FROM dispatcher.deliveries
                         WHERE aggregate_id = d.aggregate_id AND id < d.id AND due_at IS NOT NULL AND status = 'pending'
                           AND channel_id = d.channel_id AND recipient IS NOT DISTINCT FROM d.recipient AND event_id <> d.event_id
                         OFFSET 0)
                   ORDER BY priority DESC, id LIMIT free FOR UPDATE SKIP LOCKED) next)
           UPDATE dispatcher.deliveries d SET leased_until = $4 FROM dispatcher.events e
           WHERE d.id = ANY(ARRAY(SELECT id FROM due)) AND e.id = event_id
           RETURNING d.id, channel_id AS "channel!", parcel AS "parcel: serde_json::Value", priority AS "priority: Priority",
               status AS "status: Status", attempts, counted, replayed, created_at,
               event_id, e.workspace_id, at, actor AS "actor: Json<Actor>", fact"#,
        max_per_channel,
        &channels as _,
        lease.start,
        lease.end,
        &running_ids as _
    );
    let mut claimed = Vec::new();
    for row in rows.fetch_all(pool).await? {
        // A delivery that a later release wrote is left to a worker that can read it.
        let (Ok(fact), Ok(payload)) =
            (serde_json::from_str(&row.fact), serde_json::from_value(row.parcel))
        else {
            tracing::warn!(delivery = %row.id, "this release cannot read a delivery");
            continue;
        };
        let workspace = row.workspace_id.map(WorkspaceId);
        claimed.push(Claimed {
            id: row.id.into(),
            channel: row.channel.into(),
            event: Event::new(row.event_id.into(), row.at, workspace, row.actor.0, fact),
            payload,
            priority: row.priority,
            status: row.status,
            attempts: row.attempts,
            counted: row.counted,
            replayed: row.replayed,
            created_at: row.created_at,
            leased_until: Mutex::new(lease.end),
        });
    }
    claimed.sort_by_key(|claimed| (-(claimed.priority as i16), claimed.id));
    Ok(claimed)
}

/// When the next delivery is due, or the next channel's pause ends.
pub async fn next_due(pool: &PgPool, now: Timestamp) -> Result<Option<Timestamp>> {
    sqlx::query_scalar!(
        "SELECT min(CASE WHEN not_before > $1 THEN not_before
             ELSE (SELECT min(due_at) FROM dispatcher.deliveries WHERE channel_id = c.id AND due_at > $1) END)
         FROM dispatcher.channels c",
        now
    )
    .fetch_one(pool)
    .await
}

/// Returns false if another worker has claimed the delivery since.
pub async fn renew_lease(pool: &PgPool, claimed: &Claimed, until: Timestamp) -> Result<bool> {
    let leased_until = *claimed.leased_until.lock();
    let renew = query!(
        "UPDATE dispatcher.deliveries SET leased_until = $3 WHERE id = $1 AND leased_until = $2",
        claimed.id.0,
        leased_until,
        until
    );
    let is_renewed = renew.execute(pool).await?.rows_affected() > 0;
    if is_renewed {
        *claimed.leased_until.lock() = until;
    }
    Ok(is_renewed)
}

pub async fn mark_counted(transaction: &mut PgConnection, id: DeliveryId) -> Result<()> {
    query!("UPDATE dispatcher.deliveries SET counted = true WHERE id = $1", id.0)
        .execute(transaction)
        .await
        .map(drop)
}

/// Records an attempt and ends the lease. A worker that has lost its lease can record only a success.
pub async fn record_attempt(
    transaction: &mut PgConnection,
    claimed: &Claimed,
    attempts: i32,
    due_at: Option<Timestamp>,
    attempt: &Attempt,
) -> Result<()> {
    let leased_until = *claimed.leased_until.lock();
    query!(
        "UPDATE dispatcher.deliveries SET status = $3, attempts = attempts + $4, due_at = $5, leased_until = 'epoch',
             last_error = $6, history = history || $7::jsonb, counted = counted AND $3 <> 'delivered'
         WHERE id = $1 AND (leased_until = $2 OR $3 = 'delivered' AND status <> 'delivered')",
        claimed.id.0,
        leased_until,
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
