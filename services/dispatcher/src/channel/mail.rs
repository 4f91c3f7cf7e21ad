//! An email as both SMTP and Mailgun send it.

use askama::Template;
use errors::{Problem, Reply};
use lettre::Address;
use lettre::message::Mailbox;
use outbound::Failure;

use super::Outgoing;
use crate::text::Notice;

#[derive(Template)]
#[template(path = "mail.html")]
struct HtmlBody<'a> {
    notice: &'a Notice,
}

pub struct Mail {
    pub from: Mailbox,
    pub to: Mailbox,
    pub message_id: String,
    pub text: String,
    pub html: String,
}

/// Parses an address that has no display name.
pub fn mailbox(address: &str) -> Result<Mailbox, lettre::address::AddressError> {
    address.parse::<Address>().map(Mailbox::from)
}

pub fn check_from_address(from: &str) -> Reply<()> {
    let cause = "give an address such as heat@example.com, or Plant <heat@example.com>";
    from.parse::<Mailbox>().map(drop).map_err(|_| Problem::invalid("from", cause))
}

impl Mail {
    pub fn new(from: &str, message: &Outgoing) -> Result<Self, Failure> {
        let from: Mailbox = from.parse().map_err(Failure::permanent)?;
        let notice = &message.notice;
        Ok(Self {
            message_id: format!("<{}@{}>", message.id, from.email.domain()),
            from,
            to: mailbox(&message.address).map_err(Failure::permanent)?,
            text: notice.followed_by_link(&format!("{}\n", notice.text)),
            html: HtmlBody { notice }.render().map_err(Failure::permanent)?,
        })
    }
}
