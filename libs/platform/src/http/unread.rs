//! hyper closes a connection whose request's body is left unread, as it is by an early refusal.
//! Unless the answer says so, the client loses its next request.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use hyper::body::{Frame, Incoming, SizeHint};

/// So much arrives with the headers, and hyper reads it away.
const SMALL_BODY_BYTES: u64 = 4 << 10;

pub struct Unread(Option<Arc<AtomicBool>>);

impl Unread {
    pub fn watch(body: Incoming) -> (Self, Body) {
        if body.size_hint().upper().is_some_and(|bytes| bytes <= SMALL_BODY_BYTES) {
            return (Self(None), Body::new(body));
        }
        let is_read = Arc::<AtomicBool>::default();
        (Self(Some(is_read.clone())), Body::new(Watched { body, is_read }))
    }

    pub fn announce(self, mut response: Response) -> Response {
        if self.0.is_some_and(|is_read| !is_read.load(Relaxed)) {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

struct Watched {
    body: Incoming,
    is_read: Arc<AtomicBool>,
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        self.is_read.store(frame.is_none() || self.body.is_end_stream(), Relaxed);
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
