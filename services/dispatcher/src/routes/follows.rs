//! The routes with which a user follows datasets and groups.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{DatasetId, GroupId, Session};
use errors::{Problem, Reply};
use platform::http::{Body, Page, Paging, Path, Query, SignedIn, Viewer, created, deleted};
use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::AppState;
use crate::store::follows::{self as store, Follow};

/// What to follow. Give one of the two ids.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FollowDraft {
    /// A dataset, to be notified of its new versions.
    dataset_id: Option<DatasetId>,
    /// A group, to be notified of its alerts.
    group_id: Option<GroupId>,
}

/// Follow a dataset or a group
#[utoipa::path(post, path = "/api/v1/me/follows", tag = "My account", request_body = FollowDraft,
    responses((status = 201, description = "The follow, even if it existed already", body = Follow)))]
pub async fn follow(
    SignedIn(Session { user, .. }): SignedIn,
    Viewer(member): Viewer,
    dispatcher: AppState,
    Body(draft): Body<FollowDraft>,
) -> Reply<Response> {
    let (id, kind, exists) = match (draft.dataset_id, draft.group_id) {
        (Some(id), None) => {
            (id.0, "dataset", dispatcher.datasets.dataset(member, id).await?.is_some())
        }
        (None, Some(id)) => (id.0, "group", dispatcher.ingest.group(member, id).await?.is_some()),
        _ => return Err(Problem::invalid("datasetId", "give either `datasetId` or `groupId`")),
    };
    if !exists {
        return Err(Problem::not_found(kind));
    }
    let follow = Follow { id, kind: kind.to_owned() };
    store::insert(dispatcher.pool(), member.workspace, user, &follow).await?;
    Ok(created(follow))
}

/// List what I follow
#[utoipa::path(get, path = "/api/v1/me/follows", tag = "My account", params(Paging),
    responses((status = 200, description = "In all my workspaces", body = Page<Follow>)))]
pub async fn list_follows(
    SignedIn(Session { user, .. }): SignedIn,
    dispatcher: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Follow>>> {
    let follows = store::list(dispatcher.pool(), user, paging.after_id()?, paging.rows()?).await?;
    paging.page(follows, |follow| follow.id)
}

/// Stop following a dataset or a group
#[utoipa::path(delete, path = "/api/v1/me/follows/{id}", tag = "My account", responses((status = 204, description = "Stopped")))]
pub async fn unfollow(
    SignedIn(Session { user, .. }): SignedIn,
    dispatcher: AppState,
    Path(id): Path<Uuid>,
) -> Reply<StatusCode> {
    deleted(store::delete(dispatcher.pool(), user, id).await?, "follow")
}
