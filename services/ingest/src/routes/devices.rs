//! The routes for devices and their tokens.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{DEVICE_TOKEN_PREFIX, DeviceId, GroupId, Member};
use errors::{Problem, Reply};
use platform::http::{
    Body, Engineer, Name, OtherFields, Page, Paging, Path, Query, Viewer, created,
};
use platform::secrets;
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::groups;
use crate::store::devices::Device;
use crate::store::{CHANGES, Change, devices as store};
use crate::{AppState, Ingest};

#[derive(Serialize, ToSchema)]
pub struct DeviceWithToken {
    #[serde(flatten)]
    device: Device,
    /// Shown this once. It can send for this device, and read its set-up and its receipts.
    token: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceDraft {
    name: Name,
    sensor_type: Option<Name>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

async fn find(database: impl PgExecutor<'_>, member: Member, id: DeviceId) -> Reply<Device> {
    store::find(database, member.workspace, id).await?.ok_or_else(|| Problem::not_found("device"))
}

async fn begin_change(ingest: &Ingest, member: Member, id: DeviceId) -> Reply<(Change, Device)> {
    let mut change = CHANGES.begin(ingest.pool()).await?;
    let device = find(&mut *change.transaction, member, id).await?;
    Ok((change, device))
}

/// Add a device to a group
#[utoipa::path(post, path = "/api/v1/groups/{id}/devices", tag = "Groups and devices", request_body = DeviceDraft,
    responses((status = 201, description = "The device, and its token", body = DeviceWithToken)))]
pub async fn create_device(
    Engineer(member): Engineer,
    ingest: AppState,
    Path(id): Path<GroupId>,
    Body(draft): Body<DeviceDraft>,
) -> Reply<Response> {
    draft.other.allow_only(&[])?;
    let mut change = CHANGES.begin(ingest.pool()).await?;
    let device = Device {
        id: ingest.runtime.clock.new_id(),
        group_id: groups::find(&mut *change.transaction, member.workspace, id).await?.id,
        name: draft.name.0,
        sensor_type: draft.sensor_type.map(|name| name.0),
        created_at: ingest.runtime.clock.now(),
    };
    let token = secrets::generate(DEVICE_TOKEN_PREFIX);
    store::insert(&mut change, &device, &secrets::hash(&token)).await?;
    ingest.registry.commit(change).await?;
    Ok(created(DeviceWithToken { device, token }))
}

/// List a group's devices
#[utoipa::path(get, path = "/api/v1/groups/{id}/devices", tag = "Groups and devices", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<Device>)))]
pub async fn list_devices(
    Viewer(member): Viewer,
    ingest: AppState,
    Path(id): Path<GroupId>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Device>>> {
    let pool = ingest.pool();
    let group = groups::find(pool, member.workspace, id).await?;
    let devices = store::list(pool, group.id, paging.after_id()?, paging.rows()?).await?;
    paging.page(devices, |device| device.id)
}

/// Read a device
#[utoipa::path(get, path = "/api/v1/devices/{id}", tag = "Groups and devices",
    responses((status = 200, description = "The device", body = Device)))]
pub async fn get_device(
    Viewer(member): Viewer,
    ingest: AppState,
    Path(id): Path<DeviceId>,
) -> Reply<Json<Device>> {
    find(ingest.pool(), member, id).await.map(Json)
}

/// Rename a device
#[utoipa::path(put, path = "/api/v1/devices/{id}", tag = "Groups and devices", request_body = DeviceDraft,
    responses((status = 200, description = "The device", body = Device)))]
pub async fn update_device(
    Engineer(member): Engineer,
    ingest: AppState,
    Path(id): Path<DeviceId>,
    Body(draft): Body<DeviceDraft>,
) -> Reply<Json<Device>> {
    draft.other.allow_only(&["id", "groupId", "createdAt"])?;
    let (mut change, current) = begin_change(&ingest, member, id).await?;
    let device =
        Device { name: draft.name.0, sensor_type: draft.sensor_type.map(|name| name.0), ..current };
    store::update(&mut change, &device, None).await?;
    ingest.registry.commit(change).await?;
    Ok(Json(device))
}

/// Replace a device's token
///
/// The old one stops working everywhere within 2 s.
#[utoipa::path(post, path = "/api/v1/devices/{id}/token", tag = "Groups and devices",
    responses((status = 201, description = "The device, and its new token", body = DeviceWithToken)))]
pub async fn renew_device_token(
    Engineer(member): Engineer,
    ingest: AppState,
    Path(id): Path<DeviceId>,
) -> Reply<Response> {
    let (mut change, device) = begin_change(&ingest, member, id).await?;
    let token = secrets::generate(DEVICE_TOKEN_PREFIX);
    store::update(&mut change, &device, Some(&secrets::hash(&token))).await?;
    ingest.registry.commit(change).await?;
    Ok(created(DeviceWithToken { device, token }))
}

/// Delete a device
///
/// Its token stops working everywhere within 2 s. Its readings stay.
#[utoipa::path(delete, path = "/api/v1/devices/{id}", tag = "Groups and devices", responses((status = 204, description = "Deleted")))]
pub async fn delete_device(
    Engineer(member): Engineer,
    ingest: AppState,
    Path(id): Path<DeviceId>,
) -> Reply<StatusCode> {
    let (mut change, device) = begin_change(&ingest, member, id).await?;
    store::delete(&mut change, device.id).await?;
    ingest.registry.commit(change).await?;
    Ok(StatusCode::NO_CONTENT)
}
