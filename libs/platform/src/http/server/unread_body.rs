//! Handles a request body that its handler has not read. hyper closes a connection whose request's
//! body is left unread, as it is by an early refusal. Unless the answer says so, the client loses
//! its next request.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use hyper::body::{Frame, SizeHint};
use tokio::sync::oneshot;
use tokio::sync::oneshot::error::TryRecvError;
use tokio::time::timeout;

/// An unread body up to this size is read and discarded, to keep the connection.
const SMALL_BODY_BYTES: u64 = 4 << 10;
const SMALL_BODY_DEADLINE: Duration = Duration::from_millis(500);

/// Gets back a body that is dropped before its end.
pub struct UnreadBody(oneshot::Receiver<Body>);

impl UnreadBody {
    pub fn track(body: Body) -> (Self, Body) {
        let (return_to, unread) = oneshot::channel();
        let return_to = Some(return_to).filter(|_| !body.is_end_stream());
        (Self(unread), Body::new(TrackedBody { body, return_to }))
    }

    /// Discards a small unread body, or else adds `Connection: close` to the response.
    pub async fn finish(mut self, mut response: Response) -> Response {
        let is_read = match self.0.try_recv() {
            Err(TryRecvError::Closed) => true,
            Err(TryRecvError::Empty) => false,
            Ok(rest) => Box::pin(discard(rest)).await,
        };
        if !is_read {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

async fn discard(rest: Body) -> bool {
    rest.size_hint().upper().is_some_and(|bytes| bytes <= SMALL_BODY_BYTES)
        && matches!(timeout(SMALL_BODY_DEADLINE, to_bytes(rest, usize::MAX)).await, Ok(Ok(_)))
}

struct TrackedBody {
    body: Body,
    return_to: Option<oneshot::Sender<Body>>,
}

impl Drop for TrackedBody {
    fn drop(&mut self) {
        if let Some(return_to) = self.return_to.take() {
            return_to.send(std::mem::take(&mut self.body)).ok();
        }
    }
}

impl HttpBody for TrackedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if frame.is_none() || self.body.is_end_stream() {
            self.return_to = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn closes(bytes: usize, is_read: bool) -> bool {
        let (unread, body) = UnreadBody::track(vec![0; bytes].into());
        if is_read {
            to_bytes(body, usize::MAX).await.unwrap();
        } else {
            drop(body);
        }
        unread.finish(Response::default()).await.headers().contains_key(header::CONNECTION)
    }

    #[tokio::test]
    async fn only_a_large_body_that_is_left_unread_costs_the_connection() {
        assert!(closes(5000, false).await);
        assert!(!closes(5000, true).await && !closes(200, false).await && !closes(0, false).await);
    }
}
