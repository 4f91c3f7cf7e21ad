//! The entry points that decode one request's body.

use std::borrow::Cow;
use std::io::Cursor;

use errors::{Problem, Reply};

use crate::binding::GroupContext;
use crate::collect::{Collector, MAX_BODY_BYTES, Readings, Spill, Verdict};
use crate::formats::json;
use crate::formats::line_protocol::{self, Precision};
use crate::options::{AcceptedTimes, Hints};
use crate::table::layout;
use crate::table::xlsx::{self, is_workbook};
use crate::text::source;

pub type Decoded = Reply<(Readings, Verdict)>;

const GZIP_START: &[u8] = b"\x1f\x8b";

/// Decodes JSON, SenML, CSV or XLSX, told by the body: devices often give a wrong Content-Type.
pub fn decode_body(
    body: &[u8],
    group: &GroupContext,
    hints: &Hints,
    times: AcceptedTimes,
) -> Decoded {
    read_body(body, group, hints, times, false)
}

/// Like [`decode_body`], for a user who has yet to bind the columns. So it also reads a file with no
/// bound column, or with units that do not fit their bindings.
pub fn preview(body: &[u8], group: &GroupContext, hints: &Hints, times: AcceptedTimes) -> Decoded {
    read_body(body, group, hints, times, true)
}

fn read_body(
    body: &[u8],
    group: &GroupContext,
    hints: &Hints,
    times: AcceptedTimes,
    is_preview: bool,
) -> Decoded {
    source::check_not_binary(body)?;
    let text = if is_workbook(body) {
        xlsx::check_unpacked_size(body)?;
        let sheet = hints.sheet.as_deref();
        let csv = xlsx::to_csv(Cursor::new(body), group, sheet, MAX_BODY_BYTES, || Ok(Vec::new()))?;
        String::from_utf8(csv)?.into()
    } else {
        source::decode(body, hints.charset.as_deref())?
    };
    let new_collector = || {
        let mut collector = Collector::new(group, times);
        if hints.time_zone.is_some() {
            collector.local_times.zone = hints.zone(group)?;
        }
        Reply::Ok(collector)
    };
    let mut collector = new_collector()?;
    // A title such as [Data] opens with a bracket too.
    let start = text.trim_start();
    let is_title =
        start.strip_prefix('[').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    match start.chars().next() {
        None => return Err(Problem::unparsable("the body is empty")),
        Some('{' | '[') if !is_title => json::decode(&text, &mut collector)?,
        Some(_) => {
            let purpose = layout::Purpose { is_preview, needs_times: is_workbook(body) };
            layout::decode(&text, hints, purpose, &mut collector)?;
            if matches!(collector.spill, Spill::Discard) {
                let conventions = collector.local_times.survey().conventions(hints.date_order)?;
                collector = new_collector()?;
                collector.spill = Spill::Resolve(conventions);
                layout::decode(&text, hints, purpose, &mut collector)?;
            }
        }
    }
    collector.finish(hints.date_order)
}

/// Decodes JSON by the rules of ThingsBoard's telemetry API.
pub fn thingsboard(body: &[u8], group: &GroupContext, times: AcceptedTimes) -> Decoded {
    let mut collector = Collector::new(group, times);
    collector.is_compat_api = true;
    match &*as_utf8(body)? {
        blank if blank.trim().is_empty() => return Err(Problem::unparsable("the body is empty")),
        text => json::decode(text, &mut collector)?,
    }
    collector.finish(None)
}

fn as_utf8(body: &[u8]) -> Reply<Cow<'_, str>> {
    let cause = "the body is not UTF-8 text; if it is compressed, send Content-Encoding: gzip";
    source::decode(body, None).map_err(|_| Problem::unparsable(cause))
}

/// Decodes InfluxDB's line protocol. Without a `precision`, each time's size gives its unit.
pub fn line_protocol(
    body: &[u8],
    group: &GroupContext,
    precision: Option<Precision>,
    times: AcceptedTimes,
) -> Decoded {
    let mut collector = Collector::new(group, times);
    collector.is_compat_api = true;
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
