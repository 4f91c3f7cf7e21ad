//! One attempt at a delivery: find the address, count it against the limits, and send it.

use std::time::Duration;

use anyhow::Context;
use clients::workspaces::is_closed;
use contracts::{
    AlertId, Contact, Event, Fact, Member, OneTimeMessage, OneTimeMessageId, SubjectKind, UserId,
};
use errors::is_outage;
use notation::Zone;
use outbound::Failure;
use platform::{retry_through_outage, trace};
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use super::outcome::Outcome;
use super::retry;
use crate::channel::{Outgoing, Settings, encodings};
use crate::model::{Medium, Priority, Recipient, Status};
use crate::store::queue::Claimed;
use crate::text::{on_one_line, shortened};
use crate::{Dispatcher, store};

/// How long a provider's call may go on once the process stops, which is within its grace period.
const DEADLINE_AT_SHUTDOWN: Duration = Duration::from_secs(9);
const MAX_ERROR_BYTES: usize = 600;

fn not_sent(status: Status, cause: &str) -> Outcome {
    Outcome::NotSent(status, cause.to_owned())
}

pub async fn run(dispatcher: &Dispatcher, claimed: &Claimed<'_>) -> anyhow::Result<()> {
    let began = dispatcher.now();
    let name = claimed.event.fact.definition().name;
    let span = trace::follow(format_args!("deliver {name}"), &claimed.payload.traceparent);
    let outcome = match dispatcher.try_to_send(claimed).instrument(span).await {
        Ok(outcome) => outcome,
        // Nothing was sent. The lease runs out by itself, which lets the channel's other deliveries pass.
        Err(error) if is_outage(&error) => {
            tracing::debug!(error = format!("{error:#}"), "an outage delays a delivery");
            claimed.lease.skip_release();
            return Ok(());
        }
        Err(error) if errors::is_time_out(&error) => {
            Outcome::Attempted(Medium::Machine, Err(Failure::transient(error.to_string())))
        }
        Err(error) => {
            let cause = format!("{error:#}");
            tracing::error!(delivery = %claimed.id, cause, "cannot send a delivery");
            Outcome::NotSent(Status::Failed, cause)
        }
    };
    let record = || dispatcher.record_outcome(claimed, &outcome, began);
    if let Err(error) = retry_through_outage(record).await {
        tracing::error!(delivery = %claimed.id, error = format!("{error:#}"), "cannot record an outcome");
        // A quick retry would send it again and again.
        claimed.lease.skip_release();
    }
    Ok(())
}

impl Dispatcher {
    async fn try_to_send(&self, claimed: &Claimed<'_>) -> anyhow::Result<Outcome> {
        let Claimed { event, payload, .. } = claimed;
        let channel = store::channels::by_id(self.pool(), claimed.channel).await?;
        let channel = channel.context("the channel was deleted")?;
        let medium = channel.medium;
        if claimed.status == Status::Waiting
            && retry::is_too_old(medium, claimed.created_at, self.now())
        {
            return Ok(not_sent(Status::Failed, "it has waited too long"));
        }
        if let Some(workspace) = event.owner_id
            && is_closed(&self.workspaces, workspace)?
        {
            return Ok(not_sent(Status::Held, "the workspace is suspended or deleted"));
        }
        if !channel.enabled {
            return Ok(not_sent(Status::Held, "the channel is disabled"));
        }
        let provider = Settings::decrypt(&self.runtime.keys, &channel)
            .context("cannot read the channel's settings")?;
        let settings = store::settings::get(self.pool()).await?;

        let mut message = Outgoing {
            id: claimed.id,
            event,
            notice: payload.notice.clone(),
            is_urgent: matches!(claimed.priority, Priority::High | Priority::Urgent),
            address: String::new(),
            device: None,
            attachment: None,
            private: Vec::new(),
        };
        if claimed.replayed {
            self.mark_if_resolved(&mut message).await?;
        }
        let one_time_message = match payload.recipient {
            Recipient::OneTimeMessage(id) => Some(id),
            _ => payload.one_time_message,
        };
        if let Some(id) = one_time_message
            && !self.add_one_time_message(id, &mut message).await?
        {
            return Ok(not_sent(Status::Skipped, "it was used or withdrawn, or has expired"));
        }
        if let Some(report) = event.fact.document().filter(|_| medium == Medium::Mail) {
            message.attachment = self.sender.attachment(report.report_id).await?;
            if message.attachment.is_none() {
                return Ok(not_sent(Status::Skipped, "the report was withdrawn or superseded"));
            }
        }
        match &payload.recipient {
            Recipient::Channel | Recipient::OneTimeMessage(_) => {}
            Recipient::Nobody(cause) => return Ok(not_sent(Status::Skipped, cause)),
            Recipient::Address(address) => message.address = address.clone(),
            Recipient::Support => {
                let Some(address) = &settings.support_address else {
                    return Ok(not_sent(Status::Held, "the operator has set no support address"));
                };
                message.address = address.clone();
            }
            Recipient::User(user) => {
                message.address = user.to_string();
                let contact = self.accounts.contact(*user).await?;
                if let Some(contact) = &contact
                    && !self.may_know(*user, contact, event).await?
                {
                    return Ok(not_sent(
                        Status::Skipped,
                        "it is outside the user's sites, or states costs that they may not see",
                    ));
                }
                if let Err(cause) = fill_in_address(contact, claimed, medium, &mut message) {
                    return Ok(not_sent(Status::Skipped, cause));
                }
            }
        }
        let destination = match (payload.device, medium) {
            (Some(device), _) => device.to_string(),
            (_, Medium::Chat) => channel.id.to_string(),
            _ => message.address.clone(),
        };
        let limit = self.count_against_limits(claimed, medium, &destination, &settings).await?;
        if let Some(limit) = limit {
            return Ok(Outcome::NotSent(Status::Held, limit));
        }

        // The lookups above may have outlasted the lease. The job queue renews it during the call.
        if !claimed.lease.renew(self.pool()).await? {
            return Ok(Outcome::TakenOver);
        }
        let deadline = provider.deadline();
        let stopped = async {
            self.runtime.stopping.cancelled().await;
            sleep(DEADLINE_AT_SHUTDOWN).await;
        };
        let sent = tokio::select! {
            sent = timeout(deadline, provider.send(&self.outbound, &message)) => {
                sent.unwrap_or_else(|_| Err(Failure::transient(format!("no answer within {} s", deadline.as_secs()))))
            }
            () = stopped => Err(Failure::transient("no answer before the process stopped")),
        };
        // A provider may quote the request in its answer.
        let sent = sent.map_err(|mut failure| {
            for private in provider.secrets().iter().chain(&message.private) {
                for encoded in encodings(private) {
                    failure.cause = failure.cause.replace(&encoded, "…");
                }
            }
            Failure { cause: shortened(&on_one_line(&failure.cause), MAX_ERROR_BYTES), ..failure }
        });
        Ok(Outcome::Attempted(medium, sent))
    }

    /// A member who is limited to some sites is told only of what is in them.
    async fn may_know(
        &self,
        user: UserId,
        contact: &Contact,
        event: &Event,
    ) -> anyhow::Result<bool> {
        let Some(&(workspace, limit)) =
            contact.limits.iter().find(|(id, _)| Some(*id) == event.owner_id)
        else {
            return Ok(true);
        };
        let reader = Member::reader_of(workspace);
        let subject = match &event.fact {
            Fact::DatasetPublished(dataset) => Some(dataset.dataset_id.0),
            Fact::CommentAdded(comment) if comment.subject_kind == SubjectKind::Dataset => {
                Some(comment.subject_id)
            }
            Fact::CommentAdded(comment) => self
                .alerts
                .alert(reader, AlertId(comment.subject_id))
                .await?
                .map(|alert| alert.group_id.0),
            fact => match fact.report() {
                Some(_) if matches!(fact, Fact::StatementIssued(_)) && !limit.sees_costs => None,
                Some(report) => report.group_id.map(|id| id.0).or(report.site_id.map(|id| id.0)),
                None => fact.alert().map(|alert| alert.group_id.0),
            },
        };
        let reach =
            self.ingest.reach(Member { user: Some(user), limit: Some(limit), ..reader }).await?;
        Ok(subject.zip(reach).is_some_and(|(id, reach)| reach.has(id)))
    }

    /// Says in a message about an open alert that the alert has ended since, if it has.
    async fn mark_if_resolved(&self, message: &mut Outgoing<'_>) -> anyhow::Result<()> {
        use Fact::{AlertAcknowledged, AlertEscalated, AlertRaised, AlertReminded};
        let (
            AlertRaised(alert)
            | AlertReminded(alert)
            | AlertEscalated(alert)
            | AlertAcknowledged(alert),
            Some(workspace),
        ) = (&message.event.fact, message.event.owner_id)
        else {
            return Ok(());
        };
        let current = self.alerts.alert(Member::reader_of(workspace), alert.alert_id).await?;
        if let Some(at) = current.and_then(|alert| alert.resolved_at) {
            let zone = Zone::named(alert.time_zone.as_deref());
            let notice = &mut message.notice;
            notice.subject.insert_str(0, "[since resolved] ");
            let ended = format!("This alert was resolved at {} {}.", zone.time(at), zone.name());
            notice.text = format!("{ended} Its earlier message was: {}", notice.text);
        }
        Ok(())
    }

    /// Adds a one-time message's address, link and code. Returns false if it is no longer to be sent.
    async fn add_one_time_message(
        &self,
        id: OneTimeMessageId,
        message: &mut Outgoing<'_>,
    ) -> anyhow::Result<bool> {
        let one_time_message = self.accounts.one_time_message(id).await?;
        let Some(OneTimeMessage { address, link_path, appendix }) = one_time_message else {
            return Ok(false);
        };
        message.private.extend(address.clone());
        message.address = address.unwrap_or_default();
        if let Some(path) = link_path {
            message.private.extend(path.rsplit('=').next().map(str::to_owned));
            message.notice.link = Some(self.public_url.at(&path));
        }
        if let Some(appendix) = appendix {
            message.notice.text = format!("{}\n{appendix}", message.notice.text);
            message.private.push(appendix);
        }
        Ok(true)
    }
}

fn fill_in_address(
    contact: Option<Contact>,
    claimed: &Claimed<'_>,
    medium: Medium,
    message: &mut Outgoing,
) -> Result<(), &'static str> {
    let contact = contact.ok_or("the user no longer exists")?;
    if contact.blocked {
        return Err("the user is blocked");
    }
    if claimed.event.owner_id.is_some_and(|workspace| !contact.workspaces.contains(&workspace)) {
        return Err("the user has left the workspace");
    }
    match medium {
        Medium::Mail => message.address = contact.email,
        Medium::Phone => {
            message.address = contact.phone.ok_or("the user has no confirmed phone number")?
        }
        Medium::Push => {
            let mut devices = contact.push_devices.into_iter();
            let device = devices.find(|device| Some(device.id) == claimed.payload.device);
            message.device = Some(device.ok_or("the user has no such push device")?.target);
        }
        Medium::Profile | Medium::Chat | Medium::Machine => return Ok(()),
    }
    message.private.push(message.address.clone());
    Ok(())
}
