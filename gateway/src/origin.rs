//! Finds a request's client address, and checks that a browser's request comes from this site.

use std::net::{IpAddr, SocketAddr};

use axum::extract::Request;
use axum::http::{HeaderMap, header};
use errors::{Problem, Reply};
use ipnet::IpNet;

/// The client's address. `X-Forwarded-For` counts only as far back as trusted proxies wrote it.
pub fn client_address(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").into_iter();
    let lines: Vec<_> = lines.map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
    let mut hops = lines.iter().flat_map(|line| line.split(',')).map(str::trim).rev();
    let address =
        |hop: &str| hop.parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip())).ok();
    let mut client = peer;
    while proxies.iter().any(|proxy| proxy.contains(&client))
        && let Some(earlier) = hops.next().and_then(address)
    {
        client = earlier.to_canonical();
    }
    client
}

/// Refuses a change that another site makes a browser ask for. Every browser sends one of the two
/// headers with such a request, and no page can set them.
pub fn check_same_site(request: &Request) -> Reply<()> {
    let text =
        |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let is_ours = match (text("sec-fetch-site"), text(header::ORIGIN.as_str())) {
        _ if request.method().is_safe() => true,
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(origin)) => origin
            .split_once("://")
            .is_some_and(|(_, host)| Some(host) == text(header::HOST.as_str())),
        (None, None) => true,
    };
    is_ours.then_some(()).ok_or_else(|| Problem::forbidden("the request comes from another site"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_name_the_client() {
        let proxies = platform::http::parse_networks("10.0.0.0/8").unwrap();
        let client = |peer: &str, forwarded: &str| {
            let headers = HeaderMap::from_iter([(
                "x-forwarded-for".parse().unwrap(),
                header::HeaderValue::from_bytes(forwarded.as_bytes()).unwrap(),
            )]);
            client_address(peer.parse().unwrap(), &headers, &proxies).to_string()
        };
        assert_eq!(client("203.0.113.9", "198.51.100.1"), "203.0.113.9");
        assert_eq!(client("10.0.0.1", "é, 192.0.2.1, 198.51.100.1:4711, 10.0.0.2"), "198.51.100.1");
        assert_eq!(client("10.0.0.1", "unknown"), "10.0.0.1");
    }
}
