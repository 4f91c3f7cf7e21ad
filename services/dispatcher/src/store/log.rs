//! The table `deliveries` as a log to search and replay.

use contracts::{ChannelId, DeliveryId, EventId, Member, Timestamp};
use platform::http::{Name, Search};
use serde::Deserialize;
use sqlx::types::Json;
use sqlx::{PgPool, Result, query};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::model::{Attempt, Delivery, Payload, Priority, Status};

/// A filter of deliveries. A field that is left out matches everything.
#[derive(Default, Deserialize, IntoParams, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    #[serde(skip)]
    pub id: Option<DeliveryId>,
    /// The event's name.
    #[param(value_type = Option<String>)]
    pub event: Option<Name>,
    pub event_id: Option<EventId>,
    /// An alert's, a dataset's, a comment's, an invitation's or a user's id.
    pub subject_id: Option<Uuid>,
    pub channel_id: Option<ChannelId>,
    /// A user's id, an address, an invitation's id or `support`; or several, with commas between them.
    #[param(value_type = Option<String>)]
    pub recipient: Option<Search>,
    pub status: Option<Status>,
    /// Text to find in the subject, the text or the last error.
    #[param(value_type = Option<String>)]
    pub text: Option<Search>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// 1 to 1,000; by default 100. A replay takes every match, and ignores this.
    pub limit: Option<i64>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// Lists the workspace's deliveries, newest first. The instance administrator also gets those of users' events.
pub async fn search(
    pool: &PgPool,
    member: Member,
    filter: &DeliveryFilter,
    before: Uuid,
    rows: i64,
) -> Result<Vec<Delivery>> {
    let created = Timestamp::range(filter.from, filter.to);
    let words = |search: &Option<Search>| search.as_ref().map(|words| words.0.clone());
    let ids = filter.id.map_or((Uuid::nil(), Uuid::max()), |id| (id.0, id.0));
    query!(
        r#"SELECT d.id, name, event_id, aggregate_id, channel_id, recipient, parcel AS "parcel: Json<Payload>",
                  priority AS "priority: Priority", status AS "status: Status", attempts, last_error, due_at,
                  history AS "history: Json<Vec<Attempt>>", created_at
           FROM dispatcher.deliveries d JOIN dispatcher.events e ON e.id = event_id
           WHERE (d.workspace_id = $1 OR $2 AND d.workspace_id IS NULL) AND d.id < $3 AND d.id BETWEEN $5 AND $6
             AND created_at >= $7 AND created_at < $8 AND ($9::text IS NULL OR name = $9)
             AND ($10::uuid IS NULL OR event_id = $10) AND ($11::uuid IS NULL OR aggregate_id = $11)
             AND ($12::uuid IS NULL OR channel_id = $12) AND ($13::text IS NULL OR recipient = ANY(string_to_array($13, ',')))
             AND ($14::text IS NULL OR status = $14)
             AND ($15::text IS NULL OR strpos(words, $15) > 0 OR strpos(lower(last_error), $15) > 0)
           ORDER BY d.id DESC LIMIT $4"#,
        member.workspace.0,
        member.instance_admin,
        before,
        rows,
        ids.0,
        ids.1,
        created.start,
        created.end,
        filter.event.as_ref().map(|name| &name.0),
        filter.event_id as _,
        filter.subject_id,
        filter.channel_id as _,
        words(&filter.recipient),
        filter.status as _,
        words(&filter.text)
    )
    .map(|row| Delivery {
        id: row.id.into(),
        event: row.name,
        event_id: row.event_id.into(),
        subject_id: row.aggregate_id,
        action_id: row.parcel.action,
        channel_id: row.channel_id.map(ChannelId),
        recipient: row.recipient,
        subject: row.parcel.0.notice.subject,
        text: row.parcel.0.notice.text,
        priority: row.priority,
        status: row.status,
        attempts: row.attempts,
        last_error: row.last_error,
        next_attempt_at: row.due_at,
        history: row.history.0,
        created_at: row.created_at,
    })
    .fetch_all(pool)
    .await
}

/// Makes deliveries due again, keeping their count of attempts. One without an action takes the current default
/// channel, as in [`super::channels::defaults`]. Returns how many are due, which leaves out those
/// that have no channel, or were delivered since they had the status in `seen`.
pub async fn replay(pool: &PgPool, seen: &[(DeliveryId, Status)], now: Timestamp) -> Result<u64> {
    let (ids, statuses): (Vec<_>, Vec<_>) = seen.iter().copied().unzip();
    let update = query!(
        "WITH chosen AS (
             SELECT id, seen, coalesce((
                 SELECT c.id FROM dispatcher.channels c WHERE medium = parcel->>'medium' AND enabled
                   AND (c.workspace_id IS NULL OR c.workspace_id = d.workspace_id AND NOT parcel->'recipient' ? 'letter')
                 ORDER BY c.workspace_id NULLS LAST, c.id LIMIT 1), channel_id) AS channel
             FROM dispatcher.deliveries d JOIN unnest($1::uuid[], $3::text[]) AS asked (id, seen) USING (id))
         UPDATE dispatcher.deliveries d SET status = 'pending', due_at = $2, replayed = true, channel_id = channel
         FROM chosen WHERE d.id = chosen.id AND channel IS NOT NULL AND (status <> 'delivered' OR seen = status)",
        &ids as _,
        now,
        &statuses as _
    );
    Ok(update.execute(pool).await?.rows_affected())
}
