//! A request body between processes, with its signature as its last 32 bytes.
//!
//! With the signature in a header, the gateway would have to hold a whole upload before passing it
//! on. HTTP trailers would do, but proxies and meshes drop them.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes, HttpBody};
use hyper::body::{Frame, SizeHint};
use ring::{digest, hmac};

const SIGNATURE_BYTES: usize = digest::SHA256_OUTPUT_LEN;

type NextFrame = Poll<Option<Result<Frame<Bytes>, axum::Error>>>;

/// Starts a body's digest from the header's signature, which binds the body to that request.
fn begin_digest(header_signature: &[u8]) -> digest::Context {
    let mut digest = digest::Context::new(&digest::SHA256);
    digest.update(header_signature);
    digest
}

/// The next data of `body`. Trailers are left out.
fn poll_data(
    body: &mut Body,
    context: &mut Context<'_>,
) -> Poll<Option<Result<Bytes, axum::Error>>> {
    // Checking for the end before polling saves a wake-up, so a small body leaves in one write with its signature.
    while !body.is_end_stream() {
        let Some(frame) = ready!(Pin::new(&mut *body).poll_frame(context)) else { break };
        if let Ok(data) = frame?.into_data() {
            return Poll::Ready(Some(Ok(data)));
        }
    }
    Poll::Ready(None)
}

fn resized(hint: &SizeHint, resize: impl Fn(u64) -> u64) -> SizeHint {
    let mut resized = SizeHint::new();
    resized.set_lower(resize(hint.lower()));
    if let Some(upper) = hint.upper() {
        resized.set_upper(resize(upper));
    }
    resized
}

/// A body that appends its signature.
pub struct Signing {
    body: Body,
    key: hmac::Key,
    /// `None` after the end.
    digest: Option<digest::Context>,
}

impl Signing {
    pub fn new(body: Body, key: &hmac::Key, header_signature: &[u8]) -> Self {
        Self { body, key: key.clone(), digest: Some(begin_digest(header_signature)) }
    }
}

impl HttpBody for Signing {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> NextFrame {
        let this = self.get_mut();
        let Some(digest) = &mut this.digest else { return Poll::Ready(None) };
        if let Some(data) = ready!(poll_data(&mut this.body, context)).transpose()? {
            digest.update(&data);
            return Poll::Ready(Some(Ok(Frame::data(data))));
        }
        Poll::Ready(this.digest.take().map(|digest| {
            let signature = hmac::sign(&this.key, digest.finish().as_ref());
            Ok(Frame::data(Bytes::copy_from_slice(signature.as_ref())))
        }))
    }

    fn is_end_stream(&self) -> bool {
        self.digest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        let to_come = if self.is_end_stream() { 0 } else { SIGNATURE_BYTES as u64 };
        resized(&self.body.size_hint(), |bytes| bytes.saturating_add(to_come))
    }
}

/// Tells, after a handler has read a body, whether its signature was wrong.
#[derive(Clone, Default)]
pub struct BodyCheck(Arc<AtomicBool>);

impl BodyCheck {
    pub fn has_failed(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// A body that strips its signature, and ends in an error unless that is right.
pub struct Verifying {
    body: Body,
    key: hmac::Key,
    /// `None` after the end.
    digest: Option<digest::Context>,
    /// The last bytes so far, which are the signature if no more come.
    held: Bytes,
    check: BodyCheck,
}

impl Verifying {
    pub fn new(body: Body, key: &hmac::Key, header_signature: &[u8], check: BodyCheck) -> Self {
        let digest = Some(begin_digest(header_signature));
        Self { body, key: key.clone(), digest, held: Bytes::new(), check }
    }
}

impl HttpBody for Verifying {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> NextFrame {
        let this = self.get_mut();
        let Some(digest) = &mut this.digest else { return Poll::Ready(None) };
        while let Some(mut data) = ready!(poll_data(&mut this.body, context)).transpose()? {
            if !this.held.is_empty() {
                data = [&this.held[..], &data[..]].concat().into();
            }
            this.held = data.split_off(data.len().saturating_sub(SIGNATURE_BYTES));
            if !data.is_empty() {
                digest.update(&data);
                return Poll::Ready(Some(Ok(Frame::data(data))));
            }
        }
        let is_right = this.digest.take().is_some_and(|digest| {
            hmac::verify(&this.key, digest.finish().as_ref(), &this.held).is_ok()
        });
        if is_right {
            return Poll::Ready(None);
        }
        this.check.0.store(true, Relaxed);
        Poll::Ready(Some(Err(axum::Error::new("the body is not the one that was signed"))))
    }

    fn is_end_stream(&self) -> bool {
        self.digest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        let not_yet_held = (SIGNATURE_BYTES - self.held.len()) as u64;
        resized(&self.body.size_hint(), |bytes| bytes.saturating_sub(not_yet_held))
    }
}
