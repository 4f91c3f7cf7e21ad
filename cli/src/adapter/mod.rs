//! `heatbalance adapter`: a receiver of reports, which stores them and reports their status.

mod inbox;

use std::path::Path;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use contracts::{Transmission, TransmissionState};
use errors::{Problem, Reply};
use inbox::Inbox;
use parking_lot::Mutex;
use platform::http::parse_json;
use platform::secrets::hash;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::installation::settings::env_var;
use crate::terminal::print_line;

const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_ID_BYTES: usize = 100;

type SharedInbox = State<Arc<Mutex<Inbox>>>;

pub async fn run(
    dir: &Path,
    listener: TcpListener,
    stopping: CancellationToken,
) -> anyhow::Result<()> {
    // Hashes are compared, so that the time taken tells nothing of the token.
    let expected =
        env_var("HEATBALANCE_ADAPTER_TOKEN").map(|token| hash(format!("Bearer {token}")));
    let check_token = move |request: Request, next: Next| async move {
        if expected.is_some() && request.headers().get(header::AUTHORIZATION).map(hash) != expected
        {
            return Err(Problem::unauthorized("this adapter needs its token"));
        }
        Ok(next.run(request).await)
    };
    let router = Router::new()
        .route("/v1/outbound", post(receive))
        .route("/v1/outbound/{id}/status", get(status))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn(check_token))
        .with_state(Arc::new(Mutex::new(Inbox::open(dir)?)));
    let address = listener.local_addr()?;
    let dir = dir.display();
    print_line(&format!("The adapter is listening on http://{address}, and files into {dir}"));
    let answer = move |request, _| {
        let router = router.clone();
        async { router.oneshot(request).await.into_response() }
    };
    platform::http::serve(listener, None, stopping, answer).await;
    Ok(())
}

async fn receive(State(inbox): SharedInbox, body: Bytes) -> Reply<impl IntoResponse> {
    let transmission: Transmission = parse_json(&body)?;
    // The id becomes a file's name.
    let id = transmission.transmission_id.as_bytes();
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    if !(1..=MAX_ID_BYTES).contains(&id.len()) || !id.iter().all(is_allowed) {
        let cause = format!("give 1 to {MAX_ID_BYTES} letters, digits, - or _");
        return Err(Problem::invalid("transmissionId", cause));
    }
    match tokio::task::spawn_blocking(move || inbox.lock().receive(&transmission)).await?? {
        Some(state) => Ok((StatusCode::ACCEPTED, Json(state))),
        None => Err(Problem::conflict("this id was taken already")),
    }
}

async fn status(
    State(inbox): SharedInbox,
    axum::extract::Path(id): axum::extract::Path<String>,
) -> Reply<Json<TransmissionState>> {
    let state = tokio::task::spawn_blocking(move || inbox.lock().state(&id)).await?;
    state.map(Json).ok_or_else(|| Problem::not_found("transmission"))
}
