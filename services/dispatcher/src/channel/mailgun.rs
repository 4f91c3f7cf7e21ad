//! Email through Mailgun's HTTP API.

use errors::Reply;
use outbound::{Endpoint, Failure, FailureKind, Outbound};
use reqwest::multipart::{Form, Part};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::mail::{Mail, check_from_address};
use super::{Medium, Outgoing, Provider};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Mailgun {
    domain: String,
    #[schema(write_only)]
    api_key: String,
    from: String,
    /// `https://api.eu.mailgun.net` for a domain in the EU.
    #[serde(default = "base_url")]
    base_url: Endpoint,
}

fn base_url() -> Endpoint {
    Endpoint::fixed("https://api.mailgun.net")
}

impl Provider for Mailgun {
    const SECRETS: &[&str] = &["apiKey"];
    const MEDIUM: Medium = Medium::Mail;

    fn check(&self) -> Reply<()> {
        check_from_address(&self.from)
    }

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let mail = Mail::new(&self.from, message)?;
        let form = [
            ("from", mail.from.to_string()),
            ("to", mail.to.to_string()),
            ("subject", message.notice.subject.clone()),
            ("text", mail.text),
            ("html", mail.html),
            ("h:Message-Id", mail.message_id),
            // Tracking would send one-time links through Mailgun's redirector.
            ("o:tracking", "no".to_owned()),
        ];
        let request =
            outbound.post(&self.base_url.with_segments(&["v3", &self.domain, "messages"])).await?;
        let request = match message.attachment.clone() {
            None => request.form(&form),
            Some(file) => {
                let file = Part::bytes(file.content)
                    .file_name(file.file_name)
                    .mime_str(&file.content_type)?;
                let fields =
                    form.into_iter().fold(Form::new(), |all, (name, value)| all.text(name, value));
                request.multipart(fields.part("attachment", file))
            }
        };
        let answer = outbound.exchange(request.basic_auth("api", Some(&self.api_key))).await?;
        answer.check_status()?;
        // Mailgun also answers 200 at a wrong path, and then sends nothing.
        if answer.json()["id"].is_string() {
            return Ok(());
        }
        let cause = answer.failure(FailureKind::Permanent).cause;
        Err(Failure::permanent(format!("the answer names no message, so check `baseUrl`: {cause}")))
    }
}
