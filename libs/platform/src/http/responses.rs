//! The answers that routes give on success.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use errors::{Problem, Reply};
use serde::Serialize;

pub fn created<T: Serialize>(resource: T) -> Response {
    (StatusCode::CREATED, Json(resource)).into_response()
}

/// A 202 with an empty object, since some clients parse every answer.
pub fn accepted() -> Response {
    (StatusCode::ACCEPTED, Json(serde_json::Map::new())).into_response()
}

pub fn deleted(was_there: bool, what: &str) -> Reply<StatusCode> {
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::not_found(what))
}
