//! The HTTP/1 server: accepts connections, with or without TLS, and shuts down gracefully.

mod header_timer;
mod unread_body;

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::header_timer::{HEADER_DEADLINE, HeaderTimer};
use self::unread_body::UnreadBody;

/// How long a closing connection still reads and discards what the client sends.
const LINGER: Duration = Duration::from_secs(2);
const MAX_HEADER_BYTES: usize = 64 << 10;

/// Room for a whole plant to reconnect at once; the usual 128 would drop connections.
const BACKLOG: u32 = 4096;

pub fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stopping`, then finishes the requests that have begun.
pub async fn serve<Answer>(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    stopping: CancellationToken,
    answer: impl Fn(Request, IpAddr) -> Answer + Clone + Send + 'static,
) where
    Answer: Future<Output = Response> + Send + 'static,
{
    let connections = TaskTracker::new();
    let mut http = http1::Builder::new();
    // Some devices close their side as soon as they have written.
    http.half_close(true).header_read_timeout(HEADER_DEADLINE).max_buf_size(MAX_HEADER_BYTES);
    // Most answers are small, and copying them costs less than a vectored write.
    http.writev(false);
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        let accepted = accepted.and_then(|pair| pair.0.set_nodelay(true).map(|()| pair));
        let (socket, client) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                // Most likely out of file descriptors; some will be freed.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let answer = answer.clone();
        let service = service_fn(move |request: Request<_>| {
            let (head, body) = request.into_parts();
            let (unread, body) = UnreadBody::track(Body::new(body));
            let response = answer(Request::from_parts(head, body), client.ip().to_canonical());
            response.then(|response| unread.finish(response)).map(Ok::<_, Infallible>)
        });
        let mut http = http.clone();
        // A cancellation token of its own, so that connections do not contend for one lock at every poll.
        let stopping = stopping.child_token();
        let timer = HeaderTimer::default();
        http.timer(timer.clone());
        let tls = tls.clone();
        connections.spawn(async move {
            let mut socket = match tls {
                None => Either::Left(socket),
                Some(tls) => {
                    let handshake = timeout(HEADER_DEADLINE, Box::pin(tls.accept(socket)));
                    match stopping.run_until_cancelled(handshake).await {
                        Some(Ok(Ok(encrypted))) => Either::Right(Box::new(encrypted)),
                        _ => return,
                    }
                }
            };
            {
                let socket = InspectReader::new(&mut socket, |_| timer.mark_active());
                let mut connection = pin!(http.serve_connection(TokioIo::new(socket), service));
                if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                    connection.as_mut().graceful_shutdown();
                    connection.await.ok();
                }
            }
            // Closing on unread bytes resets the connection, and the client never sees its 413 or 401.
            let rest = timeout(LINGER, async {
                socket.shutdown().await?;
                tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
            });
            stopping.run_until_cancelled(rest).await;
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}
