//! The caller's identity between processes: signed, for one method and path, for one minute.

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use contracts::{Caller, Timestamp};
use ring::hmac;

use crate::Runtime;

pub const IDENTITY_HEADER: HeaderName = HeaderName::from_static("x-heatbalance-caller");
const VALID_SECONDS: i64 = 60;

fn signed_text(claim: &str, request: &Request) -> String {
    let target = request.uri().path_and_query().map_or("", |target| target.as_str());
    format!("{claim} {} {target}", request.method())
}

pub(super) fn sign_identity(
    runtime: &Runtime,
    caller: Caller,
    request: &mut Request,
) -> anyhow::Result<()> {
    let expires_at = runtime.clock.now().plus_seconds(VALID_SECONDS);
    let claim = BASE64.encode(serde_json::to_vec(&(caller, expires_at))?);
    let signature = hmac::sign(&runtime.keys.identity, signed_text(&claim, request).as_bytes());
    let value = HeaderValue::try_from(format!("{claim}.{}", BASE64.encode(signature)))?;
    request.headers_mut().insert(IDENTITY_HEADER, value);
    Ok(())
}

pub fn verify_identity(runtime: &Runtime, request: &Request) -> Option<Caller> {
    let (claim, signature) =
        request.headers().get(IDENTITY_HEADER)?.to_str().ok()?.split_once('.')?;
    let signature = BASE64.decode(signature).ok()?;
    hmac::verify(&runtime.keys.identity, signed_text(claim, request).as_bytes(), &signature)
        .ok()?;
    let (caller, expires_at): (Caller, Timestamp) =
        serde_json::from_slice(&BASE64.decode(claim).ok()?).ok()?;
    (runtime.clock.now() < expires_at).then_some(caller)
}
