//! Extractors whose rejections are problems that name the field.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::{Deserialize, Serialize};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::error::Category;
use utoipa::ToSchema;

use super::{Problem, Reply};

pub const MAX_JSON_BYTES: usize = 256 << 10;
const BODY_DEADLINE: Duration = Duration::from_secs(60);
const MAX_NAME_CHARS: usize = 200;

/// A JSON body, whatever its Content-Type says.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        parse_json(&read(request).await?).map(Self)
    }
}

/// For a body whose fields are all optional, and which may then be left out.
impl<S: Sync, T: DeserializeOwned> axum::extract::OptionalFromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Reply<Option<Self>> {
        let bytes = read(request).await?;
        (!bytes.is_empty()).then(|| parse_json(&bytes).map(Self)).transpose()
    }
}

async fn read(request: Request) -> Reply<axum::body::Bytes> {
    let body = Limited::new(request.into_body(), MAX_JSON_BYTES).collect();
    Ok(match tokio::time::timeout(BODY_DEADLINE, body).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            return Err(Problem::too_large(format!(
                "the body is over {} KiB",
                MAX_JSON_BYTES >> 10
            )));
        }
        Ok(Err(error)) => {
            return Err(Problem::unparsable(format!("the body was cut off: {error}")));
        }
        Err(_) => {
            return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took over 60 s"));
        }
    })
}

/// Reads UTF-8, or UTF-16 with its byte order mark.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Reply<T> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(Problem::unparsable("the text is not UTF-8; save it as UTF-8"));
    }
    let not_json = |error: &serde_json::Error| Problem::unparsable(format!("not JSON: {error}"));
    serde_json::from_str::<IgnoredAny>(&text).map_err(|error| not_json(&error))?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text)).map_err(
        |error| {
            let (path, cause) = (error.path().to_string(), error.inner().to_string());
            let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
            let absent =
                cause.strip_prefix("missing field `").map(|name| name.trim_end_matches('`'));
            match (error.inner().classify(), path.as_str(), absent) {
                (Category::Data, ".", Some(name)) => Problem::invalid(name, "is required"),
                (Category::Data, ".", None) => {
                    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
                }
                (Category::Data, _, _) => Problem::invalid(path, cause),
                _ => not_json(error.inner()).at(path),
            }
        },
    )
}

/// The fields of a body that its type does not name.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct OtherFields(BTreeMap<String, IgnoredAny>);

impl OtherFields {
    /// A misspelt field is refused, while what GET returned can be sent back as it is.
    pub fn allow_only(&self, read_only: &[&str]) -> Reply<()> {
        match self.0.keys().find(|name| !read_only.contains(&name.as_str())) {
            Some(name) => Err(Problem::invalid(name, "unknown field")),
            None => Ok(()),
        }
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| {
            // axum's text is its own introduction, then the parameter, then the cause.
            let text = rejection.body_text();
            match text.splitn(3, ": ").collect::<Vec<_>>()[..] {
                [_, parameter, cause] => Problem::unparsable(cause).at(parameter),
                _ => Problem::unparsable(&text),
            }
        })
    }
}

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|_| Problem::unparsable("the id in the path is not a UUID").at("id"))
    }
}

/// 1 to 200 characters on one line.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.trim().is_empty() || name.contains(char::is_control) {
            return Err("give some text on one line".to_owned());
        }
        check_text(&name, MAX_NAME_CHARS)?;
        Ok(Self(name))
    }
}

/// PostgreSQL's text cannot hold NUL.
pub fn check_text(text: &str, max_chars: usize) -> Result<(), String> {
    if text.contains('\0') {
        Err("holds a NUL character".to_owned())
    } else if text.chars().count() > max_chars {
        Err(format!("is over {max_chars} characters"))
    } else {
        Ok(())
    }
}

/// Words to look for, whatever their case.
#[derive(Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Search(pub String);

impl TryFrom<String> for Search {
    type Error = String;

    fn try_from(words: String) -> Result<Self, String> {
        check_text(&words, MAX_NAME_CHARS).map(|()| Self(words.to_lowercase()))
    }
}

/// A duration of at most 366 days.
pub fn check_seconds(field: &str, seconds: Option<i32>, least: i32) -> Reply<()> {
    const MOST: i32 = 366 * 86_400;
    match seconds {
        Some(seconds) if !(least..=MOST).contains(&seconds) => {
            Err(Problem::invalid(field, format!("give {least} to {MOST} seconds")))
        }
        _ => Ok(()),
    }
}
