//! The kinds of channel, each a file with its settings and its provider's protocol.

mod chat;
mod fcm;
mod http;
pub mod influxdb;
mod jwt;
mod mail;
mod mailgun;
mod moengage;
mod settings;
mod smtp;
mod teams;
mod telegram;
mod twilio;
mod web_push;
pub mod webhook;

use std::time::Duration;

use contracts::{Attachment, DeliveryId, Event, PushTarget};
use errors::Reply;
use outbound::{Failure, Outbound};
use serde_json::{Value, json};

pub use self::http::encodings;
pub use self::mail::mailbox;
pub use self::settings::{Kind, Settings, StoredChannel};
use crate::model::Medium;
use crate::text::{Notice, notice};

/// A message that is ready for a channel to send.
pub struct Outgoing<'a> {
    pub id: DeliveryId,
    pub event: &'a Event,
    pub notice: Notice,
    pub is_urgent: bool,
    /// An email address, a phone number or a user's id, depending on the medium.
    pub address: String,
    pub device: Option<PushTarget>,
    pub attachment: Option<Attachment>,
    /// The parts of the message that must not reach the delivery log.
    pub private: Vec<String>,
}

impl Outgoing<'_> {
    /// The event with its subject and text, for a receiver that is a program.
    fn as_json(&self) -> Value {
        let mut json = notice::context(self.event, self.notice.link.as_deref());
        json["subject"] = json!(self.notice.subject);
        json["text"] = json!(self.notice.text);
        json
    }
}

/// The settings of one kind of channel, which know how to send through it.
trait Provider {
    /// The settings that are never returned.
    const SECRETS: &[&str];
    /// Whether requests carry the secrets. If so, a change of destination needs them entered again.
    const SENDS_ITS_SECRETS: bool = true;
    const MEDIUM: Medium;
    /// The time for one attempt. Standard Webhooks advises 15 to 30 s.
    const DEADLINE: Duration = Duration::from_secs(15);

    fn medium(&self) -> Medium {
        Self::MEDIUM
    }

    fn check(&self) -> Reply<()> {
        Ok(())
    }

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure>;
}
