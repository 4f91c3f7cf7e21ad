//! The routes for the apps and browsers that get a user's push messages.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use contracts::{ChannelId, PushDeviceId, PushTarget};
use errors::{Problem, Reply};
use platform::http::{Body, Name, Page, Paging, Path, Query, SignedIn, created, deleted};
use serde::Deserialize;
use url::Url;
use utoipa::ToSchema;

use crate::AppState;
use crate::store::push_devices::{self as store, RegisteredDevice};
use crate::user::lock;

const MAX_DEVICES: usize = 20;
const MAX_TARGET_BYTES: usize = 4096;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PushDeviceDraft {
    name: Name,
    /// The `fcm` channel of the app's project, or the `webPush` channel whose key the browser subscribed with.
    channel_id: ChannelId,
    /// For an app: its FCM registration token.
    token: Option<String>,
    /// For a browser: its `PushSubscription` as JSON.
    subscription: Option<Subscription>,
}

#[derive(Deserialize, ToSchema)]
struct Subscription {
    #[schema(value_type = String)]
    endpoint: Url,
    keys: SubscriptionKeys,
}

#[derive(Deserialize, ToSchema)]
struct SubscriptionKeys {
    p256dh: String,
    auth: String,
}

fn checked_key(name: &str, typed: &str, bytes: usize) -> Reply<String> {
    let key = typed.trim_end_matches('=');
    if !BASE64.decode(key).is_ok_and(|key| key.len() == bytes) {
        let field = format!("subscription.keys.{name}");
        return Err(Problem::invalid(field, format!("give {bytes} bytes in base64url")));
    }
    Ok(key.to_owned())
}

fn checked_target(token: Option<String>, subscription: Option<Subscription>) -> Reply<PushTarget> {
    let is_token = |text: &str| {
        (1..=MAX_TARGET_BYTES).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_graphic())
    };
    match (token, subscription) {
        (Some(token), None) if is_token(&token) => Ok(PushTarget::Fcm { token }),
        (Some(_), None) => Err(Problem::invalid("token", "is not a registration token")),
        (None, Some(Subscription { endpoint, keys })) => {
            if !["http", "https"].contains(&endpoint.scheme()) || !is_token(endpoint.as_str()) {
                return Err(Problem::invalid(
                    "subscription.endpoint",
                    "is not a push service's URL",
                ));
            }
            Ok(PushTarget::WebPush {
                endpoint: endpoint.into(),
                p256dh: checked_key("p256dh", &keys.p256dh, 65)?,
                auth: checked_key("auth", &keys.auth, 16)?,
            })
        }
        _ => Err(Problem::invalid("token", "give either `token` or `subscription`")),
    }
}

/// Register an app or a browser for push messages
#[utoipa::path(post, path = "/api/v1/me/push-devices", tag = "My account", request_body = PushDeviceDraft,
    responses((status = 201, description = "The device", body = RegisteredDevice)))]
pub async fn register_push_device(
    SignedIn(session): SignedIn,
    accounts: AppState,
    Body(draft): Body<PushDeviceDraft>,
) -> Reply<Response> {
    let target = checked_target(draft.token, draft.subscription)?;
    let device = RegisteredDevice {
        id: accounts.runtime.clock.new_id(),
        name: draft.name.0,
        channel_id: draft.channel_id,
        created_at: accounts.now(),
    };
    let mut transaction = accounts.pool().begin().await?;
    lock(&mut transaction, session.user).await?;
    store::replace(&mut transaction, session.user, &device, &target).await?;
    if store::targets(&mut *transaction, session.user).await?.len() > MAX_DEVICES {
        return Err(Problem::conflict(format!(
            "a user has at most {MAX_DEVICES} push devices; remove one"
        )));
    }
    transaction.commit().await?;
    Ok(created(device))
}

/// List my push devices
#[utoipa::path(get, path = "/api/v1/me/push-devices", tag = "My account", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<RegisteredDevice>)))]
pub async fn list_push_devices(
    SignedIn(session): SignedIn,
    accounts: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<RegisteredDevice>>> {
    let devices =
        store::list(accounts.pool(), session.user, paging.after_id()?, paging.rows()?).await?;
    paging.page(devices, |device| device.id)
}

/// Remove one of my push devices
#[utoipa::path(delete, path = "/api/v1/me/push-devices/{id}", tag = "My account", responses((status = 204, description = "Removed")))]
pub async fn remove_push_device(
    SignedIn(session): SignedIn,
    accounts: AppState,
    Path(id): Path<PushDeviceId>,
) -> Reply<StatusCode> {
    deleted(store::delete(accounts.pool(), Some(session.user), id).await?, "push device")
}
