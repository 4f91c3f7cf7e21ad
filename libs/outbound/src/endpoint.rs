//! A validated URL that a channel or an adapter may call.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

/// An http or https URL.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String)]
pub struct Endpoint(Url);

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&typed).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("give a URL that starts with https:// or http://")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("a URL cannot hold a password, which would be shown with it");
        }
        Ok(Self(url))
    }
}

impl Deref for Endpoint {
    type Target = Url;

    fn deref(&self) -> &Url {
        &self.0
    }
}

impl Endpoint {
    pub fn fixed(url: &str) -> Self {
        Self(url.parse().expect("a URL in the code"))
    }

    /// Appends path segments. Each is escaped, so none can lead elsewhere.
    pub fn with_segments(&self, segments: &[&str]) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}
