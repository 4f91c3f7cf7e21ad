//! The answer to a request: how many rows were accepted, and what was left out.

use std::fmt;

use axum::http::StatusCode;
use errors::Problem;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The most entries in each list of a verdict.
pub const MAX_LISTED: usize = 1000;

/// What became of the rows of a request. Each list ends after 1,000 entries.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    /// How many rows were accepted; with a row for each tag, how many times.
    pub accepted: usize,
    pub rejected_count: usize,
    pub rejected: Vec<Rejected>,
    /// Keys that no binding names. Their values are stored all the same.
    pub unbound: Vec<String>,
    /// Bound keys that a CSV or XLSX file does not have. Left out where there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<String>,
    /// Values that no balance uses: empty ones, a failed sensor's, and those marked as bad.
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Rejected {
    /// The row's position, from 0. A header and empty lines do not count.
    pub index: u32,
    /// Its line in a body that has lines, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub reason: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub key: String,
    pub count: usize,
    /// Why the first of them was left out.
    pub reason: String,
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.reason),
            None => write!(f, "index {}: {}", self.index, self.reason),
        }
    }
}

impl Verdict {
    /// Makes the error for a request of which nothing was accepted.
    pub fn into_refusal(self) -> Problem {
        let mut detail = match self.rejected.first() {
            Some(first) => format!("no reading was accepted; {first}"),
            None => "there is no reading in it".to_owned(),
        };
        if let Some(skipped) = self.skipped.first() {
            detail += &format!(" ({}: {})", skipped.key, skipped.reason);
        }
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail).with_rejected(self.rejected)
    }
}
