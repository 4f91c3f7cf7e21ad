//! From a request's bytes, or a file's, to readings. Each format is a small decoder that feeds one
//! collector.

mod collector;
mod csv;
mod csv_header;
mod csv_rows;
mod file;
mod json;
mod json_walk;
mod line_protocol;
mod local_time;
mod long_form;
mod number;
mod readings;
mod senml;
mod stamp;
#[cfg(test)]
mod tests;
mod text;
mod verdict;
mod xlsx;

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::Cursor;

use collector::Collector;
use contracts::{DeviceSetup, Series, Timestamp};
pub use file::ReadingsFile;
use jiff::tz::TimeZone;
pub use line_protocol::Precision;
use platform::http::{Problem, Reply};
pub use readings::{Part, Readings};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
pub use verdict::{Rejected, Verdict};
pub use xlsx::is_workbook;

/// Of a request, once it is unpacked.
pub const MAX_BODY_BYTES: usize = 32 << 20;

/// What decoding needs to know of the sender's group.
pub struct Site {
    zone: Option<TimeZone>,
    bound_keys: HashSet<String>,
    in_batches: bool,
}

/// Tells which times can be right.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Present {
    pub now: Timestamp,
    /// Retention keeps nothing older. Null where it is off.
    pub horizon: Option<Timestamp>,
}

/// Settles what a file itself leaves open.
#[derive(Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Hints {
    /// For dates such as 01/02/2026, where both orders fit the whole file.
    #[param(inline)]
    pub date_order: Option<DateOrder>,
    /// The decimal mark of a CSV file, where numbers such as 1,250 leave it open.
    #[param(inline)]
    pub decimal: Option<DecimalMark>,
    /// The text's encoding, such as windows-1251, unless it is UTF-8 or has a byte order mark.
    /// A `charset` in the Content-Type does the same.
    pub charset: Option<String>,
    /// The sheet of a workbook in which several have readings.
    pub sheet: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DecimalMark {
    Point,
    Comma,
}

impl Site {
    pub fn new(setup: &DeviceSetup) -> anyhow::Result<Self> {
        Ok(Self {
            zone: setup.time_zone.as_deref().map(TimeZone::get).transpose()?,
            bound_keys: setup
                .bindings
                .iter()
                .flat_map(|(input, binding)| binding.keys(input))
                .collect(),
            in_batches: setup.in_batches,
        })
    }

    fn binds(&self, key: &str) -> bool {
        let names_it = |from: &String| Series::of(key).is_named_by(&Series::of(from));
        self.bound_keys.contains(key)
            || (key.ends_with('}') && self.bound_keys.iter().any(names_it))
    }

    /// A binding may claim one of these names, such as `Ts` for a steam temperature.
    fn is_time_name(&self, key: &str) -> bool {
        ["timestamp", "ts", "time"].iter().any(|name| key.eq_ignore_ascii_case(name))
            && !self.bound_keys.contains(key)
    }
}

/// The body tells its format, since senders often give a wrong Content-Type or none.
pub fn any_format(
    body: &[u8],
    site: &Site,
    hints: &Hints,
    present: Present,
) -> Reply<(Readings, Verdict)> {
    let text = if is_workbook(body) {
        xlsx::check_unpacked_size(body)?;
        let sheet =
            xlsx::to_csv(Cursor::new(body), site, hints.sheet.as_deref(), MAX_BODY_BYTES, || {
                Ok(Vec::new())
            })?;
        String::from_utf8(sheet)?.into()
    } else {
        as_text(body, hints.charset.as_deref())?
    };
    let mut collector = Collector::new(site, present);
    match text.trim_start().chars().next() {
        None => return Err(Problem::unparsable("the body is empty")),
        Some('{' | '[') => json::decode(&text, &mut collector)?,
        Some(_) => csv::decode(&text, hints, &mut collector)?,
    }
    collector.finish(hints.date_order)
}

/// Without a `precision`, a time's size tells it.
pub fn line_protocol(
    body: &[u8],
    site: &Site,
    precision: Option<Precision>,
    present: Present,
) -> Reply<(Readings, Verdict)> {
    let mut collector = Collector::new(site, present);
    line_protocol::decode(&as_text(body, None)?, precision, &mut collector);
    collector.finish(None)
}

fn as_text<'a>(body: &'a [u8], charset: Option<&str>) -> Reply<Cow<'a, str>> {
    match text::encoding(charset)?.decode(body) {
        (text, _, false) => Ok(text),
        (_, used, true) => Err(text::undecodable(used)),
    }
}
