//! A templated HTTP call, for any other gateway. Each value is escaped for its place in the request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use errors::{Problem, Reply};
use indexmap::IndexMap;
use outbound::{Endpoint, Failure, Outbound};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::chat::escape_html;
use super::{Medium, Outgoing, Provider};
use crate::text::template;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpGateway {
    /// The URL, which is a template from its path on. It can use
    /// the fields of a webhook's body, `to`, `deliveryId` and `secret`. The fixed values of its query
    /// are returned as `…`.
    url: String,
    #[serde(default)]
    method: HttpMethod,
    /// Fixed headers, which are never returned.
    #[serde(default)]
    #[schema(write_only)]
    headers: IndexMap<String, String>,
    /// A key, for a gateway that wants it in the URL or the body.
    #[schema(write_only)]
    secret: Option<String>,
    #[serde(default)]
    format: Format,
    /// The body's template. In JSON, put text between quotes: `{"text": "{{ text }}"}`.
    body: Option<String>,
    /// What `to` is: a user's `phone`, `mail` or `profile` id. By default there is none.
    reaches: Option<Medium>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
enum HttpMethod {
    Get,
    #[default]
    Post,
    Put,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = BodyFormat)]
enum Format {
    #[default]
    Json,
    Form,
    Xml,
    Text,
}

fn escape_url(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn escape_json(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn escape_xml(text: &str) -> String {
    escape_html(text).replace('"', "&quot;").replace('\'', "&apos;")
}

/// The encodings that a text can have in a request, and so in an answer that quotes it.
pub fn encodings(text: &str) -> impl Iterator<Item = String> {
    // Basic authentication puts it behind a name, so its groups of three bytes may begin anywhere.
    let in_base64 = (0..3).filter_map(|start| {
        let (groups, _) = text.as_bytes().get(start..)?.as_chunks::<3>();
        (groups.len() > 1).then(|| STANDARD.encode(groups.as_flattened()))
    });
    let escaped = [text.to_owned(), escape_url(text), escape_json(text), escape_xml(text)];
    escaped.into_iter().chain(in_base64)
}

/// Stands for a value in a URL that is shown.
const HIDDEN: &str = "…";

/// The URL with each fixed value of its query replaced, since one may be a key.
fn replace_fixed_values(url: &str, mut replace: impl FnMut(&str) -> &'static str) -> String {
    let Some((start, query)) = url.split_once('?') else { return url.to_owned() };
    let pair = |pair: &str| match pair.split_once('=') {
        Some((name, value)) if !pair.contains(['{', '}']) => format!("{name}={}", replace(value)),
        _ => pair.to_owned(),
    };
    format!("{start}?{}", Vec::from_iter(query.split('&').map(pair)).join("&"))
}

impl HttpGateway {
    pub fn shown_url(&self) -> String {
        replace_fixed_values(&self.url, |_| HIDDEN)
    }

    pub fn hidden_values(&self) -> Vec<String> {
        let mut values = Vec::new();
        replace_fixed_values(&self.url, |value| {
            values.push(value.to_owned());
            HIDDEN
        });
        values
    }

    fn header_map(&self) -> Option<HeaderMap> {
        let header = |(name, value): (&String, &String)| {
            HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
        };
        self.headers.iter().map(header).collect()
    }
}

impl Provider for HttpGateway {
    const SECRETS: &[&str] = &["headers", "secret"];
    const MEDIUM: Medium = Medium::Machine;

    fn medium(&self) -> Medium {
        self.reaches.unwrap_or(Self::MEDIUM)
    }

    fn check(&self) -> Reply<()> {
        template::check(&self.url).map_err(|cause| Problem::invalid("url", cause))?;
        if self.hidden_values().iter().any(|value| value == HIDDEN) {
            return Err(Problem::invalid(
                "url",
                format!("it has changed, so give each value that is shown as {HIDDEN} again"),
            ));
        }
        let fixed = self.url.split('{').next().unwrap_or_default();
        Endpoint::try_from(fixed.to_owned()).map_err(|cause| Problem::invalid("url", cause))?;
        if fixed != self.url
            && !fixed.splitn(3, '/').nth(2).is_some_and(|rest| rest.contains(['/', '?']))
        {
            let cause = "the host must be fixed; a template may begin after its /";
            return Err(Problem::invalid("url", cause));
        }
        template::check(self.body.as_deref().unwrap_or_default())
            .map_err(|cause| Problem::invalid("body", cause))?;
        if self.reaches == Some(Medium::Push) {
            let cause = "push devices are reached by `fcm` and `webPush`";
            return Err(Problem::invalid("reaches", cause));
        }
        let cause = "give names and values in ASCII, on one line";
        self.header_map().map(drop).ok_or_else(|| Problem::invalid("headers", cause))
    }

    async fn send(&self, outbound: &Outbound, message: &Outgoing<'_>) -> Result<(), Failure> {
        let mut context = message.as_json();
        context["to"] = json!(message.address);
        context["deliveryId"] = json!(message.id);
        context["secret"] = json!(self.secret);
        let render = |source, escape| {
            template::render(source, &context, escape)
                .map_err(|cause| Failure::permanent(format!("the template failed: {cause}")))
        };
        let url = Endpoint::try_from(render(&self.url, escape_url)?).map_err(Failure::permanent)?;
        let method = match self.method {
            HttpMethod::Get => Method::GET,
            HttpMethod::Post => Method::POST,
            HttpMethod::Put => Method::PUT,
        };
        let mut request =
            outbound.request(method, &url).await?.header("idempotency-key", message.id.to_string());
        if let Some(body) = &self.body {
            let (content_type, escape): (_, fn(&str) -> String) = match self.format {
                Format::Json => ("application/json", escape_json),
                Format::Form => ("application/x-www-form-urlencoded", escape_url),
                Format::Xml => ("application/xml; charset=utf-8", escape_xml),
                Format::Text => ("text/plain; charset=utf-8", str::to_owned),
            };
            let body = render(body, escape)?;
            if self.format == Format::Json {
                serde_json::from_str::<IgnoredAny>(&body).map_err(|error| {
                    Failure::permanent(format!("the body's template does not give JSON: {error}"))
                })?;
            }
            request = request.header(CONTENT_TYPE, content_type).body(body);
        }
        outbound
            .exchange(request.headers(self.header_map().unwrap_or_default()))
            .await?
            .check_status()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_in_basic_authentication_behind_any_name() {
        for name in ["a", "ab", "abc"] {
            let header = STANDARD.encode(format!("{name}:0123456789abcdef"));
            assert!(encodings("0123456789abcdef").any(|encoding| header.contains(&encoding)));
        }
    }
}
