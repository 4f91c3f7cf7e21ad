//! The routes that manage a workspace's own event types.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{CATALOGUE, Member};
use errors::{Problem, Reply};
use platform::http::{
    Body, Engineer, Name, OtherFields, Page, Paging, Path, Query, Viewer, created,
};
use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::store::actions;
use crate::store::event_types::{self as store, EventType};
use crate::{AppState, Dispatcher};

#[derive(Deserialize, ToSchema)]
pub struct EventTypeDraft {
    /// Up to 64 letters, digits and `_.-`, such as `ShiftEnded`.
    name: String,
    description: Option<Name>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

impl EventTypeDraft {
    fn check(&self) -> Reply<()> {
        self.other.allow_only(&["id", "createdAt"])?;
        let is_allowed = |character: char| character.is_alphanumeric() || "_.-".contains(character);
        if !(1..=64).contains(&self.name.chars().count()) || !self.name.chars().all(is_allowed) {
            let cause = "give 1 to 64 letters, digits and _.-, such as ShiftEnded";
            return Err(Problem::invalid("name", cause));
        }
        if CATALOGUE.iter().any(|entry| entry.name.eq_ignore_ascii_case(&self.name)) {
            return Err(Problem::invalid("name", "is one of HeatBalance's own events"));
        }
        Ok(())
    }
}

async fn find(dispatcher: &Dispatcher, member: Member, id: Uuid) -> Reply<EventType> {
    let found = store::list(dispatcher.pool(), member.workspace, Some(id), Uuid::nil(), 1).await?;
    found.into_iter().next().ok_or_else(|| Problem::not_found("event type"))
}

/// Register an event type of the workspace's own
#[utoipa::path(post, path = "/api/v1/event-types", tag = "Events", request_body = EventTypeDraft,
    responses((status = 201, description = "The type", body = EventType)))]
pub async fn create_event_type(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Body(draft): Body<EventTypeDraft>,
) -> Reply<Response> {
    draft.check()?;
    let event_type = EventType {
        id: dispatcher.runtime.clock.new_id(),
        name: draft.name,
        description: draft.description.map(|text| text.0),
        created_at: dispatcher.now(),
    };
    if !store::insert(dispatcher.pool(), member.workspace, &event_type).await? {
        return Err(Problem::conflict("is registered already").at("name"));
    }
    Ok(created(event_type))
}

/// List the workspace's own event types
#[utoipa::path(get, path = "/api/v1/event-types", tag = "Events", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<EventType>)))]
pub async fn list_event_types(
    Viewer(member): Viewer,
    dispatcher: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<EventType>>> {
    let after = paging.after_id()?;
    let types =
        store::list(dispatcher.pool(), member.workspace, None, after, paging.rows()?).await?;
    paging.page(types, |event_type| event_type.id)
}

/// Read an event type
#[utoipa::path(get, path = "/api/v1/event-types/{id}", tag = "Events", responses((status = 200, description = "The type", body = EventType)))]
pub async fn get_event_type(
    Viewer(member): Viewer,
    dispatcher: AppState,
    Path(id): Path<Uuid>,
) -> Reply<Json<EventType>> {
    find(&dispatcher, member, id).await.map(Json)
}

/// Change an event type's description
#[utoipa::path(put, path = "/api/v1/event-types/{id}", tag = "Events", request_body = EventTypeDraft,
    responses((status = 200, description = "The type", body = EventType)))]
pub async fn update_event_type(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Path(id): Path<Uuid>,
    Body(draft): Body<EventTypeDraft>,
) -> Reply<Json<EventType>> {
    draft.check()?;
    let mut event_type = find(&dispatcher, member, id).await?;
    event_type.description = draft.description.map(|text| text.0);
    if event_type.name != draft.name {
        let cause = "cannot change, since programs emit and receive it; register another type";
        return Err(Problem::invalid("name", cause));
    }
    store::set_description(dispatcher.pool(), id, event_type.description.as_deref()).await?;
    Ok(Json(event_type))
}

/// Delete an event type
///
/// 409 while an action names it.
#[utoipa::path(delete, path = "/api/v1/event-types/{id}", tag = "Events", responses((status = 204, description = "Deleted")))]
pub async fn delete_event_type(
    Engineer(member): Engineer,
    dispatcher: AppState,
    Path(id): Path<Uuid>,
) -> Reply<StatusCode> {
    let event_type = find(&dispatcher, member, id).await?;
    let mut transaction = dispatcher.pool().begin().await?;
    actions::lock(&mut transaction).await?;
    if actions::any_uses_event(&mut transaction, member.workspace, &event_type.name).await? {
        return Err(Problem::conflict("an action names this type; delete or change that first"));
    }
    store::delete(&mut transaction, id).await?;
    transaction.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
