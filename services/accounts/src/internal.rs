//! The routes that only other services call.

use axum::Json;
use contracts::{
    Changes, Contact, ERASING_SERVICES, OneTimeMessage, OneTimeMessageId, ProfileFacts,
    PushDeviceId, Timestamp, UserId, WorkspaceId, WorkspaceStatuses,
};
use errors::{Problem, Reply};
use platform::http::{Body, Internal, Path};
use uuid::Uuid;

use crate::AppState;
use crate::store::{members, one_time_messages, profiles, push_devices, users, workspaces};

pub async fn get_workspace_statuses(
    _: Internal,
    accounts: AppState,
) -> Reply<Json<WorkspaceStatuses>> {
    let pool = accounts.pool();
    let closed = workspaces::closed(pool).await?.into_iter().map(WorkspaceId).collect();
    Ok(Json(WorkspaceStatuses { closed, retentions: workspaces::retentions(pool).await? }))
}

pub async fn get_user_changes(
    _: Internal,
    accounts: AppState,
    Path(after): Path<i64>,
) -> Reply<Json<Changes<Vec<ProfileFacts>>>> {
    Ok(Json(profiles::changes(accounts.pool(), after).await?))
}

pub async fn record_removal(
    _: Internal,
    accounts: AppState,
    Path(id): Path<WorkspaceId>,
    Body(before): Body<Timestamp>,
) -> Reply<Json<()>> {
    Ok(Json(workspaces::record_removal(accounts.pool(), id, before).await?))
}

pub async fn list_erasures(
    _: Internal,
    accounts: AppState,
    Path(service): Path<String>,
) -> Reply<Json<Vec<Uuid>>> {
    let position = ERASING_SERVICES.iter().position(|name| *name == service);
    let earlier = &ERASING_SERVICES[..position.ok_or_else(|| Problem::not_found("service"))?];
    Ok(Json(workspaces::due_for_erasure(accounts.pool(), &service, earlier, accounts.now()).await?))
}

pub async fn record_erased(
    _: Internal,
    accounts: AppState,
    Path(service): Path<String>,
    Body(id): Body<WorkspaceId>,
) -> Reply<Json<()>> {
    Ok(Json(workspaces::record_erased(accounts.pool(), id, &service, &ERASING_SERVICES).await?))
}

pub async fn list_admins(
    _: Internal,
    accounts: AppState,
    Path(id): Path<WorkspaceId>,
) -> Reply<Json<Vec<Uuid>>> {
    Ok(Json(members::admins(accounts.pool(), id).await?))
}

pub async fn get_contact(
    _: Internal,
    accounts: AppState,
    Path(id): Path<UserId>,
) -> Reply<Json<Contact>> {
    let pool = accounts.pool();
    let user = users::find(pool, id).await?.ok_or_else(|| Problem::not_found("user"))?;
    Ok(Json(Contact {
        name: user.name,
        email: user.email,
        phone: user.phone,
        push_devices: push_devices::targets(pool, id).await?,
        blocked: user.blocked,
        workspaces: members::memberships(pool, id).await?.iter().map(|one| one.id).collect(),
    }))
}

pub async fn get_one_time_message(
    _: Internal,
    accounts: AppState,
    Path(id): Path<OneTimeMessageId>,
) -> Reply<Json<OneTimeMessage>> {
    let filter = one_time_messages::Filter { id: Some(id), ..Default::default() };
    let message = one_time_messages::find(accounts.pool(), filter, accounts.now()).await?;
    Ok(Json(message.ok_or_else(|| Problem::not_found("message"))?.reveal(&accounts.runtime)))
}

pub async fn expire_push_device(
    _: Internal,
    accounts: AppState,
    Path(id): Path<PushDeviceId>,
) -> Reply<Json<bool>> {
    Ok(Json(push_devices::delete(accounts.pool(), None, id).await?))
}
