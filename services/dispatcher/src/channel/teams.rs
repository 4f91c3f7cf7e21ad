//! Chat messages through the webhook of a workflow in Microsoft Teams, which takes an Adaptive Card.

use outbound::{Endpoint, Failure, Outbound};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Medium, Outgoing, Provider};
use crate::text::shortened;

/// With every character escaped, this stays within the 28 KB of a message.
const MAX_TEXT_BYTES: usize = 3000;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Teams {
    /// The workflow's URL. Whoever has it can post, so it is a secret.
    url: Endpoint,
}

impl Provider for Teams {
    const SECRETS: &[&str] = &["url"];
    const SENDS_ITS_SECRETS: bool = false;
    const MEDIUM: Medium = Medium::Chat;

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let notice = &message.notice;
        // A `TextBlock` would read its text as Markdown.
        let plain = |text: &str, weight: &str| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, "weight": weight}]});
        let open = |link| json!({"type": "Action.OpenUrl", "title": "Open", "url": link});
        let card = json!({
            "type": "AdaptiveCard",
            "version": "1.2",
            "body": [plain(&notice.subject, "bolder"), plain(&shortened(&notice.text, MAX_TEXT_BYTES), "default")],
            "actions": Vec::from_iter(notice.link.as_ref().map(open)),
        });
        let attachment =
            json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
        let body = json!({"type": "message", "attachments": [attachment]});
        outbound.exchange(outbound.post(&self.url).await?.json(&body)).await?.check_status()
    }
}
