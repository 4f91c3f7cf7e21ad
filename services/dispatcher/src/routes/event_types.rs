use std::sync::Arc;

use axum::Json;
use axum::extract::State;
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

use crate::Dispatcher;
use crate::store::actions;
use crate::store::event_types::{self as store, EventType};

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
            return Err(Problem::invalid(
                "name",
                "give 1 to 64 letters, digits and _.-, such as ShiftEnded",
            ));
        }
        if CATALOGUE.iter().any(|entry| entry.name.eq_ignore_ascii_case(&self.name)) {
            return Err(Problem::invalid("name", "is one of HeatBalance's own events"));
        }
        Ok(())
    }
}

async fn find(dispatcher: &Dispatcher, member: Member, id: Uuid) -> Reply<EventType> {
    let found =
        store::list(&dispatcher.runtime.database, member.workspace, Some(id), Uuid::nil(), 1)
            .await?
            .pop();
    found.ok_or_else(|| Problem::not_found("event type"))
}

/// Register an event type of the workspace's own
#[utoipa::path(post, path = "/api/v1/event-types", tag = "Events", request_body = EventTypeDraft,
    responses((status = 201, description = "The type", body = EventType)))]
pub async fn create_event_type(
    Engineer(member): Engineer,
    State(dispatcher): State<Arc<Dispatcher>>,
    Body(draft): Body<EventTypeDraft>,
) -> Reply<Response> {
    draft.check()?;
    let (clock, description) = (&dispatcher.runtime.clock, draft.description.map(|text| text.0));
    let event_type =
        EventType { id: clock.new_id(), name: draft.name, description, created_at: clock.now() };
    if !store::insert(&dispatcher.runtime.database, member.workspace, &event_type).await? {
        return Err(Problem::conflict("is registered already").at("name"));
    }
    Ok(created(event_type))
}

/// List the workspace's own event types
#[utoipa::path(get, path = "/api/v1/event-types", tag = "Events", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<EventType>)))]
pub async fn list_event_types(
    Viewer(member): Viewer,
    State(dispatcher): State<Arc<Dispatcher>>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<EventType>>> {
    let types = store::list(
        &dispatcher.runtime.database,
        member.workspace,
        None,
        paging.after_id()?,
        paging.rows()?,
    )
    .await?;
    paging.page(types, |event_type| event_type.id)
}

/// Read an event type
#[utoipa::path(get, path = "/api/v1/event-types/{id}", tag = "Events", responses((status = 200, description = "The type", body = EventType)))]
pub async fn get_event_type(
    Viewer(member): Viewer,
    State(dispatcher): State<Arc<Dispatcher>>,
    Path(id): Path<Uuid>,
) -> Reply<Json<EventType>> {
    find(&dispatcher, member, id).await.map(Json)
}

/// Change an event type's description
#[utoipa::path(put, path = "/api/v1/event-types/{id}", tag = "Events", request_body = EventTypeDraft,
    responses((status = 200, description = "The type", body = EventType)))]
pub async fn update_event_type(
    Engineer(member): Engineer,
    State(dispatcher): State<Arc<Dispatcher>>,
    Path(id): Path<Uuid>,
    Body(draft): Body<EventTypeDraft>,
) -> Reply<Json<EventType>> {
    draft.check()?;
    let event_type = EventType {
        description: draft.description.map(|text| text.0),
        ..find(&dispatcher, member, id).await?
    };
    if event_type.name != draft.name {
        return Err(Problem::invalid(
            "name",
            "cannot change, since programs emit and receive it; register another type",
        ));
    }
    store::set_description(&dispatcher.runtime.database, id, event_type.description.as_deref())
        .await?;
    Ok(Json(event_type))
}

/// Delete an event type
///
/// 409 while an action names it.
#[utoipa::path(delete, path = "/api/v1/event-types/{id}", tag = "Events", responses((status = 204, description = "Deleted")))]
pub async fn delete_event_type(
    Engineer(member): Engineer,
    State(dispatcher): State<Arc<Dispatcher>>,
    Path(id): Path<Uuid>,
) -> Reply<StatusCode> {
    let event_type = find(&dispatcher, member, id).await?;
    let mut transaction = dispatcher.runtime.database.begin().await?;
    actions::lock(&mut transaction).await?;
    if actions::any_uses_event(&mut transaction, member.workspace, &event_type.name).await? {
        return Err(Problem::conflict("an action names this type; delete or change that first"));
    }
    store::delete(&mut transaction, id).await?;
    transaction.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
