//! The routes with which the instance administrator inspects the broker's queues and their parked messages.

use axum::Json;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bus::{Parked, ParkedAction, QueueStats};
use contracts::{
    ALL_QUEUES, Encoding, ParkedCount, ParkedMessage, ParkedSelection, Queue, QueueDepth,
};
use errors::{Problem, Reply};
use platform::http::{Body, InstanceAdmin, Page, PagedQuery, Paging, Path, Query};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{AppState, Dispatcher};

/// Finds a queue by its name, with or without the suffix `-error`.
fn queue_named(name: &str) -> Reply<Queue> {
    let name = name.strip_suffix("-error").unwrap_or(name);
    let queue = ALL_QUEUES.into_iter().find(|queue| queue.name == name);
    queue.ok_or_else(|| Problem::not_found("queue"))
}

/// List the broker's queues
///
/// For the instance administrator.
#[utoipa::path(get, path = "/api/v1/admin/queues", tag = "Operations", params(Paging),
    responses((status = 200, description = "By name", body = Page<QueueDepth>)))]
pub async fn list_queues(
    _: InstanceAdmin,
    dispatcher: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<QueueDepth>>> {
    let stats = dispatcher.bus.queue_stats().await?.into_iter();
    let mut depths = Vec::from_iter(
        stats.map(|QueueStats { name, messages, .. }| QueueDepth { name, messages }),
    );
    depths.retain(|depth| paging.cursor.as_ref().is_none_or(|after| depth.name > *after));
    depths.sort_by(|one, other| one.name.cmp(&other.name));
    paging.page(depths, |depth| depth.name.clone())
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ParkedFilter {
    /// Returns only this message, and includes its body.
    id: Option<String>,
}

fn to_message(parked: Parked, with_body: bool) -> ParkedMessage {
    let is_json = parked.content_type.as_deref() == Some(Encoding::Json.content_type());
    let text = std::str::from_utf8(&parked.body).ok().filter(|_| is_json);
    ParkedMessage {
        body: text.filter(|_| with_body).map(str::to_owned),
        body_base64: (with_body && text.is_none()).then(|| BASE64.encode(&parked.body)),
        bytes: parked.body.len(),
        id: parked.id,
        r#type: parked.type_name,
        created_at: parked.created_at,
        cause: parked.cause,
        failures: parked.failures,
    }
}

/// List a queue's parked messages
///
/// For the instance administrator.
#[utoipa::path(get, path = "/api/v1/admin/queues/{name}/parked", tag = "Operations", params(("name" = String, Path), ParkedFilter, Paging),
    responses((status = 200, description = "Oldest first", body = Page<ParkedMessage>)))]
pub async fn list_parked(
    _: InstanceAdmin,
    dispatcher: AppState,
    Path(name): Path<String>,
    PagedQuery(ParkedFilter { id }, paging): PagedQuery<ParkedFilter>,
) -> Reply<Json<Page<ParkedMessage>>> {
    let skipped = paging.after::<usize>()?.unwrap_or(0);
    let rows = if id.is_some() { 1 } else { paging.rows()? as usize };
    let mut found = Vec::new();
    let mut position = 0;
    let collect = |parked: Parked| {
        position += 1;
        if position > skipped && id.as_ref().is_none_or(|id| *id == parked.id) {
            found.push(to_message(parked, id.is_some()));
        }
        if found.len() < rows { ParkedAction::Keep } else { ParkedAction::Stop }
    };
    dispatcher.bus.visit_parked(queue_named(&name)?, collect).await?;
    paging.page(found, |_| skipped + rows - 1)
}

async fn act_on_parked(
    dispatcher: &Dispatcher,
    name: &str,
    selection: ParkedSelection,
    action: ParkedAction,
) -> Reply<Json<ParkedCount>> {
    if selection.all != selection.ids.is_empty() {
        return Err(Problem::invalid("ids", "give either `ids` or \"all\": true"));
    }
    let mut messages = 0;
    let choose = |parked: Parked| match selection.all || selection.ids.contains(&parked.id) {
        true => {
            messages += 1;
            action
        }
        false => ParkedAction::Keep,
    };
    dispatcher.bus.visit_parked(queue_named(name)?, choose).await?;
    if messages == 0 && !selection.all {
        return Err(Problem::not_found("parked message"));
    }
    Ok(Json(ParkedCount { messages }))
}

/// Put parked messages back in their queue
///
/// For the instance administrator. Each has all its attempts again.
#[utoipa::path(post, path = "/api/v1/admin/queues/{name}/replay", tag = "Operations", params(("name" = String, Path)),
    request_body = ParkedSelection, responses((status = 200, description = "How many were moved", body = ParkedCount)))]
pub async fn replay_parked(
    _: InstanceAdmin,
    dispatcher: AppState,
    Path(name): Path<String>,
    Body(selection): Body<ParkedSelection>,
) -> Reply<Json<ParkedCount>> {
    act_on_parked(&dispatcher, &name, selection, ParkedAction::Replay).await
}

/// Remove parked messages for good
///
/// For the instance administrator.
#[utoipa::path(post, path = "/api/v1/admin/queues/{name}/discard", tag = "Operations", params(("name" = String, Path)),
    request_body = ParkedSelection, responses((status = 200, description = "How many were removed", body = ParkedCount)))]
pub async fn discard_parked(
    _: InstanceAdmin,
    dispatcher: AppState,
    Path(name): Path<String>,
    Body(selection): Body<ParkedSelection>,
) -> Reply<Json<ParkedCount>> {
    act_on_parked(&dispatcher, &name, selection, ParkedAction::Discard).await
}
