//! A delivery: one message to one recipient through one channel.

use contracts::{
    ActionId, ChannelId, DeliveryId, EventId, OneTimeMessageId, PushDeviceId, Timestamp, UserId,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Medium;
use crate::text::Notice;

/// A delivery's priority. Within a channel, the higher goes first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "camelCase")]
#[repr(i16)]
pub enum Priority {
    Low,
    Normal,
    High,
    Urgent,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "camelCase")]
#[sqlx(type_name = "text", rename_all = "camelCase")]
#[schema(as = DeliveryStatus)]
pub enum Status {
    /// Not tried yet, or between its quick retries.
    Pending,
    Delivered,
    /// It is tried again every 30 minutes.
    Waiting,
    /// It is sent again only by a replay.
    Failed,
    /// Kept back by a limit, or because it has no channel. It is sent only by a replay.
    Held,
    /// There was nobody to send it to.
    Skipped,
}

/// Whom a delivery goes to. A user's address is looked up for each attempt, so none is stored or stale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Recipient {
    /// The channel's own destination, such as a chat room or a webhook.
    Channel,
    User(UserId),
    Address(String),
    Support,
    /// The address that this one-time message names.
    #[serde(rename = "letter")]
    OneTimeMessage(OneTimeMessageId),
    /// There is no recipient, for this cause, which the log shows.
    Nobody(String),
}

impl Recipient {
    /// The recipient as the delivery log shows it and searches it.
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

/// A class of messages with its own mail cap and storm limit, so that a flood of one cannot silence another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Budget {
    #[default]
    Ordinary,
    Critical,
    /// Reminders, which must not use up what new alerts need.
    Reminder,
    /// Password resets and phones' codes.
    Reset,
}

/// What a delivery sends, and to whom.
/// It is stored as JSON in the column `parcel`: add fields with a default, and remove none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payload {
    pub notice: Notice,
    pub recipient: Recipient,
    pub device: Option<PushDeviceId>,
    #[serde(rename = "letter")]
    pub one_time_message: Option<OneTimeMessageId>,
    pub budget: Budget,
    pub action: Option<ActionId>,
    /// The medium of the default channel, for a delivery that has no action.
    pub medium: Option<Medium>,
    pub then: Option<ChainedEvent>,
    pub traceparent: Option<String>,
}

/// The event that an action's `then` emits once a delivery succeeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChainedEvent {
    pub event: String,
    pub delay_seconds: i32,
}

pub struct NewDelivery {
    pub channel: Option<ChannelId>,
    pub priority: Priority,
    pub payload: Payload,
}

impl NewDelivery {
    /// The status and cause of a delivery that is not even tried.
    pub fn reason_not_to_send(&self) -> Option<(Status, String)> {
        if let Recipient::Nobody(cause) = &self.payload.recipient {
            return Some((Status::Skipped, cause.clone()));
        }
        let kind = if self.payload.medium == Some(Medium::Phone) { "SMS" } else { "mail" };
        let advice = "the instance administrator can add a shared one, and replay this";
        let cause = || format!("there is no {kind} channel for it; {advice}");
        self.channel.is_none().then(|| (Status::Held, cause()))
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub at: Timestamp,
    /// The delivery's status after this attempt.
    pub outcome: Status,
    pub error: Option<String>,
    pub milliseconds: i64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// Providers that take an id get this one on every attempt.
    pub id: DeliveryId,
    /// The event's name.
    pub event: String,
    /// The event's id, which all of its deliveries share.
    pub event_id: EventId,
    /// The alert, dataset, comment, invitation or user that the event is about.
    pub subject_id: uuid::Uuid,
    /// Null for a notification that is sent without an action.
    pub action_id: Option<ActionId>,
    /// Null if no channel could carry it, or the channel was deleted.
    pub channel_id: Option<ChannelId>,
    /// A user's id, an address, an invitation's id or `support`.
    pub recipient: Option<String>,
    pub subject: String,
    pub text: String,
    pub priority: Priority,
    pub status: Status,
    pub attempts: i32,
    pub last_error: Option<String>,
    pub next_attempt_at: Option<Timestamp>,
    /// The outcome of each attempt, and each time that it was held or skipped.
    pub history: Vec<Attempt>,
    pub created_at: Timestamp,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_recipient_keeps_the_json_that_is_stored() {
        let id = uuid::Uuid::nil();
        let stored = json!(["channel", {"user": id}, {"address": "a"}, "support", {"letter": id}, {"nobody": "b"}]);
        let recipients: Vec<Recipient> = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(json!(recipients), stored);
    }
}
