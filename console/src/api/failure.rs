//! The ways in which a handler ends early: a refusal or a redirect.

use errors::Problem;
use serde::Deserialize;

pub type Reply<T> = Result<T, Failure>;

/// A problem, as the API gives it.
#[derive(Clone, Deserialize)]
pub struct Refusal {
    pub status: u16,
    pub detail: String,
    pub field: Option<String>,
}

impl Refusal {
    /// The detail, without the field's name in front.
    pub fn cause(&self) -> &str {
        let without = |field: &String| self.detail.strip_prefix(field.as_str())?.strip_prefix(": ");
        self.field.as_ref().and_then(without).unwrap_or(&self.detail)
    }
}

pub enum Failure {
    Refused(Refusal),
    /// Sends the browser to this address.
    Redirect(String),
    /// The same, with the cookie that tells the page what was done.
    Done {
        address: String,
        cookie: String,
    },
}

impl Failure {
    pub fn missing(cause: &str) -> Self {
        Self::Refused(Refusal { status: 404, detail: cause.to_owned(), field: None })
    }

    pub fn forbidden(cause: &str) -> Self {
        Self::Refused(Refusal { status: 403, detail: cause.to_owned(), field: None })
    }

    /// The refusal of an action (the form's field `do`) that the page does not have.
    pub fn no_such_action() -> Self {
        Self::invalid("do", "this page cannot do that")
    }

    pub fn invalid(field: &str, cause: impl std::fmt::Display) -> Self {
        let detail = format!("{field}: {cause}");
        Self::Refused(Refusal { status: 422, detail, field: Some(field.to_owned()) })
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Refused(Refusal { status: 500, detail: Problem::from(error).detail, field: None })
    }
}

/// Separates a refusal of the request's content, which a page shows in place of a panel.
pub fn split_refusal<T>(reply: Reply<T>) -> Reply<Result<T, Refusal>> {
    match reply {
        Err(Failure::Refused(refusal)) if matches!(refusal.status, 400 | 404 | 410 | 413 | 422) => {
            Ok(Err(refusal))
        }
        other => other.map(Ok),
    }
}
