//! Makes each submission of a form count once. A repeat gets the answer that the first one got.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use contracts::{SESSION_COOKIE, TokenHash};
use platform::secrets;
use quick_cache::sync::Cache;
use tokio::sync::Mutex;

use super::{FormData, is_form, read_form};
use crate::api::Reply;

/// The hidden field in which each form that is shown has a new id.
const FIELD: &str = "submission";
const MAX_REMEMBERED: usize = 4096;

/// For each submission, the headers of its redirect. They are locked while it is being handled.
#[derive(Clone)]
pub struct Submissions(Arc<Cache<TokenHash, Arc<Mutex<Option<HeaderMap>>>>>);

impl Default for Submissions {
    fn default() -> Self {
        Self(Arc::new(Cache::new(MAX_REMEMBERED)))
    }
}

pub fn new_id() -> String {
    hex::encode(secrets::random::<8>())
}

/// A refused submission is not remembered, since it has changed nothing.
pub async fn count_once(
    State(seen): State<Submissions>,
    request: Request,
    next: Next,
) -> Reply<Response> {
    if !is_form(&request) {
        return Ok(next.run(request).await);
    }
    let (parts, body) = request.into_parts();
    let body = read_form(body).await?;
    let session = platform::http::cookie(&parts.headers, SESSION_COOKIE).unwrap_or_default();
    let key = secrets::hash([session.as_bytes(), parts.uri.path().as_bytes(), &body].concat());
    let has_id = FormData::parse(&body).given(FIELD).is_some();
    let request = Request::from_parts(parts, body.into());
    if !has_id {
        return Ok(next.run(request).await);
    }
    let answer = seen.0.get_or_insert_with(&key, || anyhow::Ok(Arc::default()))?;
    // A task of its own, since a second click makes the browser drop the first request midway.
    let handling = tokio::spawn(async move {
        let mut answer = answer.lock().await;
        if let Some(headers) = answer.clone() {
            return (StatusCode::SEE_OTHER, headers).into_response();
        }
        let response = next.run(request).await;
        *answer = (response.status() == StatusCode::SEE_OTHER).then(|| response.headers().clone());
        response
    });
    Ok(handling.await?)
}
