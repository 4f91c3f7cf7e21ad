//! The kinds of channel. Each is a file with its settings and its provider's protocol.

mod chat;
mod fcm;
mod http;
mod influxdb;
mod jwt;
mod mail;
mod mailgun;
mod moengage;
mod settings;
mod smtp;
mod telegram;
mod twilio;
mod web_push;
mod webhook;

use contracts::{Attachment, DeliveryId, Event, PushTarget};
use errors::Reply;
use outbound::{Failure, Outbound};
use serde_json::{Value, json};

pub use self::http::encodings;
pub use self::mail::mailbox;
pub use self::settings::{Kind, Settings, StoredChannel};
use crate::model::Medium;
use crate::text::{Notice, notice};

/// What a channel is given to send.
pub struct Outgoing<'a> {
    pub id: DeliveryId,
    pub event: &'a Event,
    pub notice: Notice,
    pub is_urgent: bool,
    /// An email address, a phone number or a user's id, as the medium has it.
    pub address: String,
    pub device: Option<PushTarget>,
    pub attachment: Option<Attachment>,
    /// What of it must not reach the log.
    pub private: Vec<String>,
}

impl Outgoing<'_> {
    /// The event and its words, for a program.
    fn as_json(&self) -> Value {
        let mut json = notice::context(self.event, self.notice.link.as_deref());
        json["subject"] = json!(self.notice.subject);
        json["text"] = json!(self.notice.text);
        json
    }
}

trait Provider {
    /// The settings that are never returned.
    const SECRETS: &[&str];
    /// False where the secrets only sign, and so may be kept for a new destination.
    const SENDS_ITS_SECRETS: bool = true;
    const MEDIUM: Medium;

    fn medium(&self) -> Medium {
        Self::MEDIUM
    }

    fn check(&self) -> Reply<()> {
        Ok(())
    }

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure>;
}
