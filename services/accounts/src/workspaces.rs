use axum::Json;
use axum::extract::State;
use axum::response::Response;
use contracts::{Member, Timestamp, WorkspaceId};
use platform::Runtime;
use platform::http::{
    Admin, Body, InstanceAdmin, Internal, Name, OtherFields, Page, Paging, Path, Problem, Query,
    Reply, Viewer, created,
};
use platform::retention::{INGEST_POLL_PAUSE, Retentions};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::store;

/// A plant or a customer. Nothing of one workspace can be seen from another.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: String,
    /// Readings and runs older than this are removed for good; summaries stay. Null keeps all.
    pub retention_days: Option<i32>,
    pub created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceDraft {
    name: Name,
    /// 1 to 36,500. Without it nothing is ever removed.
    retention_days: Option<i32>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

const LONGEST_RETENTION: i32 = 36_500;

impl WorkspaceDraft {
    fn into_workspace(self, id: WorkspaceId, created_at: Timestamp) -> Reply<Workspace> {
        self.other.allow_only(&["id", "createdAt"])?;
        if self.retention_days.is_some_and(|days| !(1..=LONGEST_RETENTION).contains(&days)) {
            let cause = format!("give 1 to {LONGEST_RETENTION} days, or null to keep everything");
            return Err(Problem::invalid("retentionDays", cause));
        }
        Ok(Workspace { id, name: self.name.0, retention_days: self.retention_days, created_at })
    }
}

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
    let workspace = draft.into_workspace(runtime.clock.new_id(), runtime.clock.now())?;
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

/// Replace a workspace's name and retention
#[utoipa::path(put, path = "/api/v1/workspaces/{id}", tag = "Accounts", request_body = WorkspaceDraft,
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn update_workspace(
    Admin(member): Admin,
    State(runtime): State<Runtime>,
    Path(id): Path<WorkspaceId>,
    Body(draft): Body<WorkspaceDraft>,
) -> Reply<Json<Workspace>> {
    let current = find(&runtime, member, id).await?;
    let workspace = draft.into_workspace(id, current.created_at)?;
    store::update_workspace(&runtime.database, &workspace).await?;
    if workspace.retention_days != current.retention_days {
        tokio::time::sleep(2 * INGEST_POLL_PAUSE).await;
    }
    Ok(Json(workspace))
}

pub async fn list_retentions(
    _: Internal,
    State(runtime): State<Runtime>,
) -> Reply<Json<Retentions>> {
    Ok(Json(store::retentions(&runtime.database).await?.into_iter().collect()))
}
