//! The routes that create, change, suspend and delete workspaces.

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use contracts::{Fact, Member, RetentionFacts, Timestamp, WorkspaceId};
use errors::{Problem, Reply};
use platform::http::{
    Admin, Body, InstanceAdmin, Name, OtherFields, Page, Paging, Path, Query, RequestActor, Viewer,
    created, given,
};
use serde::Deserialize;
use sqlx::PgExecutor;
use utoipa::{IntoParams, ToSchema};

use super::audit;
use crate::auth::identity::wait_for_token_caches;
use crate::store::workspaces::{self as store, Workspace};
use crate::{Accounts, AppState};

/// The time between a workspace's deletion and the erasure of its data.
pub const GRACE_SECONDS: i32 = 7 * 86_400;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceDraft {
    name: Name,
    /// 1 to 36,500. Null keeps everything. Left out, it stays as it is.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<i32>)]
    retention_days: Option<Option<i32>>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

impl WorkspaceDraft {
    fn applied_to(self, workspace: Workspace, now: Timestamp) -> Reply<Workspace> {
        self.other.allow_only(&[
            "id",
            "retentionStartsAt",
            "retentionDaysInForce",
            "retentionPreview",
            "removedBefore",
            "suspended",
            "eraseAt",
            "createdAt",
        ])?;
        let days = self.retention_days.unwrap_or(workspace.retention.days);
        let retention = workspace
            .retention
            .changed_to(days, now)
            .map_err(|cause| Problem::invalid("retentionDays", cause))?;
        Ok(Workspace { name: self.name.0, retention, ..workspace })
    }
}

/// Returns the one workspace that a member may manage, or `None` if they may manage all.
pub fn scope(member: Member) -> Option<WorkspaceId> {
    (!member.instance_admin).then_some(member.workspace)
}

pub async fn find(
    database: impl PgExecutor<'_>,
    member: Member,
    id: WorkspaceId,
) -> Reply<Workspace> {
    let is_in_scope = scope(member).is_none_or(|own| own == id);
    let found = store::find(database, id).await?.filter(|_| is_in_scope);
    found.ok_or_else(|| Problem::not_found("workspace"))
}

/// Create a workspace
///
/// For the instance administrator.
#[utoipa::path(post, path = "/api/v1/workspaces", tag = "Accounts", request_body = WorkspaceDraft,
    responses((status = 201, description = "The workspace", body = Workspace)))]
pub async fn create_workspace(
    _: InstanceAdmin,
    accounts: AppState,
    headers: HeaderMap,
    Body(draft): Body<WorkspaceDraft>,
) -> Reply<Response> {
    let clock = &accounts.runtime.clock;
    let workspace = draft.applied_to(Workspace::new(clock), clock.now())?;
    let mut transaction = accounts.pool().begin().await?;
    store::insert(&mut transaction, &workspace).await?;
    if let Some(days) = workspace.retention.days {
        audit::record_retention(&mut transaction, &headers, None, Some(days)).await?;
    }
    transaction.commit().await?;
    Ok(created(workspace))
}

/// List workspaces
///
/// A member sees their own. The instance administrator sees all.
#[utoipa::path(get, path = "/api/v1/workspaces", tag = "Accounts", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<Workspace>)))]
pub async fn list_workspaces(
    Viewer(member): Viewer,
    accounts: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Workspace>>> {
    let workspaces =
        store::list(accounts.pool(), scope(member), paging.after_id()?, paging.rows()?).await?;
    paging.page(workspaces, |workspace| workspace.id)
}

/// Read a workspace
#[utoipa::path(get, path = "/api/v1/workspaces/{id}", tag = "Accounts",
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn get_workspace(
    Viewer(member): Viewer,
    accounts: AppState,
    Path(id): Path<WorkspaceId>,
) -> Reply<Json<Workspace>> {
    find(accounts.pool(), member, id).await.map(Json)
}

/// Replace a workspace's name and retention
///
/// A retention that is set or lowered starts after 7 days, and `retentionPreview` shows what it would
/// remove. Raising it or turning it off acts at once. The admins are told of each change.
#[utoipa::path(put, path = "/api/v1/workspaces/{id}", tag = "Accounts", request_body = WorkspaceDraft,
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn update_workspace(
    Admin(member): Admin,
    accounts: AppState,
    Path(id): Path<WorkspaceId>,
    headers: HeaderMap,
    RequestActor(actor): RequestActor,
    Body(draft): Body<WorkspaceDraft>,
) -> Reply<Json<Workspace>> {
    let mut transaction = accounts.pool().begin().await?;
    store::lock(&mut transaction, id).await?;
    let current = find(&mut *transaction, member, id).await?;
    let old = current.retention;
    let workspace = draft.applied_to(current, accounts.now())?;
    let new = workspace.retention;
    store::update(&mut transaction, &workspace).await?;
    if new.days != old.days {
        audit::record_retention(&mut transaction, &headers, old.days, new.days).await?;
        let changed = Fact::RetentionChanged(RetentionFacts {
            workspace_id: id,
            workspace_name: workspace.name.clone(),
            previous_days: old.days,
            days: new.days,
            starts_at: new.starts_at,
        });
        accounts.outbox.announce(&mut transaction, Some(id), &actor, changed).await?;
    }
    transaction.commit().await?;
    if new.days_in_force != old.days_in_force {
        // Waits for the ingest service to learn the new retention, so that it applies once this returns.
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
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
/// Its tokens and devices stop working at once. After 7 days its data is erased, except its reports in
/// the archive; until then the instance administrator can restore it.
#[utoipa::path(delete, path = "/api/v1/workspaces/{id}", tag = "Accounts", params(Confirmation),
    responses((status = 204, description = "Closed, and to be erased")))]
pub async fn delete_workspace(
    Admin(member): Admin,
    accounts: AppState,
    Path(id): Path<WorkspaceId>,
    Query(Confirmation { confirm }): Query<Confirmation>,
) -> Reply<StatusCode> {
    let workspace = find_to_close(&accounts, member, id).await?;
    if confirm != Some(workspace.name) {
        return Err(Problem::invalid("confirm", "give the workspace's name"));
    }
    let erase_at = accounts.now().plus_seconds(GRACE_SECONDS);
    store::schedule_erasure(accounts.pool(), id, erase_at).await?;
    wait_for_token_caches().await;
    Ok(StatusCode::NO_CONTENT)
}

async fn find_to_close(accounts: &Accounts, member: Member, id: WorkspaceId) -> Reply<Workspace> {
    let workspace = find(accounts.pool(), member, id).await?;
    if store::has_instance_admin_token(accounts.pool(), id).await? {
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
    accounts: AppState,
    Path(id): Path<WorkspaceId>,
) -> Reply<Json<Workspace>> {
    let workspace = find_to_close(&accounts, member, id).await?;
    store::set_suspended(accounts.pool(), id, true).await?;
    wait_for_token_caches().await;
    Ok(Json(Workspace { suspended: true, ..workspace }))
}

/// Restore a workspace
///
/// For the instance administrator. It ends a suspension, and cancels a deletion within its 7 days.
#[utoipa::path(post, path = "/api/v1/workspaces/{id}/restoration", tag = "Accounts",
    responses((status = 200, description = "The workspace", body = Workspace)))]
pub async fn restore_workspace(
    InstanceAdmin(member): InstanceAdmin,
    accounts: AppState,
    Path(id): Path<WorkspaceId>,
) -> Reply<Json<Workspace>> {
    let workspace = find(accounts.pool(), member, id).await?;
    // A minute is added, since the process that starts the erasure has a clock of its own.
    let soon = accounts.now().plus_seconds(60);
    if !store::cancel_erasure(accounts.pool(), id, soon).await? {
        return Err(Problem::conflict("the 7 days are over, and the workspace is being erased"));
    }
    store::set_suspended(accounts.pool(), id, false).await?;
    wait_for_token_caches().await;
    Ok(Json(Workspace { suspended: false, erase_at: None, ..workspace }))
}
