//! Chat messages through a Telegram bot.

use outbound::{Answer, Endpoint, Failure, Outbound};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::chat::escape_mentions;
use super::{Medium, Outgoing, Provider};
use crate::text::shortened;

/// With the link, this stays within Telegram's 4,096 characters.
const MAX_TEXT_BYTES: usize = 3600;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Telegram {
    #[schema(write_only)]
    bot_token: String,
    chat_id: Chat,
    #[serde(default = "base_url")]
    base_url: Endpoint,
}

/// The chat's number, or a public channel's `@name`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "give the chat's number, or @name")]
#[schema(as = TelegramChat)]
enum Chat {
    Number(i64),
    Name(String),
}

fn base_url() -> Endpoint {
    Endpoint::fixed("https://api.telegram.org")
}

impl Telegram {
    /// Posts a message, which is plain text since it has no `parse_mode`.
    async fn post(&self, outbound: &Outbound, chat: Value, text: &str) -> Result<Answer, Failure> {
        let url = self.base_url.with_segments(&[&format!("bot{}", self.bot_token), "sendMessage"]);
        let body =
            json!({"chat_id": chat, "text": text, "link_preview_options": {"is_disabled": true}});
        outbound.exchange(outbound.post(&url).await?.json(&body)).await
    }
}

impl Provider for Telegram {
    const SECRETS: &[&str] = &["botToken"];
    const MEDIUM: Medium = Medium::Chat;

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let notice = &message.notice;
        let text =
            shortened(&escape_mentions(&notice.subject_and_text(MAX_TEXT_BYTES)), MAX_TEXT_BYTES);
        let text = notice.followed_by_link(&text);
        let mut answer = self.post(outbound, json!(self.chat_id), &text).await?;
        // A group gets a new id when it grows into a supergroup.
        if let Some(chat) = answer.json()["parameters"]["migrate_to_chat_id"].as_i64() {
            answer = self.post(outbound, json!(chat), &text).await?;
        }
        answer.retry_after_seconds =
            answer.json()["parameters"]["retry_after"].as_i64().max(answer.retry_after_seconds);
        answer.check_status()
    }
}
