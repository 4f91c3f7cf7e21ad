//! The web console. Each page calls the public API with its user's session, so it can do and see
//! nothing that a client could not.

mod api;
mod charts;
mod forms;
mod pages;
mod request;
mod view;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use platform::Clock;
use platform::http::PublicUrl;
use tokio::sync::Semaphore;

use crate::request::submissions::{Submissions, count_once};

const MAX_UPLOADS: usize = 2;

/// The content security policy. The hash is that of an empty style element, which plotly.js makes and
/// then fills through the CSSOM.
const SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; \
    style-src 'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='; img-src 'self' data:; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Clone)]
struct Console {
    api: Router,
    public_url: PublicUrl,
    clock: Clock,
    /// Limits how many uploaded files are in memory at once.
    upload_permits: Arc<Semaphore>,
}

/// The console's routes. The caller must refuse cross-site changes.
pub fn router(api: Router, public_url: PublicUrl) -> Router {
    let upload_permits = Arc::new(Semaphore::new(MAX_UPLOADS));
    let console = Console { api, public_url, clock: Clock::default(), upload_permits };
    pages::routes()
        .route("/assets/{name}", get(view::assets::serve))
        .route_layer(from_fn_with_state(Submissions::default(), count_once))
        .route_layer(map_response(add_security_headers))
        .with_state(console)
}

/// The page for an address that does not exist.
pub async fn not_found() -> Response {
    add_security_headers(api::Failure::missing("there is no such page").into_response()).await
}

async fn add_security_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(SECURITY_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // A one-time link has its token in the address.
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
