//! The table `timers`: events that wait for their time.

use anyhow::Result;
use contracts::{Actor, Event, Timestamp, UserId, WorkspaceId};
use platform::DueJobs;
use sqlx::{PgConnection, PgPool, query, query_as, query_scalar};
use uuid::Uuid;

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub workspace: Option<WorkspaceId>,
    /// Whether the timer is for one of the workspace's own events, and not for a built-in one.
    pub is_own: bool,
    pub key: &'a str,
}

/// Sets a timer that fires at the event's time. It replaces a timer of the same key.
pub async fn set(connection: &mut PgConnection, key: Key<'_>, event: &Event) -> Result<()> {
    insert(connection, key, event, true).await
}

/// Sets a timer. If there is one of the same key, `replaces` says whether the new one takes its place.
pub async fn insert(
    transaction: &mut PgConnection,
    key: Key<'_>,
    event: &Event,
    replaces: bool,
) -> Result<()> {
    query!(
        "INSERT INTO dispatcher.timers VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (workspace_id, is_own, key) DO UPDATE SET due_at = $4, event = $5 WHERE $6",
        key.workspace as _,
        key.is_own,
        key.key,
        event.timestamp,
        serde_json::to_string(event)?,
        replaces
    )
    .execute(transaction)
    .await?;
    Ok(())
}

/// Removes a user's address and user agent from the waiting events that they caused.
pub async fn anonymize_actor(transaction: &mut PgConnection, user: UserId) -> Result<()> {
    let theirs = query!(
        "SELECT is_own, key, event FROM dispatcher.timers WHERE strpos(event, $1) > 0 FOR UPDATE",
        user.to_string()
    );
    for timer in theirs.fetch_all(&mut *transaction).await? {
        let event: Event = serde_json::from_str(&timer.event)?;
        if event.actor().user_id == Some(user) {
            let actor = Actor { user_id: Some(user), ..Actor::default() };
            let key = Key { workspace: event.owner_id, is_own: timer.is_own, key: &timer.key };
            let event = Event::new(event.id, event.timestamp, event.owner_id, actor, event.fact);
            set(transaction, key, &event).await?;
        }
    }
    Ok(())
}

/// Counts the workspace's own timers, except the one with this key.
pub async fn count_others(pool: &PgPool, key: Key<'_>) -> sqlx::Result<i64> {
    query_scalar!(r#"SELECT count(*) AS "count!" FROM dispatcher.timers WHERE workspace_id = $1 AND is_own AND key <> $2"#, key.workspace as _, key.key)
        .fetch_one(pool)
        .await
}

/// Returns false if there is no such timer, or it has fired.
pub async fn cancel(transaction: &mut PgConnection, key: Key<'_>) -> Result<bool> {
    let delete = query!(
        "DELETE FROM dispatcher.timers WHERE (workspace_id = $1 OR $1 IS NULL AND workspace_id IS NULL) AND is_own = $2 AND key = $3",
        key.workspace as _,
        key.is_own,
        key.key
    );
    Ok(delete.execute(transaction).await?.rows_affected() == 1)
}

pub async fn due(pool: &PgPool, now: Timestamp) -> sqlx::Result<DueJobs> {
    query_as!(
        DueJobs,
        r#"SELECT ARRAY(SELECT id FROM dispatcher.timers WHERE due_at <= $1 ORDER BY due_at LIMIT 2000) AS "ids!",
               (SELECT min(due_at) FROM dispatcher.timers WHERE due_at > $1) AS next_at"#,
        now
    )
    .fetch_one(pool)
    .await
}

/// Deletes those of the timers that are due, and returns their events, the earliest first.
pub async fn take_due(
    transaction: &mut PgConnection,
    ids: &[Uuid],
    now: Timestamp,
) -> sqlx::Result<Vec<String>> {
    query_scalar!(
        "WITH due AS (SELECT id FROM dispatcher.timers WHERE id = ANY($1) AND due_at <= $2 FOR UPDATE SKIP LOCKED),
              taken AS (DELETE FROM dispatcher.timers WHERE id IN (SELECT id FROM due) RETURNING due_at, event)
         SELECT event FROM taken ORDER BY due_at",
        ids,
        now
    )
    .fetch_all(transaction)
    .await
}

/// Lists the workspace's own timers, by key.
pub async fn pending(
    pool: &PgPool,
    workspace: WorkspaceId,
    after: &str,
    rows: i64,
) -> Result<Vec<(String, Event)>> {
    let timers = query!(
        "SELECT key, event FROM dispatcher.timers WHERE workspace_id = $1 AND is_own AND key > $2 ORDER BY key LIMIT $3",
        workspace.0,
        after,
        rows
    );
    let rows = timers.fetch_all(pool).await?;
    rows.into_iter().map(|row| Ok((row.key, serde_json::from_str(&row.event)?))).collect()
}
