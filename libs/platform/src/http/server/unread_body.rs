//! hyper closes a connection whose request's body is left unread, as it is by an early refusal.
//! Unless the answer says so, the client loses its next request.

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

/// So much is read away, to keep the connection.
const SMALL_BODY_BYTES: u64 = 4 << 10;
const SMALL_BODY_DEADLINE: Duration = Duration::from_millis(500);

/// Gets back a body that is dropped before its end.
pub struct Unread(oneshot::Receiver<Body>);

impl Unread {
    pub fn watch(body: Body) -> (Self, Body) {
        let (back, unread) = oneshot::channel();
        let back = Some(back).filter(|_| !body.is_end_stream());
        (Self(unread), Body::new(Watched { body, back }))
    }

    pub async fn settle(mut self, mut response: Response) -> Response {
        let is_read = match self.0.try_recv() {
            Err(TryRecvError::Closed) => true,
            Err(TryRecvError::Empty) => false,
            Ok(rest) => Box::pin(read_away(rest)).await,
        };
        if !is_read {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

async fn read_away(rest: Body) -> bool {
    rest.size_hint().upper().is_some_and(|bytes| bytes <= SMALL_BODY_BYTES)
        && matches!(timeout(SMALL_BODY_DEADLINE, to_bytes(rest, usize::MAX)).await, Ok(Ok(_)))
}

struct Watched {
    body: Body,
    back: Option<oneshot::Sender<Body>>,
}

impl Drop for Watched {
    fn drop(&mut self) {
        if let Some(back) = self.back.take() {
            back.send(std::mem::take(&mut self.body)).ok();
        }
    }
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if frame.is_none() || self.body.is_end_stream() {
            self.back = None;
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
        let (unread, body) = Unread::watch(vec![0; bytes].into());
        if is_read {
            to_bytes(body, usize::MAX).await.unwrap();
        } else {
            drop(body);
        }
        unread.settle(Response::default()).await.headers().contains_key(header::CONNECTION)
    }

    #[tokio::test]
    async fn only_a_large_body_that_is_left_unread_costs_the_connection() {
        assert!(closes(5000, false).await);
        assert!(!closes(5000, true).await && !closes(200, false).await && !closes(0, false).await);
    }
}
