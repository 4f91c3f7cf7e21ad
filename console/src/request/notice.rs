//! What a page says about the change that led to it. A cookie carries it through the redirect.

use axum::http::HeaderMap;
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

/// The query's field that names the cookie, so that no other tab takes the notice.
pub const DONE: &str = "done";
const LIFETIME: Duration = Duration::minutes(1);

#[derive(Serialize, Deserialize)]
pub struct Notice {
    pub text: String,
    /// Whether less has happened than the user may expect.
    pub is_warning: bool,
    /// A token or a link that is shown this once, with its caption.
    pub secret: Option<(String, String)>,
}

impl From<()> for Notice {
    fn from((): ()) -> Self {
        Self { text: "Done.".to_owned(), is_warning: false, secret: None }
    }
}

impl Notice {
    pub fn done(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::from(()) }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::done(text) }
    }

    pub fn with_secret(self, caption: &str, secret: Option<String>) -> Self {
        Self { secret: secret.map(|secret| (caption.to_owned(), secret)), ..self }
    }

    pub(super) fn read(headers: &HeaderMap, id: &str) -> Option<Self> {
        let value = platform::http::cookie(headers, &cookie_name(id))?;
        serde_json::from_str(&percent_decode_str(&value).decode_utf8().ok()?).ok()
    }

    pub(super) fn to_cookie(&self, id: &str, is_https: bool) -> String {
        let json = serde_json::json!(self).to_string();
        let value = utf8_percent_encode(&json, NON_ALPHANUMERIC).to_string();
        let cookie = Cookie::build((cookie_name(id), value)).path("/").max_age(LIFETIME);
        cookie.http_only(true).secure(is_https).same_site(SameSite::Strict).to_string()
    }

    /// The cookie that removes a notice once it is shown.
    pub fn removal(id: &str) -> String {
        Cookie::build(cookie_name(id)).path("/").removal().to_string()
    }
}

fn cookie_name(id: &str) -> String {
    format!("heatbalance_done_{id}")
}
