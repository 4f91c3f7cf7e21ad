//! The address at which users reach the gateway.

use std::str::FromStr;

use anyhow::ensure;
use axum::http::Uri;

/// Where users reach the gateway. Links are built from this, never from a request's `Host`.
#[derive(Clone)]
pub struct PublicUrl(String);

impl FromStr for PublicUrl {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let is_origin = |uri: Uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.path() == "/"
                && uri.query().is_none()
        };
        ensure!(
            text.parse().is_ok_and(is_origin),
            "give an address with no path, such as https://heat.example.com"
        );
        Ok(Self(text.trim_end_matches('/').to_lowercase()))
    }
}

impl PublicUrl {
    pub fn at(&self, path: &str) -> String {
        format!("{}{path}", self.0)
    }

    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }
}
