//! The routes that read and change the dispatcher's run-time settings.

use axum::Json;
use errors::{Problem, Reply};
use platform::http::{Body, InstanceAdmin, OtherFields, Viewer, check_misplaced, given};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::channel::mailbox;
use crate::store::settings::{self as store, DispatchSettings};
use crate::{AppState, version_gate};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dispatch {
    #[serde(flatten)]
    settings: DispatchSettings,
    /// The version of the dispatcher that answers.
    version: String,
    /// Whether it takes no work, because it is older than `minimumVersion`.
    standing_down: bool,
}

impl Dispatch {
    fn of(settings: DispatchSettings) -> Reply<Json<Self>> {
        let is_recent = version_gate::is_recent_enough(settings.minimum_version.as_deref());
        let is_recent = is_recent
            .map_err(|_| Problem::invalid("minimumVersion", "give a version such as 1.4.0"))?;
        let version = version_gate::VERSION.to_string();
        Ok(Json(Self { settings, version, standing_down: !is_recent }))
    }
}

/// A change of the settings. A field that is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DispatchDraft {
    paused: Option<bool>,
    #[serde(default, deserialize_with = "given")]
    minimum_version: Option<Option<String>>,
    #[serde(default, deserialize_with = "given")]
    support_address: Option<Option<String>>,
    monthly_mail_cap: Option<i32>,
    storm_limit: Option<i32>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

/// Read the dispatcher's settings
///
/// For the instance administrator.
#[utoipa::path(get, path = "/api/v1/admin/dispatch", tag = "Operations", responses((status = 200, description = "The settings", body = Dispatch)))]
pub async fn get_dispatch(_: InstanceAdmin, dispatcher: AppState) -> Reply<Json<Dispatch>> {
    Dispatch::of(store::get(dispatcher.pool()).await?)
}

/// Pause or resume dispatch, or change its limits
///
/// For the instance administrator. Every worker applies it within a second.
#[utoipa::path(put, path = "/api/v1/admin/dispatch", tag = "Operations", request_body = DispatchDraft,
    responses((status = 200, description = "The settings", body = Dispatch)))]
pub async fn update_dispatch(
    _: InstanceAdmin,
    dispatcher: AppState,
    Body(draft): Body<DispatchDraft>,
) -> Reply<Json<Dispatch>> {
    draft.other.allow_only(&["version", "standingDown"])?;
    let mut transaction = dispatcher.pool().begin().await?;
    let old = store::lock(&mut transaction).await?;
    let settings = DispatchSettings {
        paused: draft.paused.unwrap_or(old.paused),
        minimum_version: draft.minimum_version.unwrap_or(old.minimum_version),
        support_address: draft.support_address.unwrap_or(old.support_address),
        monthly_mail_cap: draft.monthly_mail_cap.unwrap_or(old.monthly_mail_cap),
        storm_limit: draft.storm_limit.unwrap_or(old.storm_limit),
    };
    if settings.support_address.as_deref().is_some_and(|address| mailbox(address).is_err()) {
        return Err(Problem::invalid("supportAddress", "is not an email address"));
    }
    let too_low = [
        ("monthlyMailCap", settings.monthly_mail_cap < 1),
        ("stormLimit", settings.storm_limit < 1),
    ];
    check_misplaced(&too_low, "give 1 or more; to stop everything, pause")?;
    let dispatch = Dispatch::of(settings)?;
    store::set(&mut transaction, &dispatch.settings).await?;
    transaction.commit().await?;
    Ok(dispatch)
}

#[derive(Serialize, ToSchema)]
pub struct DispatchState {
    /// While it is set, deliveries stay `pending`.
    paused: bool,
}

/// See whether dispatch is paused
#[utoipa::path(get, path = "/api/v1/dispatch", tag = "Notifications", responses((status = 200, description = "The state", body = DispatchState)))]
pub async fn get_dispatch_state(_: Viewer, dispatcher: AppState) -> Reply<Json<DispatchState>> {
    Ok(Json(DispatchState { paused: store::get(dispatcher.pool()).await?.paused }))
}
