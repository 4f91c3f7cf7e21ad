//! The headers, cookies and networks that tell who is acting, and from where.

use std::convert::Infallible;
use std::net::IpAddr;

use anyhow::anyhow;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use contracts::{Actor, Caller};
use cookie::Cookie;
use ipnet::IpNet;

/// The client's address. The gateway overwrites whatever a client sent.
pub const ADDRESS_HEADER: HeaderName = HeaderName::from_static("x-heatbalance-address");
/// The id of a change's entry in the audit log. The gateway sets it on every change that it audits.
pub const AUDIT_ENTRY_HEADER: HeaderName = HeaderName::from_static("x-heatbalance-audit-entry");
/// Names the service that a request is for, since one process may run several.
/// The answer repeats it once the signature was accepted.
pub const SERVICE_HEADER: HeaderName = HeaderName::from_static("x-heatbalance-service");
/// Names the workspace that a session acts in.
pub const WORKSPACE_HEADER: HeaderName = HeaderName::from_static("x-workspace");
/// The client's operating system. Browsers send it by themselves, and an app can.
const PLATFORM_HEADER: HeaderName = HeaderName::from_static("sec-ch-ua-platform");
const MAX_CHARS: usize = 200;

/// Extracts who makes a request, for the envelope of the events that it causes.
pub struct RequestActor(pub Actor);

impl<S: Sync> FromRequestParts<S> for RequestActor {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let text = |name| {
            let value = parts.headers.get(name)?.to_str().ok()?.trim_matches('"');
            Some(value.chars().take(MAX_CHARS).collect::<String>())
        };
        Ok(Self(Actor {
            user_id: parts.extensions.get::<Caller>().and_then(|caller| caller.user()),
            address: text(ADDRESS_HEADER).and_then(|address| address.parse().ok()),
            agent: text(header::USER_AGENT),
            platform: text(PLATFORM_HEADER),
        }))
    }
}

/// Parses networks in CIDR notation or single addresses, with commas between them.
pub fn parse_networks(list: &str) -> anyhow::Result<Vec<IpNet>> {
    let network = |entry: &str| {
        let parsed = entry.parse().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from));
        parsed.map_err(|_| anyhow!("\"{entry}\" is not an address or a network such as 10.0.0.0/8"))
    };
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(network).collect()
}

pub fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}
