//! Chat messages through the incoming webhooks of Slack and Mattermost, which differ in their markup.

use outbound::{Endpoint, Failure, Outbound};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Medium, Outgoing, Provider};
use crate::text::Notice;

/// Once escaped, this stays below the 16,383 characters at which Mattermost splits a post.
const MAX_TEXT_BYTES: usize = 3000;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Slack {
    /// The incoming webhook's URL. Whoever has it can post, so it is a secret.
    url: Endpoint,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Mattermost {
    /// The incoming webhook's URL. Whoever has it can post, so it is a secret.
    url: Endpoint,
}

/// Puts a zero-width space after each `@`, so that `@channel` notifies nobody.
pub fn escape_mentions(text: &str) -> String {
    text.replace('@', "@\u{200b}")
}

pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn escape_markdown(text: &str) -> String {
    let escape = |character| match character {
        // Mattermost shows a backslash before these. A zero-width space keeps them from making an
        // emoji, a link or a heading.
        ':' | '=' => [Some(character), Some('\u{200b}')],
        _ => ["\\`*_{}[]()#+-!|~.".contains(character).then_some('\\'), Some(character)],
    };
    text.chars().flat_map(escape).flatten().collect()
}

fn post_text(notice: &Notice) -> String {
    escape_mentions(&notice.subject_and_text(MAX_TEXT_BYTES))
}

impl Provider for Slack {
    const SECRETS: &[&str] = &["url"];
    const SENDS_ITS_SECRETS: bool = false;
    const MEDIUM: Medium = Medium::Chat;

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let notice = &message.notice;
        let text = escape_html(&notice.followed_by_link(&post_text(notice)));
        let body = json!({"text": text, "mrkdwn": false, "unfurl_links": false});
        outbound.exchange(outbound.post(&self.url).await?.json(&body)).await?.check_status()
    }
}

impl Provider for Mattermost {
    const SECRETS: &[&str] = &["url"];
    const SENDS_ITS_SECRETS: bool = false;
    const MEDIUM: Medium = Medium::Chat;

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let notice = &message.notice;
        // Mattermost also reads Slack's <!channel> and <url|text>.
        let text = escape_html(&escape_markdown(&post_text(notice)));
        let body = json!({"text": notice.followed_by_link(&text)});
        outbound.exchange(outbound.post(&self.url).await?.json(&body)).await?.check_status()
    }
}
