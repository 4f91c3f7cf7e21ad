//! The routes with which the instance administrator manages users.

use axum::Json;
use axum::response::Response;
use contracts::UserId;
use errors::{Problem, Reply};
use platform::http::{
    Body, InstanceAdmin, OtherFields, Page, Paging, Path, Query, RequestActor, created,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::AppState;
use crate::auth::identity::wait_for_token_caches;
use crate::one_time_message::{Purpose, StoredMessage};
use crate::store::users::{self as store, User};
use crate::store::{one_time_messages, sessions};
use crate::user::{Profile, find, lock};

/// List users
///
/// For the instance administrator.
#[utoipa::path(get, path = "/api/v1/users", tag = "Accounts", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<User>)))]
pub async fn list_users(
    _: InstanceAdmin,
    accounts: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<User>>> {
    let users = store::list(accounts.pool(), paging.after_id()?, paging.rows()?).await?;
    paging.page(users, |user| user.id)
}

/// Read a user
///
/// For the instance administrator.
#[utoipa::path(get, path = "/api/v1/users/{id}", tag = "Accounts",
    responses((status = 200, description = "With their workspaces", body = Profile)))]
pub async fn get_user(
    _: InstanceAdmin,
    accounts: AppState,
    Path(id): Path<UserId>,
) -> Reply<Json<Profile>> {
    Profile::of(&accounts, id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserDraft {
    /// Left out, it stays as it is.
    blocked: Option<bool>,
    /// Left out, it stays as it is.
    instance_admin: Option<bool>,
    #[serde(flatten)]
    #[schema(ignore)]
    other: OtherFields,
}

/// Block or unblock a user, or make them an instance administrator
///
/// For the instance administrator. A blocked user is signed out, their tokens do not work, they get
/// no notifications, and their comments are hidden.
#[utoipa::path(put, path = "/api/v1/users/{id}", tag = "Accounts", request_body = UserDraft,
    responses((status = 200, description = "The user", body = Profile)))]
pub async fn update_user(
    InstanceAdmin(member): InstanceAdmin,
    accounts: AppState,
    RequestActor(actor): RequestActor,
    Path(id): Path<UserId>,
    Body(draft): Body<UserDraft>,
) -> Reply<Json<Profile>> {
    draft.other.allow_only(&["id", "name", "email", "phone", "createdAt", "workspaces"])?;
    let mut transaction = accounts.pool().begin().await?;
    let mut user = lock(&mut transaction, id).await?;
    let is_demoted = user.instance_admin && draft.instance_admin == Some(false);
    user.blocked = draft.blocked.unwrap_or(user.blocked);
    user.instance_admin = draft.instance_admin.unwrap_or(user.instance_admin);
    if member.user == Some(id) && (user.blocked || !user.instance_admin) {
        return Err(Problem::conflict("you cannot lock yourself out"));
    }
    let profile = store::update(&mut transaction, &user).await?;
    if user.blocked {
        sessions::end_all(&mut transaction, id, None).await?;
    }
    // An instance administrator has seen their invitations' links, which may lead into any workspace.
    if user.blocked || is_demoted {
        one_time_messages::withdraw(&mut transaction, id, Purpose::Invitation).await?;
    }
    accounts.publish_profile(&mut transaction, &actor, profile).await?;
    transaction.commit().await?;
    if user.blocked {
        wait_for_token_caches().await;
    }
    Profile::of(&accounts, id).await
}

#[derive(Serialize, ToSchema)]
pub struct ResetLink {
    link: String,
}

/// Make a link with which a user sets a new password
///
/// For the instance administrator of a plant that has no mail.
#[utoipa::path(post, path = "/api/v1/users/{id}/reset-link", tag = "Accounts",
    responses((status = 201, description = "It lasts an hour", body = ResetLink)))]
pub async fn make_reset_link(
    _: InstanceAdmin,
    accounts: AppState,
    Path(id): Path<UserId>,
) -> Reply<Response> {
    let runtime = &accounts.runtime;
    let user = find(&accounts, id).await?;
    let message = StoredMessage::new(runtime, Purpose::Reset, Some(id), Some(user.email));
    one_time_messages::insert(&mut *runtime.database.acquire().await?, &message).await?;
    Ok(created(ResetLink { link: accounts.public_url.at(&message.link_path(runtime)) }))
}
