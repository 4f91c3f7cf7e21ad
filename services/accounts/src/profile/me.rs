//! The routes for the signed-in user's name and password.

use axum::Json;
use axum::http::StatusCode;
use errors::Reply;
use platform::http::{Body, Name, OtherFields, RequestActor, SignedIn};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::AppState;
use crate::auth::credentials::hash_new_password;
use crate::one_time_message::Purpose;
use crate::store::users::{self, User};
use crate::store::{one_time_messages, sessions};
use crate::user::{Profile, find, lock, lock_if_same_password};

/// Read my account
#[utoipa::path(get, path = "/api/v1/me", tag = "My account",
    responses((status = 200, description = "With my workspaces", body = Profile)))]
pub async fn get_me(SignedIn(session): SignedIn, accounts: AppState) -> Reply<Json<Profile>> {
    Profile::of(&accounts, session.user).await
}

const READ_ONLY_FIELDS: &[&str] =
    &["id", "email", "phone", "instanceAdmin", "blocked", "createdAt", "workspaces"];

#[derive(Deserialize, ToSchema)]
pub struct ProfileDraft {
    name: Name,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

/// Change my name
#[utoipa::path(put, path = "/api/v1/me", tag = "My account", request_body = ProfileDraft,
    responses((status = 200, description = "My account", body = Profile)))]
pub async fn update_me(
    SignedIn(session): SignedIn,
    accounts: AppState,
    RequestActor(actor): RequestActor,
    Body(draft): Body<ProfileDraft>,
) -> Reply<Json<Profile>> {
    draft.other.allow_only(READ_ONLY_FIELDS)?;
    let mut transaction = accounts.pool().begin().await?;
    let user = User { name: draft.name.0, ..lock(&mut transaction, session.user).await? };
    let profile = users::update(&mut transaction, &user).await?;
    accounts.publish_profile(&mut transaction, &actor, profile).await?;
    transaction.commit().await?;
    Profile::of(&accounts, session.user).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PasswordChange {
    password: String,
    /// 10 to 200 characters.
    new_password: String,
}

/// Change my password
///
/// My other sessions end.
#[utoipa::path(put, path = "/api/v1/me/password", tag = "My account", request_body = PasswordChange,
    responses((status = 204, description = "Changed")))]
pub async fn change_password(
    SignedIn(session): SignedIn,
    accounts: AppState,
    RequestActor(actor): RequestActor,
    Body(change): Body<PasswordChange>,
) -> Reply<StatusCode> {
    let user = find(&accounts, session.user).await?;
    let user = accounts.confirm_password(&actor, &user, change.password).await?;
    let password_hash = hash_new_password("newPassword", change.new_password).await?;
    let mut transaction = accounts.pool().begin().await?;
    let user = User { password_hash, ..lock_if_same_password(&mut transaction, &user).await? };
    users::update(&mut transaction, &user).await?;
    sessions::end_all(&mut transaction, user.id, Some(session.id)).await?;
    one_time_messages::withdraw(&mut transaction, user.id, Purpose::Reset).await?;
    transaction.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
