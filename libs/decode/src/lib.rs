//! From a request's bytes, or a file's, to readings. Each format is a small decoder that feeds one
//! collector.

mod cells;
mod collector;
mod column_keys;
mod csv;
mod csv_header;
mod csv_rows;
mod file;
mod fold;
mod json;
mod json_walk;
mod keys;
mod line_protocol;
mod local_time;
mod long_form;
mod names;
mod number;
mod on_change;
mod quality;
mod quality_columns;
mod quality_fields;
mod quality_names;
mod readings;
mod senml;
mod site;
mod stamp;
mod tag_times;
#[cfg(test)]
mod tests;
mod text;
mod time_columns;
mod time_names;
mod units;
mod verdict;
mod wide_form;
mod xlsx;
mod zones;

use std::borrow::Cow;
use std::io::Cursor;

use collector::Collector;
use contracts::Timestamp;
use domain::DeviceSetup;
use errors::{Problem, Reply};
pub use file::ReadingsFile;
use jiff::tz::TimeZone;
pub use keys::as_written;
pub use line_protocol::Precision;
pub use readings::{Part, Readings};
use serde::{Deserialize, Serialize};
pub use site::GroupContext;
use utoipa::{IntoParams, ToSchema};
pub use verdict::{Rejected, Verdict};
pub use xlsx::is_workbook;

/// Of a request, once it is unpacked.
pub const MAX_BODY_BYTES: usize = 32 << 20;

const GZIP_START: &[u8] = b"\x1f\x8b";

/// Tells which times can be right.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[schema(as = Present)]
pub struct AcceptedTimes {
    pub now: Timestamp,
    /// Retention keeps nothing older. Null where it is off.
    pub horizon: Option<Timestamp>,
}

// What ingest tells `heatbalance import`, so that it reads a file as the server would.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Setup {
    #[serde(flatten)]
    pub device: DeviceSetup,
    #[serde(flatten)]
    pub present: AcceptedTimes,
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
    /// The zone of times that have no offset, such as Europe/Berlin, in place of the group's.
    pub time_zone: Option<String>,
}

impl Hints {
    fn zone(&self, site: &GroupContext) -> Reply<Option<TimeZone>> {
        let Some(name) = &self.time_zone else { return Ok(site.zone.clone()) };
        let unknown =
            |_| Problem::invalid("timeZone", "unknown; give a name such as Europe/Berlin or UTC");
        TimeZone::get(name).map(Some).map_err(unknown)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DecimalMark {
    Point,
    Comma,
}

/// The body tells its format, since senders often give a wrong Content-Type or none.
pub fn any_format(
    body: &[u8],
    site: &GroupContext,
    hints: &Hints,
    present: AcceptedTimes,
) -> Reply<(Readings, Verdict)> {
    read_body(body, site, hints, present, false)
}

/// As [`any_format`], for someone who has yet to bind the columns. So it also reads a file of which
/// none is bound, or whose units do not fit their bindings.
pub fn preview(
    body: &[u8],
    site: &GroupContext,
    hints: &Hints,
    present: AcceptedTimes,
) -> Reply<(Readings, Verdict)> {
    read_body(body, site, hints, present, true)
}

fn read_body(
    body: &[u8],
    site: &GroupContext,
    hints: &Hints,
    present: AcceptedTimes,
    is_preview: bool,
) -> Reply<(Readings, Verdict)> {
    text::check_not_binary(body)?;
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
    if hints.time_zone.is_some() {
        collector.local_times.zone = hints.zone(site)?;
    }
    // A title such as [Data] opens with a bracket too.
    let is_title = text
        .trim_start()
        .strip_prefix('[')
        .is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    match text.trim_start().chars().next() {
        None => return Err(Problem::unparsable("the body is empty")),
        Some('{' | '[') if !is_title => json::decode(&text, &mut collector)?,
        Some(_) => {
            let purpose = csv::Purpose { is_preview, needs_times: is_workbook(body) };
            csv::decode(&text, hints, purpose, &mut collector)?;
        }
    }
    collector.finish(hints.date_order)
}

pub fn thingsboard(
    body: &[u8],
    site: &GroupContext,
    present: AcceptedTimes,
) -> Reply<(Readings, Verdict)> {
    let mut collector = Collector::new(site, present);
    collector.is_foreign = true;
    match &*as_utf8(body)? {
        blank if blank.trim().is_empty() => return Err(Problem::unparsable("the body is empty")),
        text => json::decode(text, &mut collector)?,
    }
    collector.finish(None)
}

fn as_utf8(body: &[u8]) -> Reply<Cow<'_, str>> {
    as_text(body, None).map_err(|_| {
        Problem::unparsable(
            "the body is not UTF-8 text; if it is compressed, send Content-Encoding: gzip",
        )
    })
}

/// Without a `precision`, a time's size tells it.
pub fn line_protocol(
    body: &[u8],
    site: &GroupContext,
    precision: Option<Precision>,
    present: AcceptedTimes,
) -> Reply<(Readings, Verdict)> {
    let mut collector = Collector::new(site, present);
    collector.is_foreign = true;
    match as_utf8(body) {
        Ok(text) => line_protocol::decode(&text, false, precision, &mut collector),
        Err(problem) if body.starts_with(GZIP_START) => return Err(problem),
        Err(_) => {
            let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(body);
            line_protocol::decode(&text, true, precision, &mut collector);
        }
    }
    collector.finish(None)
}

fn as_text<'a>(body: &'a [u8], charset: Option<&str>) -> Reply<Cow<'a, str>> {
    match text::encoding(charset)?.decode(body) {
        (text, _, false) => Ok(text),
        (_, used, true) => Err(text::undecodable(used)),
    }
}
