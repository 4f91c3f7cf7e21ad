//! From a request's bytes to readings. Each format is a small decoder that feeds one [`Collector`].

mod collector;
mod csv;
mod csv_header;
mod json;
mod local_time;
mod number;
mod readings;
mod stamp;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use collector::Collector;
pub use collector::Verdict;
use contracts::Timestamp;
use jiff::tz::TimeZone;
use platform::http::{Problem, Reply};
use readings::Readings;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

/// What decoding needs to know of the sender's group.
pub struct Site {
    pub zone: Option<TimeZone>,
    pub bound_keys: HashSet<String>,
}

/// Settles what a file itself leaves open.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Hints {
    /// For dates such as 01/02/2026, where both orders fit the whole file.
    #[param(inline)]
    date_order: Option<DateOrder>,
    /// The decimal mark of a CSV file, where numbers such as 1,250 leave it open.
    #[param(inline)]
    decimal: Option<DecimalMark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum DecimalMark {
    Point,
    Comma,
}

impl Site {
    /// A binding may claim one of these names, such as `Ts` for a steam temperature.
    fn is_time_name(&self, key: &str) -> bool {
        ["timestamp", "ts", "time"].iter().any(|name| key.eq_ignore_ascii_case(name))
            && !self.bound_keys.contains(key)
    }
}

/// The body tells its format, since senders often give a wrong Content-Type or none.
pub fn decode(
    body: &[u8],
    site: &Site,
    hints: Hints,
    received_at: Timestamp,
) -> Reply<(Readings, Verdict)> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(body);
    if malformed {
        return Err(Problem::unparsable(
            "the body is not UTF-8 text; save it as UTF-8, and if it is compressed send Content-Encoding: gzip",
        ));
    }
    let mut collector = Collector::new(site, hints, received_at);
    match text.trim_start().chars().next() {
        None => return Err(Problem::unparsable("the body is empty")),
        Some('{' | '[') => json::decode(&text, &mut collector)?,
        Some(_) => csv::decode(&text, &mut collector)?,
    }
    collector.finish()
}
