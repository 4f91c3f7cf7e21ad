//! The routes that send feedback and crash reports to the operator's support address.

use axum::response::Response;
use contracts::{Actor, Caller, Fact, OneTimeMessageFacts};
use errors::{Problem, Reply};
use platform::http::{Body, MemberOrUser, RequestActor, accepted, check_text};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::one_time_message::{Purpose, StoredMessage};
use crate::store::one_time_messages;
use crate::{Accounts, AppState};

const MAX_CHARS: usize = 50_000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SupportMessage {
    /// Up to 50,000 characters.
    text: String,
}

async fn send(
    accounts: &Accounts,
    caller: Caller,
    actor: Actor,
    text: String,
    fact: fn(OneTimeMessageFacts) -> Fact,
) -> Reply<Response> {
    check_text(&text, MAX_CHARS).map_err(|cause| Problem::invalid("text", cause))?;
    if text.trim().is_empty() {
        return Err(Problem::invalid("text", "is empty"));
    }
    let (key, author) = match (caller.user(), caller) {
        (Some(id), _) => {
            let user = crate::user::find(accounts, id).await?;
            (id.0, format!("{} <{}>", user.name, user.email))
        }
        (None, Caller::Member(member)) => {
            (member.workspace.0, format!("a token of the workspace {}", member.workspace))
        }
        _ => return Err(Problem::forbidden("this needs an API token or a signed-in user")),
    };
    accounts.throttle("messages to support", &format!("support {key}"), 10, 3600).await?;
    let message = StoredMessage {
        text: Some(format!("From {author}:\n\n{text}")),
        ..StoredMessage::new(&accounts.runtime, Purpose::Support, caller.user(), None)
    };
    let mut transaction = accounts.pool().begin().await?;
    one_time_messages::insert(&mut transaction, &message).await?;
    let fact = fact(OneTimeMessageFacts { letter_id: message.id });
    accounts.outbox.announce(&mut transaction, None, &actor, fact).await?;
    transaction.commit().await?;
    Ok(accepted())
}

/// Send feedback to the operator's support address
#[utoipa::path(post, path = "/api/v1/feedback", tag = "My account", request_body = SupportMessage,
    responses((status = 202, description = "On its way", body = Object)))]
pub async fn send_feedback(
    MemberOrUser(caller): MemberOrUser,
    accounts: AppState,
    RequestActor(actor): RequestActor,
    Body(message): Body<SupportMessage>,
) -> Reply<Response> {
    send(&accounts, caller, actor, message.text, Fact::FeedbackSent).await
}

/// Report a client's crash to the operator's support address
#[utoipa::path(post, path = "/api/v1/crash-reports", tag = "My account", request_body = SupportMessage,
    responses((status = 202, description = "On its way", body = Object)))]
pub async fn report_crash(
    MemberOrUser(caller): MemberOrUser,
    accounts: AppState,
    RequestActor(actor): RequestActor,
    Body(message): Body<SupportMessage>,
) -> Reply<Response> {
    send(&accounts, caller, actor, message.text, Fact::CrashReported).await
}
