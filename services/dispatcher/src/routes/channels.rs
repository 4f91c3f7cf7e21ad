//! The routes that manage and test channels.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use contracts::{ChannelFacts, ChannelId, Event, Fact, Member, Timestamp};
use errors::{Problem, Reply};
use platform::http::{Admin, Body, Name, Page, Paging, Path, Query, RequestActor, Viewer, created};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::channel::{Kind, Settings, StoredChannel};
use crate::events::reactions::reaction_to;
use crate::model::{Audience, Delivery, Medium};
use crate::store::channels as store;
use crate::{AppState, Dispatcher};

const MAX_CHANNELS: usize = 100;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Channel {
    id: ChannelId,
    name: String,
    kind: Kind,
    medium: Medium,
    shared: bool,
    enabled: bool,
    /// For `webPush`: the `applicationServerKey`.
    #[serde(skip_serializing_if = "Option::is_none")]
    public_key: Option<String>,
    /// For a new `webhook`: shown this once.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    created_at: Timestamp,
    /// The settings that are not secret, which only the channel's admins see.
    #[serde(flatten)]
    #[schema(ignore)]
    settings: Map<String, Value>,
}

impl Channel {
    fn of(dispatcher: &Dispatcher, member: Member, stored: StoredChannel) -> Self {
        let settings = Settings::decrypt(&dispatcher.runtime.keys, &stored).ok();
        let managed = settings.as_ref().filter(|_| stored.is_managed_by(member));
        Self {
            public_key: settings.as_ref().and_then(Settings::public_key),
            settings: managed.map(Settings::without_secrets).unwrap_or_default(),
            id: stored.id,
            name: stored.name,
            kind: stored.kind,
            medium: stored.medium,
            shared: stored.workspace_id.is_none(),
            enabled: stored.enabled,
            secret: None,
            created_at: stored.created_at,
        }
    }
}

#[derive(Deserialize, ToSchema)]
pub struct ChannelDraft {
    name: Name,
    kind: Kind,
    /// Only the instance administrator may share a channel. It then carries invitations, password resets
    /// and phone codes, and every workspace may use it for mail, SMS and push.
    shared: Option<bool>,
    /// By default true. A disabled channel's deliveries are held.
    enabled: Option<bool>,
    #[serde(flatten)]
    #[schema(value_type = Settings)]
    settings: Map<String, Value>,
}

impl ChannelDraft {
    async fn save(
        mut self,
        dispatcher: &Dispatcher,
        member: Member,
        before: Option<StoredChannel>,
    ) -> Reply<(StoredChannel, Settings)> {
        let runtime = &dispatcher.runtime;
        self.settings
            .retain(|name, _| !["id", "medium", "publicKey", "createdAt"].contains(&name.as_str()));
        let was_shared = before.as_ref().map(|before| before.workspace_id.is_none());
        let is_shared = self.shared.or(was_shared).unwrap_or(false);
        if is_shared && !member.instance_admin {
            return Err(Problem::forbidden("only the instance administrator shares a channel"));
        }
        if let Some(before) = &before
            && (before.kind != self.kind || was_shared != Some(is_shared))
        {
            let cause = "`kind` and `shared` cannot change; make a new channel";
            return Err(Problem::invalid("kind", cause));
        }
        let old_settings =
            before.as_ref().and_then(|before| Settings::decrypt(&runtime.keys, before).ok());
        let settings = Settings::from_draft(self.kind, self.settings, old_settings.as_ref())?;
        if before.as_ref().is_some_and(|before| before.medium != settings.medium()) {
            return Err(Problem::invalid("reaches", "cannot change; make a new channel"));
        }
        let id = before.as_ref().map_or_else(|| runtime.clock.new_id(), |before| before.id);
        let stored = StoredChannel {
            id,
            workspace_id: (!is_shared).then_some(member.workspace),
            name: self.name.0,
            kind: self.kind,
            medium: settings.medium(),
            enabled: self.enabled.unwrap_or(true),
            settings: runtime.keys.encrypt(id.0, serde_json::to_vec(&settings)?)?,
            created_at: before.map_or(dispatcher.now(), |before| before.created_at),
        };
        store::save(&runtime.database, &stored).await?;
        Ok((stored, settings))
    }
}

pub async fn find(dispatcher: &Dispatcher, member: Member, id: ChannelId) -> Reply<StoredChannel> {
    let channel = store::by_id(dispatcher.pool(), id).await?;
    let visible = channel.filter(|channel| channel.is_visible_to(member));
    visible.ok_or_else(|| Problem::not_found("channel"))
}

async fn find_to_manage(
    dispatcher: &Dispatcher,
    member: Member,
    id: ChannelId,
) -> Reply<StoredChannel> {
    let channel =
        Some(find(dispatcher, member, id).await?).filter(|channel| channel.is_managed_by(member));
    channel.ok_or_else(|| Problem::forbidden("a shared channel is the instance administrator's"))
}

/// Create a channel
///
/// Its secrets are stored encrypted, and are never returned.
#[utoipa::path(post, path = "/api/v1/channels", tag = "Notifications", request_body = ChannelDraft,
    responses((status = 201, description = "The channel", body = Channel)))]
pub async fn create_channel(
    Admin(member): Admin,
    dispatcher: AppState,
    Body(draft): Body<ChannelDraft>,
) -> Reply<Response> {
    if store::list(dispatcher.pool(), member.workspace).await?.len() >= MAX_CHANNELS {
        return Err(Problem::conflict(format!("a workspace has at most {MAX_CHANNELS} channels")));
    }
    let (stored, settings) = draft.save(&dispatcher, member, None).await?;
    let secret = settings.signing_secret();
    Ok(created(Channel { secret, ..Channel::of(&dispatcher, member, stored) }))
}

/// List channels
///
/// The workspace's own, and the shared ones that it may use.
#[utoipa::path(get, path = "/api/v1/channels", tag = "Notifications", params(Paging),
    responses((status = 200, description = "Oldest first", body = Page<Channel>)))]
pub async fn list_channels(
    Viewer(member): Viewer,
    dispatcher: AppState,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Channel>>> {
    let after = paging.after_id()?;
    let mut stored = store::list(dispatcher.pool(), member.workspace).await?;
    stored.retain(|channel| channel.id.0 > after && channel.is_visible_to(member));
    let channels = stored.into_iter().map(|channel| Channel::of(&dispatcher, member, channel));
    paging.page(channels.collect(), |channel| channel.id)
}

/// Read a channel
#[utoipa::path(get, path = "/api/v1/channels/{id}", tag = "Notifications", responses((status = 200, description = "The channel", body = Channel)))]
pub async fn get_channel(
    Viewer(member): Viewer,
    dispatcher: AppState,
    Path(id): Path<ChannelId>,
) -> Reply<Json<Channel>> {
    Ok(Json(Channel::of(&dispatcher, member, find(&dispatcher, member, id).await?)))
}

/// Replace a channel
///
/// A secret that is left out is kept, unless it would go to a new destination.
#[utoipa::path(put, path = "/api/v1/channels/{id}", tag = "Notifications", request_body = ChannelDraft,
    extensions(("x-etag-ignores" = json!(["secret"]))),
    responses((status = 200, description = "The channel", body = Channel)))]
pub async fn replace_channel(
    Admin(member): Admin,
    dispatcher: AppState,
    Path(id): Path<ChannelId>,
    Body(draft): Body<ChannelDraft>,
) -> Reply<Json<Channel>> {
    let before = find_to_manage(&dispatcher, member, id).await?;
    let (stored, _) = draft.save(&dispatcher, member, Some(before)).await?;
    Ok(Json(Channel::of(&dispatcher, member, stored)))
}

/// Delete a channel
///
/// Its actions are deleted too, and its unsent deliveries become `failed`.
#[utoipa::path(delete, path = "/api/v1/channels/{id}", tag = "Notifications", responses((status = 204, description = "Deleted")))]
pub async fn delete_channel(
    Admin(member): Admin,
    dispatcher: AppState,
    Path(id): Path<ChannelId>,
) -> Reply<StatusCode> {
    find_to_manage(&dispatcher, member, id).await?;
    store::delete(dispatcher.pool(), id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestSend {
    /// Whom to send the test to, if the channel reaches people; by default the caller.
    to: Option<Audience>,
}

/// Send a test through a channel
///
/// The test is an ordinary delivery. Read its outcome in the delivery log.
#[utoipa::path(post, path = "/api/v1/channels/{id}/test", tag = "Notifications", request_body = Option<TestSend>,
    responses((status = 202, description = "The delivery; of several, the first", body = Delivery)))]
pub async fn test_channel(
    Admin(member): Admin,
    dispatcher: AppState,
    RequestActor(actor): RequestActor,
    Path(id): Path<ChannelId>,
    test: Option<Body<TestSend>>,
) -> Reply<(StatusCode, Json<Delivery>)> {
    let channel = find(&dispatcher, member, id).await?;
    let clock = &dispatcher.runtime.clock;
    let default = channel.medium.reaches_people().then_some(Audience::Actor);
    let to = test.and_then(|test| test.0.to).or(default);
    if to == Some(Audience::Followers) || (to == Some(Audience::Actor) && member.user.is_none()) {
        let cause = r#"say whom it is for, such as {"address": "…"} or {"user": "ID"}"#;
        return Err(Problem::invalid("to", cause));
    }
    dispatcher.check_audience(to.as_ref(), channel.medium, Some(member.workspace)).await?;
    let fact = Fact::ChannelTested(ChannelFacts { channel_id: id, channel_name: channel.name });
    let event = Event::new(clock.new_id(), clock.now(), Some(member.workspace), actor, fact);
    let reaction = reaction_to(&event);
    let recipients = dispatcher.recipients(to.as_ref(), &event, &reaction).await?;
    let draft = dispatcher.draft(&event, &reaction, Some(id), None);
    let deliveries = dispatcher.copy_for_recipients(&draft, channel.medium, recipients).await?;
    let first = dispatcher.record_event(&event, None, deliveries).await?.first().copied();
    let first = first.ok_or_else(|| Problem::invalid("to", "is nobody"))?;
    Ok((StatusCode::ACCEPTED, Json(super::deliveries::find(&dispatcher, member, first).await?)))
}
