//! The caller's identity between processes. It is signed for one request, and lasts a minute.
//!
//! The header's signature covers the method, the path, the query and the headers that change what a
//! request does. A body has a signature of its own, which is bound to the header's.

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, header};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use contracts::{Caller, Timestamp};
use ring::hmac;

use super::signed_body::{BodyCheck, Signing, Verifying};
use crate::http::origin::{ADDRESS_HEADER, AUDIT_ENTRY_HEADER, SERVICE_HEADER};
use crate::secrets::Keys;

pub const IDENTITY_HEADER: HeaderName = HeaderName::from_static("x-heatbalance-caller");
const VALID_SECONDS: i64 = 60;
const SIGNED_HEADERS: [HeaderName; 6] = [
    SERVICE_HEADER,
    ADDRESS_HEADER,
    AUDIT_ENTRY_HEADER,
    header::CONTENT_TYPE,
    header::CONTENT_ENCODING,
    header::IF_MATCH,
];

fn has_body(request: &Request) -> bool {
    !request.body().is_end_stream()
}

fn signed_text(claim: &str, request: &Request) -> Vec<u8> {
    let target = request.uri().path_and_query().map_or("", |target| target.as_str());
    let mut text =
        format!("{claim} {} {target} {}", request.method(), has_body(request)).into_bytes();
    for name in SIGNED_HEADERS {
        for value in request.headers().get_all(&name) {
            for part in [b"\n", name.as_str().as_bytes(), b":", value.as_bytes()] {
                text.extend_from_slice(part);
            }
        }
    }
    text
}

/// Wraps the body, if there is one, and corrects `Content-Length` for its signature.
fn wrap_body(request: &mut Request, wrap: impl FnOnce(Body) -> Body) {
    if !has_body(request) {
        return;
    }
    let body = wrap(std::mem::take(request.body_mut()));
    match body.size_hint().exact() {
        Some(bytes) => request.headers_mut().insert(header::CONTENT_LENGTH, bytes.into()),
        None => request.headers_mut().remove(header::CONTENT_LENGTH),
    };
    *request.body_mut() = body;
}

pub(super) fn sign_identity(
    keys: &Keys,
    now: Timestamp,
    caller: Caller,
    request: &mut Request,
) -> anyhow::Result<()> {
    let claim = BASE64.encode(serde_json::to_vec(&(caller, now.plus_seconds(VALID_SECONDS)))?);
    let signature = hmac::sign(&keys.identity, &signed_text(&claim, request));
    let value = HeaderValue::try_from(format!("{claim}.{}", BASE64.encode(signature)))?;
    request.headers_mut().insert(IDENTITY_HEADER, value);
    wrap_body(request, |body| Body::new(Signing::new(body, &keys.identity, signature.as_ref())));
    Ok(())
}

/// The caller, if the request's signature is valid. The body is checked while it is read: one that
/// was not signed ends in an error. So a handler must read its body to the end before it acts on
/// it.
pub fn verify_identity(
    keys: &Keys,
    now: Timestamp,
    request: &mut Request,
) -> Option<(Caller, BodyCheck)> {
    let (claim, signature) =
        request.headers().get(IDENTITY_HEADER)?.to_str().ok()?.split_once('.')?;
    let signature = BASE64.decode(signature).ok()?;
    hmac::verify(&keys.identity, &signed_text(claim, request), &signature).ok()?;
    let (caller, expires_at): (Caller, Timestamp) =
        serde_json::from_slice(&BASE64.decode(claim).ok()?).ok()?;
    let check = BodyCheck::default();
    wrap_body(request, |body| {
        Body::new(Verifying::new(body, &keys.identity, &signature, check.clone()))
    });
    (now < expires_at).then_some((caller, check))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use axum::body::to_bytes;
    use axum::http::Method;
    use axum::http::request::Parts;

    use super::*;

    const NOW: Timestamp = Timestamp::YEAR_2000;

    fn keys() -> Keys {
        Keys::derive(&"k".repeat(32)).unwrap()
    }

    /// The head and the body as they travel.
    async fn signed(path: &str, body: &[u8]) -> (Parts, Vec<u8>) {
        let mut request = Request::post(path).body(body.to_vec().into()).unwrap();
        sign_identity(&keys(), NOW, Caller::Service, &mut request).unwrap();
        let (head, body) = request.into_parts();
        (head, to_bytes(body, usize::MAX).await.unwrap().into())
    }

    /// What a handler reads, unless the request is refused.
    async fn received(head: &Parts, body: impl Into<Body>) -> Option<Vec<u8>> {
        let mut request = Request::from_parts(head.clone(), body.into());
        let (_, check) = verify_identity(&keys(), NOW, &mut request)?;
        let read = to_bytes(request.into_body(), usize::MAX).await;
        assert_eq!(check.has_failed(), read.is_err());
        read.ok().map(Vec::from)
    }

    #[tokio::test]
    async fn a_body_arrives_as_it_was_however_it_is_cut() {
        for length in [1, 31, 32, 33, 1000] {
            let body = Vec::from_iter((0..length).map(|index| index as u8));
            let (head, sent) = signed("/a", &body).await;
            assert_eq!(head.headers[header::CONTENT_LENGTH], sent.len().to_string());
            for size in [1, 7, 32, 33, 5000] {
                let chunks = sent.chunks(size).map(|chunk| Ok::<_, Infallible>(chunk.to_vec()));
                let stream = Body::from_stream(futures_util::stream::iter(Vec::from_iter(chunks)));
                assert_eq!(received(&head, stream).await.as_ref(), Some(&body));
            }
        }
    }

    #[tokio::test]
    async fn a_signature_fits_no_other_body() {
        let (head, sent) = signed("/a", b"first").await;
        let (_, of_another_request) = signed("/b", b"first").await;
        let others = [
            [b"other", &sent[5..]].concat(),
            [&sent[..], b" "].concat(),
            sent[..sent.len() - 1].to_vec(),
            b"first".to_vec(),
            Vec::new(),
            of_another_request,
        ];
        for other in others {
            assert_eq!(received(&head, other).await, None);
        }
        let (without_body, _) = signed("/a", b"").await;
        assert_eq!(received(&without_body, "").await, Some(Vec::new()));
        assert_eq!(received(&without_body, sent).await, None);
    }

    #[tokio::test]
    async fn a_signature_fits_no_other_head_and_expires() {
        let (head, sent) = signed("/a?b=1", b"first").await;
        let edits: [fn(&mut Parts); 4] = [
            |head| head.method = Method::PUT,
            |head| head.uri = "/b?b=1".parse().unwrap(),
            |head| head.uri = "/a?b=2".parse().unwrap(),
            |head| drop(head.headers.insert(SERVICE_HEADER, HeaderValue::from_static("runs"))),
        ];
        for edit in edits {
            let mut edited = head.clone();
            edit(&mut edited);
            assert_eq!(received(&edited, sent.clone()).await, None);
        }
        let mut late = Request::from_parts(head, sent.into());
        assert!(verify_identity(&keys(), NOW.plus_seconds(VALID_SECONDS), &mut late).is_none());
    }
}
