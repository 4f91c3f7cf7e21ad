//! The routes that emit, list and cancel a workspace's own events. Each is a timer, with or without a delay.

use axum::Json;
use axum::http::StatusCode;
use contracts::{Event, EventId, Fact, Member, Timestamp, WorkspaceEventFacts};
use errors::{Problem, Reply};
use platform::http::{
    Body, Engineer, Name, Page, Paging, Path, Query, RequestActor, check_seconds, deleted,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::store::{event_types, timers};
use crate::text::notice;
use crate::{AppState, Dispatcher};

const MAX_EVENTS_PER_MINUTE: i32 = 3000;
const MAX_PENDING: i64 = 10_000;
const MAX_DATA_BYTES: usize = 16 << 10;
/// Well below what a JSON parser takes, with the envelope around it.
const MAX_DATA_DEPTH: usize = 16;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EventDraft {
    /// A registered type.
    r#type: Name,
    /// Up to 16 KiB, nested up to 16 deep.
    #[schema(value_type = Option<Object>)]
    data: Option<Map<String, Value>>,
    delay_seconds: Option<i32>,
    /// It replaces a pending event of the same key. By default the event's id.
    key: Option<Name>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingEvent {
    id: EventId,
    key: String,
    r#type: String,
    #[schema(value_type = Object)]
    data: Value,
    due_at: Timestamp,
}

impl PendingEvent {
    fn of(key: String, event: &Event) -> Self {
        let data = notice::data(event);
        Self { id: event.id, key, r#type: event.name().to_owned(), data, due_at: event.timestamp }
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn timer_key(member: Member, key: &str) -> timers::Key<'_> {
    timers::Key { workspace: Some(member.workspace), is_own: true, key }
}

/// Limits a workspace's own events, since they share a queue with every workspace's alerts.
async fn check_limits(dispatcher: &Dispatcher, key: timers::Key<'_>, delayed: bool) -> Reply<()> {
    let pool = dispatcher.pool();
    let now = dispatcher.now();
    let quota_key = format!("events {:?}", key.workspace);
    let minute = now..now.plus_seconds(60);
    let taken = dispatcher.quotas.take(pool, &quota_key, MAX_EVENTS_PER_MINUTE, minute).await?;
    taken.map_err(|until| Problem::throttled("events", until.seconds_since(now)))?;
    if delayed && timers::count_others(pool, key).await? >= MAX_PENDING {
        let cause = format!("a workspace has at most {MAX_PENDING} pending events");
        return Err(Problem::conflict(cause));
    }
    Ok(())
}

/// Emit an event, now or later
#[utoipa::path(post, path = "/api/v1/events", tag = "Events", request_body = EventDraft,
    responses((status = 202, description = "It is durable, and fires once", body = PendingEvent)))]
pub async fn emit_event(
    Engineer(member): Engineer,
    dispatcher: AppState,
    RequestActor(actor): RequestActor,
    Body(draft): Body<EventDraft>,
) -> Reply<(StatusCode, Json<PendingEvent>)> {
    check_seconds("delaySeconds", draft.delay_seconds, 0)?;
    let data = Value::Object(draft.data.unwrap_or_default());
    if data.to_string().len() > MAX_DATA_BYTES || depth(&data) > MAX_DATA_DEPTH {
        let cause =
            format!("is over {} KiB, or nested over {MAX_DATA_DEPTH} deep", MAX_DATA_BYTES >> 10);
        return Err(Problem::invalid("data", cause));
    }
    if !event_types::exists(dispatcher.pool(), member.workspace, &draft.r#type.0).await? {
        return Err(Problem::invalid("type", "is not registered; see POST /api/v1/event-types"));
    }
    let id = dispatcher.runtime.clock.new_id();
    let due_at = dispatcher.now().plus_seconds(draft.delay_seconds.unwrap_or(0));
    let fact =
        Fact::WorkspaceEvent(WorkspaceEventFacts { name: draft.r#type.0, data, root_id: id });
    let event = Event::new(id, due_at, Some(member.workspace), actor, fact);
    let key = draft.key.map_or(id.to_string(), |key| key.0);
    if !serde_json::from_value::<Event>(json!(event)).is_ok_and(|read| json!(read) == json!(event))
    {
        return Err(Problem::invalid("data", "has a key that is reserved"));
    }
    check_limits(&dispatcher, timer_key(member, &key), draft.delay_seconds > Some(0)).await?;
    timers::set(&mut *dispatcher.pool().acquire().await?, timer_key(member, &key), &event).await?;
    Ok((StatusCode::ACCEPTED, Json(PendingEvent::of(key, &event))))
}

/// List the events that wait for their time
#[utoipa::path(get, path = "/api/v1/events/pending", tag = "Events", params(Paging),
    responses((status = 200, description = "By key", body = Page<PendingEvent>)))]
pub async fn list_pending_events(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<PendingEvent>>> {
    // The cursor is in hex, since a key may hold characters that a query cannot.
    let bytes = hex::decode(paging.cursor.as_deref().unwrap_or_default()).ok();
    let after = bytes.and_then(|key| String::from_utf8(key).ok()).filter(|key| !key.contains('\0'));
    let refusal = || Problem::unparsable("not the `next` of an earlier page").at("cursor");
    let after = after.ok_or_else(refusal)?;
    let pending =
        timers::pending(dispatcher.pool(), member.workspace, &after, paging.rows()?).await?;
    let pending = pending.into_iter().map(|(key, event)| PendingEvent::of(key, &event));
    paging.page(pending.collect(), |event| hex::encode(&event.key))
}

/// Cancel a pending event
///
/// 404 if it has fired already.
#[utoipa::path(delete, path = "/api/v1/events/pending/{key}", tag = "Events", params(("key" = String, Path)),
    responses((status = 204, description = "It will not fire")))]
pub async fn cancel_pending_event(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Path(key): Path<String>,
) -> Reply<StatusCode> {
    let mut connection = dispatcher.pool().acquire().await?;
    let is_cancelled =
        !key.contains('\0') && timers::cancel(&mut connection, timer_key(member, &key)).await?;
    deleted(is_cancelled, "pending event")
}
