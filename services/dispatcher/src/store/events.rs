//! The tables `events` and `chained_events`, which also keep an event from being handled twice.

use contracts::{Event, EventId, Timestamp};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool, query};

/// Returns false if the event is already stored.
pub async fn insert(transaction: &mut PgConnection, event: &Event) -> anyhow::Result<bool> {
    let insert = query!(
        "INSERT INTO dispatcher.events VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        event.id.0,
        event.owner_id as _,
        event.name(),
        event.timestamp,
        Json(event.actor()) as _,
        serde_json::to_string(&event.fact)?
    );
    Ok(insert.execute(transaction).await?.rows_affected() == 1)
}

/// Returns false if the event was chained before, or its cause has been erased.
pub async fn insert_chained(
    transaction: &mut PgConnection,
    id: EventId,
    cause: EventId,
) -> sqlx::Result<bool> {
    let insert = query!(
        "INSERT INTO dispatcher.chained_events SELECT $1::uuid, id FROM dispatcher.events WHERE id = $2 ON CONFLICT DO NOTHING",
        id.0,
        cause.0
    );
    Ok(insert.execute(transaction).await?.rows_affected() == 1)
}

/// Deletes old events with their deliveries, unless one of those is still due.
pub async fn expire(pool: PgPool, before: Timestamp) -> anyhow::Result<()> {
    let step = || {
        query!(
            "DELETE FROM dispatcher.events WHERE id IN (
                 SELECT id FROM dispatcher.events e WHERE at < $1
                 AND NOT EXISTS (SELECT FROM dispatcher.deliveries WHERE event_id = e.id AND due_at IS NOT NULL) LIMIT 10000)",
            before
        )
    };
    while step().execute(&pool).await?.rows_affected() > 0 {}
    Ok(())
}
