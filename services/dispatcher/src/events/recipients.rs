//! Resolves an audience, such as `admins`, to its recipients.

use anyhow::Context;
use contracts::{Event, WorkspaceId};
use errors::{Problem, Reply};

use crate::channel::mailbox;
use crate::events::reactions::Reaction;
use crate::model::{Audience, Medium, Recipient};
use crate::{Dispatcher, store};

impl Dispatcher {
    /// Lists an audience's recipients. `None` stands for the channel's own destination.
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
                store::follows::followers(self.pool(), reaction.followed_id).await?
            }
            Some(Audience::Admins) => {
                let workspace = event.owner_id.context("a user's event has no admins")?;
                let admins = self.accounts.admins(workspace).await?;
                if admins.is_empty() {
                    return Ok(nobody("the workspace has no admin with an account"));
                }
                admins
            }
        };
        let others = users.into_iter().filter(|user| Some(*user) != reaction.excluded_user);
        Ok(others.map(Recipient::User).collect())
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
            Some(Audience::User(user)) => {
                let contact = self.accounts.contact(*user).await?;
                let member =
                    contact.filter(|user| workspace.is_none_or(|id| user.workspaces.contains(&id)));
                return member.map(drop).ok_or_else(|| Problem::not_found("member").at("to"));
            }
            Some(_) => return Ok(()),
        };
        Err(Problem::invalid("to", cause))
    }
}
