//! From a bearer token to its caller.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use contracts::{Caller, DEVICE_TOKEN_PREFIX, TokenHash};
use platform::http::{Peer, Problem, Reply};
use platform::{Recent, secrets};

/// With ingest's poll on top, a revoked token stops working within 2 s.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

pub struct Authenticator {
    accounts: Peer,
    ingest: Peer,
    recent: Recent<TokenHash, Caller>,
}

impl Authenticator {
    pub fn new(accounts: Peer, ingest: Peer) -> Self {
        Self { accounts, ingest, recent: Recent::new(TRUSTED_FOR) }
    }

    /// A token that cannot be checked is a 503, never a 401: clients drop their data on a 401.
    pub(crate) async fn caller(&self, headers: &HeaderMap) -> Reply<Caller> {
        let token = bearer_token(headers)
            .ok_or_else(|| Problem::unauthorized("send Authorization: Bearer TOKEN"))?;
        let hash = secrets::hash(token);
        let since = match self.recent.get(&hash) {
            Ok(caller) => return Ok(caller),
            Err(since) => since,
        };

        let keeper =
            if token.starts_with(DEVICE_TOKEN_PREFIX) { &self.ingest } else { &self.accounts };
        let caller = keeper
            .get(Caller::Service, &format!("{}/{}", Caller::LOOKUP_PATH, hex::encode(hash)))
            .await?;
        let caller =
            caller.ok_or_else(|| Problem::unauthorized("the token is unknown or revoked"))?;
        self.recent.keep(since, hash, caller);
        Ok(caller)
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
