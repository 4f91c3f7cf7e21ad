//! A stored channel, and its settings of any kind, with the rules that keep its secrets.

use std::time::Duration;

use contracts::{ChannelId, Member, Timestamp, WorkspaceId};
use errors::{Problem, Reply};
use outbound::{Failure, Outbound};
use platform::http::parse_json;
use platform::secrets::Keys;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{
    Medium, Outgoing, Provider, chat, fcm, http, influxdb, mailgun, moengage, smtp, teams,
    telegram, twilio, web_push, webhook,
};

pub struct StoredChannel {
    pub id: ChannelId,
    /// `None` if it is shared.
    pub workspace_id: Option<WorkspaceId>,
    pub name: String,
    pub kind: Kind,
    pub medium: Medium,
    pub enabled: bool,
    /// The [`Settings`] as encrypted JSON.
    pub settings: Vec<u8>,
    pub created_at: Timestamp,
}

impl StoredChannel {
    pub fn is_visible_to(&self, member: Member) -> bool {
        self.workspace_id.map_or(member.instance_admin || self.medium.is_shareable(), |own| {
            own == member.workspace
        })
    }

    pub fn is_managed_by(&self, member: Member) -> bool {
        member.role == contracts::Role::Admin
            && self.workspace_id.map_or(member.instance_admin, |own| own == member.workspace)
    }
}

macro_rules! kinds {
    ($($kind:ident($settings:ty),)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
        #[serde(rename_all = "camelCase")]
        #[sqlx(type_name = "text", rename_all = "camelCase")]
        #[schema(as = ChannelKind)]
        pub enum Kind { $($kind),* }

        /// The further fields of a channel, by its `kind`.
        #[derive(Serialize, ToSchema)]
        #[serde(untagged)]
        #[schema(as = ChannelSettings)]
        pub enum Settings { $($kind($settings)),* }

        impl Kind {
            /// The names of the secret settings, and whether they are sent to the destination.
            fn secrets(self) -> (&'static [&'static str], bool) {
                match self { $(Self::$kind => (<$settings>::SECRETS, <$settings>::SENDS_ITS_SECRETS)),* }
            }
        }

        impl Settings {
            fn parse(kind: Kind, json: &[u8]) -> Reply<Self> {
                Ok(match kind { $(Kind::$kind => Self::$kind(parse_json(json)?)),* })
            }

            fn kind(&self) -> Kind {
                match self { $(Self::$kind(_) => Kind::$kind),* }
            }

            fn check(&self) -> Reply<()> {
                match self { $(Self::$kind(settings) => settings.check()),* }
            }

            pub fn deadline(&self) -> Duration {
                match self { $(Self::$kind(_) => <$settings>::DEADLINE),* }
            }

            pub fn medium(&self) -> Medium {
                match self { $(Self::$kind(settings) => settings.medium()),* }
            }

            pub async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
                match self { $(Self::$kind(settings) => settings.send(outbound, message).await),* }
            }
        }
    };
}

kinds! {
    Smtp(smtp::Smtp),
    Mailgun(mailgun::Mailgun),
    Twilio(twilio::Twilio),
    Fcm(fcm::Fcm),
    WebPush(web_push::WebPush),
    Moengage(moengage::MoEngage),
    Slack(chat::Slack),
    Mattermost(chat::Mattermost),
    Teams(teams::Teams),
    Telegram(telegram::Telegram),
    Webhook(webhook::Webhook),
    Influxdb(influxdb::InfluxDb),
    Http(http::HttpGateway),
}

/// The settings that say where the secrets go. `body` is one, since it could put a secret into a message.
const DESTINATION_FIELDS: [&str; 6] = ["url", "baseUrl", "host", "port", "security", "body"];

fn secret_parts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => {
            let last_word = text.rsplit([' ', '/']).next().unwrap_or(text);
            vec![text.clone(), last_word.to_owned()]
        }
        Value::Object(fields) => fields.values().flat_map(secret_parts).collect(),
        _ => Vec::new(),
    }
}

impl Settings {
    /// Parses and checks settings. A secret that is left out is kept from `before`, unless the
    /// destination has changed: that would be a way to read it.
    pub fn from_draft(
        kind: Kind,
        mut fields: Map<String, Value>,
        before: Option<&Self>,
    ) -> Reply<Self> {
        let (secrets, are_sent) = kind.secrets();
        let old = before.map(Self::fields).unwrap_or_default();
        if let Some(Self::Http(gateway)) = before
            && fields.get("url") == Some(&json!(gateway.shown_url()))
        {
            fields.insert("url".into(), old["url"].clone());
        }
        let mut kept = None;
        for name in secrets.iter().copied() {
            let has_value = |value: &&Value| !value.is_null() && **value != json!({});
            if !fields.contains_key(name)
                && let Some(secret) = old.get(name).filter(has_value)
            {
                fields.insert(name.to_owned(), secret.clone());
                kept = Some(name);
            }
        }
        let settings = Self::parse(kind, &serde_json::to_vec(&fields)?)?;
        let new = settings.fields();
        let has_moved = DESTINATION_FIELDS.iter().any(|name| old.get(*name) != new.get(*name));
        if let Some(name) = kept.filter(|_| are_sent && has_moved) {
            let cause = "give it again, since the destination has changed";
            return Err(Problem::invalid(name, cause));
        }
        settings.check().map(|()| settings)
    }

    pub fn decrypt(keys: &Keys, channel: &StoredChannel) -> anyhow::Result<Self> {
        let json = keys.decrypt(channel.id.0, &channel.settings)?;
        Self::parse(channel.kind, &json).map_err(|problem| anyhow::anyhow!(problem.detail))
    }

    fn fields(&self) -> Map<String, Value> {
        json!(self).as_object().cloned().unwrap_or_default()
    }

    pub fn without_secrets(&self) -> Map<String, Value> {
        let mut fields = self.fields();
        fields.retain(|name, _| !self.kind().secrets().0.contains(&name.as_str()));
        if let Self::Http(gateway) = self {
            fields.insert("url".into(), gateway.shown_url().into());
        }
        fields
    }

    /// The secrets to hide in errors: each whole, and its last word, as in `Bearer TOKEN` or a URL.
    pub fn secrets(&self) -> Vec<String> {
        let fields = self.fields();
        let secrets = self.kind().secrets().0.iter().filter_map(|name| fields.get(*name));
        let in_url =
            if let Self::Http(gateway) = self { gateway.hidden_values() } else { Vec::new() };
        secrets.flat_map(secret_parts).chain(in_url).filter(|secret| secret.len() >= 6).collect()
    }

    /// The key with which a browser subscribes to a Web Push channel.
    pub fn public_key(&self) -> Option<String> {
        if let Self::WebPush(push) = self { push.public_key().ok() } else { None }
    }

    /// The secret with which a webhook's receiver verifies signatures.
    pub fn signing_secret(&self) -> Option<String> {
        if let Self::Webhook(webhook) = self { Some(webhook.secret.clone()) } else { None }
    }
}
