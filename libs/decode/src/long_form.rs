//! A historian's export with a row for each tag: `time,tag,value,status`.

use std::collections::HashSet;

use platform::http::{Problem, Reply};

use crate::collector::{Collector, too_large};
use crate::csv::add_cell;
use crate::csv_header::{Header, key_name};
use crate::csv_rows::each_row;
use crate::readings::MAX_KEYS_IN_READING;
use crate::stamp::{Stamp, excerpt};
use crate::text::Text;
use crate::{DecimalMark, Site};

const TAG_NAMES: [&str; 13] = [
    "tag",
    "tagname",
    "tag name",
    "tag_name",
    "varname",
    "variable",
    "entity_id",
    "_field",
    "point",
    "signal",
    "sensor",
    "parameter",
    "name",
];
const VALUE_NAMES: [&str; 4] = ["value", "varvalue", "_value", "state"];
const STATUS_NAMES: [&str; 5] = ["opcquality", "status", "quality", "statuscode", "validity"];
/// More than a request has room for the names of.
const MOST_TAGS: usize = 100_000;

pub struct Columns {
    tag: usize,
    pub value: usize,
    status: Option<usize>,
    zero_is_good: bool,
    /// Whether each tag has all its rows together, so that the time starts again with the next.
    is_by_tag: bool,
}

impl Columns {
    pub fn of(names: &[String], site: &Site) -> Option<Self> {
        let named = |wanted: &[&str]| {
            wanted
                .iter()
                .find_map(|wanted| names.iter().position(|name| name.eq_ignore_ascii_case(wanted)))
        };
        let (tag, value) = (named(&TAG_NAMES)?, named(&VALUE_NAMES)?);
        // A file with a column for each key may have such columns too.
        if names.iter().any(|name| site.binds(name)) {
            return None;
        }
        Some(Self {
            tag,
            value,
            status: named(&STATUS_NAMES),
            zero_is_good: false,
            is_by_tag: false,
        })
    }

    /// OPC UA calls status 0 good, and classic OPC calls quality 0 bad.
    pub fn surveyed(self, text: &Text, header: &Header) -> Reply<Self> {
        let (mut zero, mut one, mut classic) = (false, false, false);
        let (mut tags, mut last_tag, mut is_by_tag) = (HashSet::new(), String::new(), true);
        each_row(text, header, |_, record| {
            match self.status.and_then(|column| status_code(record.get(column)?)) {
                Some(0) => zero = true,
                Some(1) => one = true,
                Some(192..=219) => classic = true,
                _ => {}
            }
            if let Some(tag) = record.get(self.tag).filter(|tag| is_by_tag && *tag != last_tag) {
                tag.clone_into(&mut last_tag);
                is_by_tag = tags.insert(last_tag.clone()) && tags.len() < MOST_TAGS;
            }
            Ok(())
        })?;
        let name =
            self.status.map(|column| header.names[column].to_lowercase()).unwrap_or_default();
        if zero && one && name != "validity" {
            return Err(Problem::invalid(
                "header",
                format!("the {name} is 0 in some rows and 1 in others; write Good and Bad instead"),
            ));
        }
        Ok(Self { zero_is_good: !classic && name.starts_with("status"), is_by_tag, ..self })
    }
}

/// Consecutive rows of one time.
struct Pending {
    line: u32,
    written_time: Vec<String>,
    stamp: Result<Stamp, String>,
    /// Each key with its value, or with the status that rules it out.
    cells: Vec<(String, Result<String, String>)>,
}

pub fn decode(
    text: &Text,
    header: &Header,
    columns: &Columns,
    mark: Option<DecimalMark>,
    collector: &mut Collector,
) -> Reply<()> {
    let flush = |pending: Option<Pending>, collector: &mut Collector| {
        let Some(Pending { line, stamp, cells, .. }) = pending else { return };
        collector.row(line, |collector| {
            let stamp = stamp?;
            for (name, cell) in cells {
                let key = collector.key(&name)?;
                match cell {
                    Ok(value) => add_cell(key, &value, mark, collector)?,
                    Err(status) => {
                        collector.skip(key, || format!("its status is {}", excerpt(&status)))
                    }
                }
            }
            Ok(stamp)
        });
    };

    collector.counts_times = true;
    let (mut pending, mut tags) = (None::<Pending>, HashSet::new());
    each_row(text, header, |line, record| {
        if let Err(reason) = header.check_width(record) {
            flush(pending.take(), collector);
            collector.row(line, |_| Err(reason));
            return Ok(());
        }
        let name = key_name(&record[columns.tag], collector.site);
        let written_time: Vec<_> =
            header.time_columns.iter().map(|column| record[*column].to_owned()).collect();
        let is_other_time =
            pending.as_ref().is_none_or(|pending| pending.written_time != written_time);
        let starts_series = columns.is_by_tag && is_other_time && !tags.contains(&name);
        // A tag that comes again starts another reading: the hour may be one that occurs twice.
        flush(pending.take_if(|_| is_other_time || tags.contains(&name)), collector);
        collector.local_times.series += u32::from(starts_series);
        let reading = pending.get_or_insert_with(|| {
            tags.clear();
            Pending { line, written_time, stamp: header.stamp(record), cells: Vec::new() }
        });
        let status = columns.status.map_or("", |column| &record[column]);
        let cell = if is_good(status, columns.zero_is_good) {
            Ok(record[columns.value].to_owned())
        } else {
            Err(status.to_owned())
        };
        if tags.len() == MAX_KEYS_IN_READING {
            reading.stamp = Err(too_large());
        } else {
            tags.insert(name.clone());
            reading.cells.push((name, cell));
        }
        collector.spill_when_full()
    })?;
    flush(pending, collector);
    Ok(())
}

/// pandas writes 192 as 192.0.
fn status_code(status: &str) -> Option<u32> {
    status.strip_suffix(".0").unwrap_or(status).parse().ok()
}

/// Codes from 192 to 219 are the good qualities of classic OPC, and 100 is a percentage.
fn is_good(status: &str, zero_is_good: bool) -> bool {
    match status_code(status) {
        Some(0) => zero_is_good,
        Some(code) => matches!(code, 1 | 100 | 192..=219),
        None => {
            let status = status.to_lowercase();
            status.starts_with("good") || ["", "ok", "true"].contains(&status.as_str())
        }
    }
}
