//! SMS through Twilio.

use outbound::{Endpoint, Failure, Outbound};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Medium, Outgoing, Provider};
use crate::text::shortened;

/// Twilio takes 1,600 characters, but bills each 70 to 160.
const MAX_TEXT_BYTES: usize = 480;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Twilio {
    account_sid: String,
    #[schema(write_only)]
    auth_token: String,
    /// A number, a sender id, or a messaging service's `MG…`.
    from: String,
    #[serde(default = "base_url")]
    base_url: Endpoint,
}

fn base_url() -> Endpoint {
    Endpoint::fixed("https://api.twilio.com")
}

impl Provider for Twilio {
    const SECRETS: &[&str] = &["authToken"];
    const MEDIUM: Medium = Medium::Phone;

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let is_service = self.from.starts_with("MG") && self.from.len() == 34;
        let body =
            message.notice.followed_by_link(&shortened(&message.notice.text, MAX_TEXT_BYTES));
        let form = [
            ("To", &message.address),
            (if is_service { "MessagingServiceSid" } else { "From" }, &self.from),
            ("Body", &body),
        ];
        let url = self.base_url.with_segments(&[
            "2010-04-01",
            "Accounts",
            &self.account_sid,
            "Messages.json",
        ]);
        let request =
            outbound.post(&url).await?.basic_auth(&self.account_sid, Some(&self.auth_token));
        outbound.exchange(request.form(&form)).await?.check_status()
    }
}
