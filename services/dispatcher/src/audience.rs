//! From whom an action addresses to the recipients of its deliveries.

use anyhow::Context;
use contracts::{Event, OneTimeMessageId, UserId, WorkspaceId};
use errors::{Problem, Reply};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::channel::{Medium, mailbox};
use crate::registry::Reaction;
use crate::{Dispatcher, store};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Audience {
    /// The user who caused the event.
    Actor,
    Admins,
    /// Of the alert's group, or of the dataset.
    Followers,
    /// The operator's support address.
    Support,
    User(UserId),
    /// An email address.
    Address(String),
}

/// Users' addresses are looked up for each attempt, so none is stored and none is stale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Recipient {
    /// Where the channel itself leads.
    Channel,
    User(UserId),
    Address(String),
    Support,
    /// Whom the letter is for.
    #[serde(rename = "letter")]
    OneTimeMessage(OneTimeMessageId),
    /// With the cause, which the log shows.
    Nobody(String),
}

impl Recipient {
    /// What the log shows, and is searched by.
    pub fn label(&self) -> Option<String> {
        match self {
            Self::User(id) => Some(id.to_string()),
            Self::OneTimeMessage(id) => Some(id.to_string()),
            Self::Address(address) => Some(address.to_lowercase()),
            Self::Support => Some("support".to_owned()),
            Self::Channel | Self::Nobody(_) => None,
        }
    }
}

impl Dispatcher {
    /// `None` is where the channel itself leads.
    pub async fn recipients(
        &self,
        to: Option<&Audience>,
        event: &Event,
        reaction: &Reaction,
    ) -> anyhow::Result<Vec<Recipient>> {
        let nobody = |cause: &str| vec![Recipient::Nobody(cause.to_owned())];
        let users = match to {
            None => return Ok(vec![Recipient::Channel]),
            Some(Audience::Support) => return Ok(vec![Recipient::Support]),
            Some(Audience::Address(address)) => {
                return Ok(vec![Recipient::Address(address.clone())]);
            }
            Some(Audience::Actor) => {
                let actor = event.actor().user_id.map(|user| vec![Recipient::User(user)]);
                return Ok(actor.unwrap_or_else(|| nobody("no user caused this event")));
            }
            Some(Audience::User(user)) => vec![*user],
            Some(Audience::Followers) => {
                store::follows::followers(&self.runtime.database, reaction.followed).await?
            }
            Some(Audience::Admins) => {
                let workspace = event.owner_id.context("a user's event has no admins")?;
                let admins = self.peers.accounts.admins(workspace).await?;
                if admins.is_empty() {
                    return Ok(nobody("the workspace has no admin with an account"));
                }
                admins
            }
        };
        Ok(users
            .into_iter()
            .filter(|user| Some(*user) != reaction.spares)
            .map(Recipient::User)
            .collect())
    }

    /// Refuses an audience that a channel of this medium cannot reach.
    pub async fn check_audience(
        &self,
        to: Option<&Audience>,
        medium: Medium,
        workspace: Option<WorkspaceId>,
    ) -> Reply<()> {
        let cause = match to {
            None => return Ok(()),
            Some(_) if !medium.reaches_people() => {
                "this channel has a destination of its own; leave it out"
            }
            Some(Audience::Address(_) | Audience::Support) if medium != Medium::Mail => {
                "only mail goes to an address; name a user, who confirms their own phone and devices"
            }
            Some(Audience::Address(address)) if mailbox(address).is_err() => {
                "is not an email address"
            }
            Some(Audience::Admins | Audience::Followers) if workspace.is_none() => {
                "this event belongs to no workspace"
            }
            Some(Audience::User(user)) => match self.peers.accounts.contact(*user).await? {
                Some(contact)
                    if workspace.is_none_or(|ours| contact.workspaces.contains(&ours)) =>
                {
                    return Ok(());
                }
                _ => return Err(Problem::not_found("member").at("to")),
            },
            Some(_) => return Ok(()),
        };
        Err(Problem::invalid("to", cause))
    }
}
