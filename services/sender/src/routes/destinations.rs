//! The routes for destinations: the adapters that reports are sent to.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{DestinationId, Member};
use errors::{Problem, Reply};
use outbound::Endpoint;
use platform::http::{
    Admin, Body, Name, OtherFields, Page, Paging, Path, Query, Viewer, created, deleted,
};
use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::store::destinations::{self as store, Destination};
use crate::{AppState, Sender};

const MAX_DESTINATIONS: usize = 100;
const MAX_TOKEN_BYTES: usize = 4096;

#[derive(Deserialize, ToSchema)]
pub struct DestinationDraft {
    name: Name,
    /// The adapter's address, without `/v1/outbound`.
    url: Endpoint,
    /// Sent as a bearer token, and never returned. Left out, it is kept unless `url` changes; "" removes it.
    token: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

pub async fn find(sender: &Sender, member: Member, id: DestinationId) -> Reply<Destination> {
    let destination = store::find(sender.pool(), member.workspace, id).await?;
    destination.ok_or_else(|| Problem::not_found("destination"))
}

async fn save(
    sender: &Sender,
    member: Member,
    before: Option<Destination>,
    draft: DestinationDraft,
) -> Reply<Destination> {
    draft.other.allow_only(&["id", "createdAt"])?;
    if draft.url.query().is_some() {
        let cause =
            "give it without a query; every member can read it, so a secret goes in `token`";
        return Err(Problem::invalid("url", cause));
    }
    let url = draft.url.as_str().trim_end_matches('/').to_owned();
    let id = before.as_ref().map_or_else(|| sender.runtime.clock.new_id(), |before| before.id);
    let created_at = before.as_ref().map_or(sender.now(), |before| before.created_at);
    let is_valid = |token: &str| {
        token.len() <= MAX_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let token = match (draft.token, before) {
        (Some(token), _) if !is_valid(&token) => {
            let cause = format!("give up to {MAX_TOKEN_BYTES} ASCII characters, without a space");
            return Err(Problem::invalid("token", cause));
        }
        (Some(token), _) => (!token.is_empty())
            .then(|| sender.runtime.keys.encrypt(id.0, token.into()))
            .transpose()?,
        // Sending it to a new address would be a way to read it.
        (None, Some(before)) if before.token.is_some() && before.url != url => {
            return Err(Problem::invalid("token", "give it again, since the address has changed"));
        }
        (None, before) => before.and_then(|before| before.token),
    };
    let name = draft.name.0;
    let destination =
        Destination { id, workspace_id: member.workspace, name, url, token, created_at };
    store::save(sender.pool(), &destination).await?;
    Ok(destination)
}

/// Add an adapter that reports can be sent to
#[utoipa::path(post, path = "/api/v1/destinations", tag = "Reports", request_body = DestinationDraft,
    responses((status = 201, description = "The destination", body = Destination)))]
pub async fn create_destination(
    Admin(member): Admin,
    sender: AppState,
    Body(draft): Body<DestinationDraft>,
) -> Reply<Response> {
    let existing =
        store::list(sender.pool(), member.workspace, Uuid::nil(), MAX_DESTINATIONS as i64).await?;
    if existing.len() == MAX_DESTINATIONS {
        let cause = format!("a workspace has at most {MAX_DESTINATIONS} destinations");
        return Err(Problem::conflict(cause));
    }
    save(&sender, member, None, draft).await.map(created)
}

/// List destinations
#[utoipa::path(get, path = "/api/v1/destinations", tag = "Reports", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<Destination>)))]
pub async fn list_destinations(
    Viewer(member): Viewer,
    sender: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Destination>>> {
    let destinations =
        store::list(sender.pool(), member.workspace, paging.after_id()?, paging.rows()?).await?;
    paging.page(destinations, |destination| destination.id)
}

/// Read a destination
#[utoipa::path(get, path = "/api/v1/destinations/{id}", tag = "Reports", responses((status = 200, description = "The destination", body = Destination)))]
pub async fn get_destination(
    Viewer(member): Viewer,
    sender: AppState,
    Path(id): Path<DestinationId>,
) -> Reply<Json<Destination>> {
    find(&sender, member, id).await.map(Json)
}

/// Replace a destination
///
/// Reports that are being sent use the new address, so it must belong to the same receiver.
#[utoipa::path(put, path = "/api/v1/destinations/{id}", tag = "Reports", request_body = DestinationDraft,
    responses((status = 200, description = "The destination", body = Destination)))]
pub async fn replace_destination(
    Admin(member): Admin,
    sender: AppState,
    Path(id): Path<DestinationId>,
    Body(draft): Body<DestinationDraft>,
) -> Reply<Json<Destination>> {
    save(&sender, member, Some(find(&sender, member, id).await?), draft).await.map(Json)
}

/// Delete a destination
///
/// Reports that are still being sent there fail.
#[utoipa::path(delete, path = "/api/v1/destinations/{id}", tag = "Reports", responses((status = 204, description = "Deleted")))]
pub async fn delete_destination(
    Admin(member): Admin,
    sender: AppState,
    Path(id): Path<DestinationId>,
) -> Reply<StatusCode> {
    match store::delete(sender.pool(), member.workspace, id).await {
        Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => {
            Err(Problem::conflict("a monthly schedule sends there; change that first"))
        }
        outcome => deleted(outcome?, "destination"),
    }
}
