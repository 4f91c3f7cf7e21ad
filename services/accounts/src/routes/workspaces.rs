use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{Member, Timestamp, WorkspaceId};
use platform::http::{
    Admin, Body, InstanceAdmin, Name, OtherFields, Page, Paging, Path, Problem, Query, Reply,
    Viewer, created,
};
use platform::retention::INGEST_POLL_PAUSE;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Accounts;
use crate::identity::until_tokens_are_forgotten;
use crate::store::workspaces as store;

/// From a deletion to the erasure.
pub const GRACE_SECONDS: i32 = 7 * 86_400;

/// A plant or a customer. Nothing of one workspace can be seen from another.
#[derive(Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: String,
    /// Readings and runs older than this are removed for good; summaries stay. Null keeps all.
    pub retention_days: Option<i32>,
    pub suspended: bool,
    /// Set once it is deleted: when its data will be erased.
    pub erase_at: Option<Timestamp>,
    pub created_at: Timestamp,
}

impl Workspace {
    pub fn new(clock: &platform::Clock) -> Self {
        Self {
            id: clock.new_id(),
            name: "Plant".into(),
            retention_days: None,
            suspended: false,
            erase_at: None,
            created_at: clock.now(),
        }
    }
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
    fn applied_to(self, workspace: Workspace) -> Reply<Workspace> {
        self.other.allow_only(&["id", "suspended", "eraseAt", "createdAt"])?;
        if self.retention_days.is_some_and(|days| !(1..=LONGEST_RETENTION).contains(&days)) {
            let cause = format!("give 1 to {LONGEST_RETENTION} days, or null to keep everything");
            return Err(Problem::invalid("retentionDays", cause));
        }
        Ok(Workspace { name: self.name.0, retention_days: self.retention_days, ..workspace })
    }
}

/// The one workspace that a member may look after; `None` is all of them.
pub fn scope(member: Member) -> Option<WorkspaceId> {
    (!member.instance_admin).then_some(member.workspace)
}

pub async fn find(accounts: &Accounts, member: Member, id: WorkspaceId) -> Reply<Workspace> {
    store::find(&accounts.runtime.database, scope(member), id)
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
    State(accounts): State<Arc<Accounts>>,
    Body(draft): Body<WorkspaceDraft>,
) -> Reply<Response> {
    let workspace = draft.applied_to(Workspace::new(&accounts.runtime.clock))?;
    store::insert(&mut *accounts.runtime.database.acquire().await?, &workspace).await?;
    Ok(created(workspace))
}

/// List workspaces
///
/// The caller's own; for the instance administrator, all.
#[utoipa::path(get, path = "/api/v1/workspaces", tag = "Accounts", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<Workspace>)))]
pub async fn list_workspaces(
    Viewer(member): Viewer,
    State(accounts): State<Arc<Accounts>>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Workspace>>> {
    let workspaces =
        store::list(&accounts.runtime.database, scope(member), paging.after_id()?, paging.rows()?)
            .await?;
    paging.page(workspaces, |workspace| workspace.id)
}

/// Read a workspace
#[utoipa::path(get, path = "/api/v1/workspaces/{id}", tag = "Accounts",
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn get_workspace(
    Viewer(member): Viewer,
    State(accounts): State<Arc<Accounts>>,
    Path(id): Path<WorkspaceId>,
) -> Reply<Json<Workspace>> {
    find(&accounts, member, id).await.map(Json)
}

/// Replace a workspace's name and retention
#[utoipa::path(put, path = "/api/v1/workspaces/{id}", tag = "Accounts", request_body = WorkspaceDraft,
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn update_workspace(
    Admin(member): Admin,
    State(accounts): State<Arc<Accounts>>,
    Path(id): Path<WorkspaceId>,
    Body(draft): Body<WorkspaceDraft>,
) -> Reply<Json<Workspace>> {
    let current = find(&accounts, member, id).await?;
    let workspace = draft.applied_to(current.clone())?;
    store::update(&accounts.runtime.database, &workspace).await?;
    if workspace.retention_days != current.retention_days {
        tokio::time::sleep(2 * INGEST_POLL_PAUSE).await;
    }
    Ok(Json(workspace))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Confirmation {
    /// The workspace's name.
    confirm: Option<String>,
}

/// Delete a workspace
///
/// Its tokens and devices stop working at once. After 7 days its data is erased, but for its reports in
/// the archive; until then the instance administrator can restore it.
#[utoipa::path(delete, path = "/api/v1/workspaces/{id}", tag = "Accounts", params(Confirmation),
    responses((status = 204, description = "Closed, and to be erased")))]
pub async fn delete_workspace(
    Admin(member): Admin,
    State(accounts): State<Arc<Accounts>>,
    Path(id): Path<WorkspaceId>,
    Query(Confirmation { confirm }): Query<Confirmation>,
) -> Reply<StatusCode> {
    let workspace = find_to_close(&accounts, member, id).await?;
    if confirm != Some(workspace.name) {
        return Err(Problem::invalid("confirm", "give the workspace's name"));
    }
    let erase_at = accounts.runtime.clock.now().plus_seconds(GRACE_SECONDS);
    store::schedule_erasure(&accounts.runtime.database, id, erase_at).await?;
    until_tokens_are_forgotten().await;
    Ok(StatusCode::NO_CONTENT)
}

async fn find_to_close(accounts: &Accounts, member: Member, id: WorkspaceId) -> Reply<Workspace> {
    let workspace = find(accounts, member, id).await?;
    if store::holds_operators_token(&accounts.runtime.database, id).await? {
        return Err(Problem::conflict("this workspace holds the instance administrator's token"));
    }
    Ok(workspace)
}

/// Suspend a workspace
///
/// For the instance administrator. Its users, tokens and devices get 403, and its notifications are
/// held. Nothing is removed.
#[utoipa::path(post, path = "/api/v1/workspaces/{id}/suspension", tag = "Accounts",
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn suspend_workspace(
    InstanceAdmin(member): InstanceAdmin,
    State(accounts): State<Arc<Accounts>>,
    Path(id): Path<WorkspaceId>,
) -> Reply<Json<Workspace>> {
    let workspace = find_to_close(&accounts, member, id).await?;
    store::set_suspended(&accounts.runtime.database, id, true).await?;
    until_tokens_are_forgotten().await;
    Ok(Json(Workspace { suspended: true, ..workspace }))
}

/// Restore a workspace
///
/// For the instance administrator. It ends a suspension, and calls off a deletion within its grace.
#[utoipa::path(post, path = "/api/v1/workspaces/{id}/restoration", tag = "Accounts",
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn restore_workspace(
    InstanceAdmin(member): InstanceAdmin,
    State(accounts): State<Arc<Accounts>>,
    Path(id): Path<WorkspaceId>,
) -> Reply<Json<Workspace>> {
    let workspace = find(&accounts, member, id).await?;
    // With a margin, since the process that starts the erasure has a clock of its own.
    let soon = accounts.runtime.clock.now().plus_seconds(60);
    if !store::call_off_erasure(&accounts.runtime.database, id, soon).await? {
        return Err(Problem::conflict("the grace has ended, and the workspace is being erased"));
    }
    store::set_suspended(&accounts.runtime.database, id, false).await?;
    until_tokens_are_forgotten().await;
    Ok(Json(Workspace { suspended: false, erase_at: None, ..workspace }))
}
