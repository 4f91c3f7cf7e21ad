//! From a request's bytes to readings. Each format is a small decoder that feeds one [`Collector`].

mod collector;
mod csv;
mod csv_header;
mod json;
mod local_time;
mod long_form;
mod number;
mod readings;
mod stamp;
#[cfg(test)]
mod tests;
mod xlsx;

use std::borrow::Cow;
use std::collections::HashSet;

use collector::Collector;
pub use collector::Verdict;
use contracts::Timestamp;
use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use platform::http::{Problem, Reply};
use readings::Readings;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
pub use xlsx::is_workbook;

/// What decoding needs to know of the sender's group.
pub struct Site {
    pub zone: Option<TimeZone>,
    pub bound_keys: HashSet<String>,
}

/// Settles what a file itself leaves open.
#[derive(Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Hints {
    /// For dates such as 01/02/2026, where both orders fit the whole file.
    #[param(inline)]
    date_order: Option<DateOrder>,
    /// The decimal mark of a CSV file, where numbers such as 1,250 leave it open.
    #[param(inline)]
    decimal: Option<DecimalMark>,
    /// The text's encoding, such as windows-1251, unless it is UTF-8 or has a byte order mark.
    /// A `charset` in the Content-Type does the same.
    pub charset: Option<String>,
    /// The sheet of a workbook in which several have readings.
    sheet: Option<String>,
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
    let text = if is_workbook(body) {
        xlsx::to_csv(body, site, hints.sheet.as_deref())?.into()
    } else {
        as_text(body, &hints)?
    };
    let mut collector = Collector::new(site, &hints, received_at);
    match text.trim_start().chars().next() {
        None => return Err(Problem::unparsable("the body is empty")),
        Some('{' | '[') => json::decode(&text, &mut collector)?,
        Some(_) => csv::decode(&text, &mut collector)?,
    }
    collector.finish()
}

fn as_text<'a>(body: &'a [u8], hints: &Hints) -> Reply<Cow<'a, str>> {
    let encoding = Encoding::for_label(hints.charset.as_deref().unwrap_or("utf-8").as_bytes());
    let encoding = encoding.ok_or_else(|| {
        Problem::unparsable("unknown; give a name such as windows-1252").at("charset")
    })?;
    match encoding.decode(body) {
        (text, _, false) => Ok(text),
        (_, used, true) => Err(Problem::unparsable(format!(
            "the body is not {} text; name its encoding with ?charset=, or if it is compressed send Content-Encoding: gzip",
            used.name()
        ))),
    }
}
