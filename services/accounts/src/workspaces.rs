use axum::Json;
use axum::extract::State;
use axum::response::Response;
use contracts::{Member, Timestamp, WorkspaceId};
use platform::Runtime;
use platform::http::{
    Admin, Body, InstanceAdmin, Name, OtherFields, Page, Paging, Path, Problem, Query, Reply,
    Viewer, created,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::store;

/// A plant or a customer. Nothing of one workspace can be seen from another.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: String,
    pub created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
pub struct WorkspaceDraft {
    name: Name,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

const READ_ONLY: &[&str] = &["id", "createdAt"];

/// The one workspace that a member may look after; `None` is all of them.
pub fn scope(member: Member) -> Option<WorkspaceId> {
    (!member.instance_admin).then_some(member.workspace)
}

pub async fn find(runtime: &Runtime, member: Member, id: WorkspaceId) -> Reply<Workspace> {
    store::workspace(&runtime.database, scope(member), id)
        .await?
        .ok_or_else(|| Problem::not_found("workspace"))
}

/// Create a workspace
///
/// For the instance administrator.
#[utoipa::path(post, path = "/api/v1/workspaces", tag = "Accounts", request_body = WorkspaceDraft,
    responses((status = 201, description = "The workspace", body = Workspace)))]
pub async fn create_workspace(
    _: InstanceAdmin,
    State(runtime): State<Runtime>,
    Body(draft): Body<WorkspaceDraft>,
) -> Reply<Response> {
    draft.other.allow_only(READ_ONLY)?;
    let workspace = Workspace {
        id: runtime.clock.new_id(),
        name: draft.name.0,
        created_at: runtime.clock.now(),
    };
    store::insert_workspace(&mut *runtime.database.acquire().await?, &workspace).await?;
    Ok(created(workspace))
}

/// List workspaces
///
/// The caller's own; for the instance administrator, all.
#[utoipa::path(get, path = "/api/v1/workspaces", tag = "Accounts", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<Workspace>)))]
pub async fn list_workspaces(
    Viewer(member): Viewer,
    State(runtime): State<Runtime>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Workspace>>> {
    let workspaces =
        store::workspaces(&runtime.database, scope(member), paging.after_id()?, paging.rows()?)
            .await?;
    paging.page(workspaces, |workspace| workspace.id)
}

/// Read a workspace
#[utoipa::path(get, path = "/api/v1/workspaces/{id}", tag = "Accounts",
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn get_workspace(
    Viewer(member): Viewer,
    State(runtime): State<Runtime>,
    Path(id): Path<WorkspaceId>,
) -> Reply<Json<Workspace>> {
    find(&runtime, member, id).await.map(Json)
}

/// Rename a workspace
#[utoipa::path(put, path = "/api/v1/workspaces/{id}", tag = "Accounts", request_body = WorkspaceDraft,
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn rename_workspace(
    Admin(member): Admin,
    State(runtime): State<Runtime>,
    Path(id): Path<WorkspaceId>,
    Body(draft): Body<WorkspaceDraft>,
) -> Reply<Json<Workspace>> {
    draft.other.allow_only(READ_ONLY)?;
    let workspace = Workspace { name: draft.name.0, ..find(&runtime, member, id).await? };
    store::rename_workspace(&runtime.database, &workspace).await?;
    Ok(Json(workspace))
}
