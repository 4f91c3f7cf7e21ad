//! Email through an SMTP server.

use std::time::Duration;

use errors::{Problem, Reply};
use lettre::message::header::ContentTransferEncoding::Base64;
use lettre::message::{Attachment, Body, MultiPart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Tls, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use outbound::{Failure, Outbound};
use serde::{Deserialize, Serialize};
use url::Host;
use utoipa::ToSchema;

use super::mail::{Mail, check_from_address};
use super::{Medium, Outgoing, Provider};

/// Short enough to leave time for the host's next address.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Smtp {
    host: String,
    /// By default 587 for `starttls`, 465 for `tls` and 25 for `none`.
    port: Option<u16>,
    #[serde(default)]
    security: Security,
    username: Option<String>,
    #[schema(write_only)]
    password: Option<String>,
    from: String,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = SmtpSecurity)]
enum Security {
    /// STARTTLS is required: a server that does not offer it gets nothing.
    #[default]
    Starttls,
    Tls,
    None,
}

impl Provider for Smtp {
    const SECRETS: &[&str] = &["password"];
    const MEDIUM: Medium = Medium::Mail;
    /// RFC 5321 has a client wait this long for the last reply. A mail is often taken by then, and
    /// an attempt that gives up sooner sends it twice.
    const DEADLINE: Duration = Duration::from_secs(600);

    fn check(&self) -> Reply<()> {
        if Host::parse(&self.host).is_err() && self.host.parse::<std::net::IpAddr>().is_err() {
            let cause = "give a name or an address, without a scheme or a port";
            return Err(Problem::invalid("host", cause));
        }
        if self.username.is_some() != self.password.is_some() {
            let cause = "give both `username` and `password`, or neither";
            return Err(Problem::invalid("password", cause));
        }
        check_from_address(&self.from)
    }

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let mail = Mail::new(&self.from, message)?;
        let hello = ClientId::Domain(mail.from.email.domain().to_owned());
        let mut body = MultiPart::alternative_plain_html(mail.text, mail.html);
        if let Some(file) = message.attachment.clone() {
            let content_type = file.content_type.parse().map_err(Failure::permanent)?;
            // Any other encoding may change its line ends, and so its hash.
            let content =
                Body::new_with_encoding(file.content, Base64).expect("any bytes fit base64");
            body = MultiPart::mixed()
                .multipart(body)
                .singlepart(Attachment::new(file.file_name).body(content, content_type));
        }
        let email = Message::builder()
            .from(mail.from)
            .to(mail.to)
            .subject(&message.notice.subject)
            .message_id(Some(mail.message_id))
            .multipart(body)
            .map_err(Failure::permanent)?;
        let tls_parameters = || TlsParameters::new(self.host.clone()).map_err(Failure::permanent);
        let (tls, usual_port) = match self.security {
            Security::Starttls => (Tls::Required(tls_parameters()?), 587),
            Security::Tls => (Tls::Wrapper(tls_parameters()?), 465),
            Security::None => (Tls::None, 25),
        };
        let mut last_failure = Failure::transient("the host has no address");
        let port = self.port.unwrap_or(usual_port);
        for socket in outbound.resolve(Host::Domain(&self.host), port).await? {
            let mut server =
                AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(socket.ip().to_string())
                    .port(socket.port())
                    .tls(tls.clone())
                    .hello_name(hello.clone())
                    .timeout(Some(CONNECT_TIMEOUT));
            if let Some((username, password)) = self.username.clone().zip(self.password.clone()) {
                server = server.credentials(Credentials::new(username, password));
            }
            match server.build::<Tokio1Executor>().send(email.clone()).await {
                Ok(_) => return Ok(()),
                Err(error) if error.is_permanent() || error.is_client() => {
                    return Err(Failure::permanent(error));
                }
                Err(error) if error.is_transient() => return Err(Failure::transient(error)),
                Err(error) => last_failure = Failure::transient(error),
            }
        }
        Err(last_failure)
    }
}
