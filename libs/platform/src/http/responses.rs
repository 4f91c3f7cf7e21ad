//! The answers that routes give on success.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use errors::{Problem, Reply};
use serde::Serialize;

/// File systems take 255 bytes, with the extension.
const MAX_STEM_BYTES: usize = 240;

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

/// Makes a file's name, without its extension, from a title that may hold a user's text.
pub fn file_stem(title: &str) -> String {
    let words = title.split(|character: char| !character.is_alphanumeric() && character != '-');
    let mut stem = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    stem.truncate(stem.floor_char_boundary(MAX_STEM_BYTES));
    stem
}

/// The `Content-Disposition` of a download. The name must come from [`file_stem`].
pub fn attachment(name: &str) -> String {
    let ascii = name.replace(|character: char| !character.is_ascii(), "_");
    let encoded = percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC);
    format!("attachment; filename=\"{ascii}\"; filename*=UTF-8''{encoded}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_becomes_a_name_that_can_hold_no_path_or_header() {
        let stem = file_stem("Statement: ../Печь \"1\"\r\n, 2026-01-31");
        assert_eq!(stem, "Statement Печь 1 2026-01-31");
        assert_eq!(attachment("é 1"), "attachment; filename=\"_ 1\"; filename*=UTF-8''%C3%A9%201");
    }
}
