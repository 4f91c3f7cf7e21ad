//! A historian's export with a row for each tag: `time,tag,value,status`.

use std::collections::HashSet;

use platform::http::{Problem, Reply};

use crate::DecimalMark;
use crate::collector::Collector;
use crate::csv::add_cell;
use crate::csv_header::{Header, key_name};
use crate::csv_rows::each_row;
use crate::readings::MAX_KEYS_IN_READING;
use crate::stamp::{Stamp, excerpt};
use crate::text::Text;

pub struct Columns {
    tag: usize,
    pub value: usize,
    status: Option<usize>,
    zero_is_good: bool,
}

impl Columns {
    pub fn of(names: &[String]) -> Option<Self> {
        let named = |wanted: &[&str]| {
            names
                .iter()
                .position(|name| wanted.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)))
        };
        let (tag, value) =
            (named(&["tag", "tagname", "tag name", "tag_name"])?, named(&["value"])?);
        Some(Self {
            tag,
            value,
            status: named(&["status", "quality", "statuscode"]),
            zero_is_good: false,
        })
    }

    pub fn surveyed(self, text: &Text, header: &Header) -> Reply<Self> {
        Ok(Self { zero_is_good: zero_is_good(text, header, &self)?, ..self })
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
        // A tag that comes again starts another reading: the hour may be one that occurs twice.
        let ends = |pending: &mut Pending| {
            pending.written_time != written_time
                || tags.contains(&name)
                || tags.len() > MAX_KEYS_IN_READING
        };
        flush(pending.take_if(ends), collector);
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
        tags.insert(name.clone());
        reading.cells.push((name, cell));
        collector.spill_when_full()
    })?;
    flush(pending, collector);
    Ok(())
}

/// Codes from 192 to 219 are the good qualities of classic OPC.
fn is_good(status: &str, zero_is_good: bool) -> bool {
    match status.parse::<u32>() {
        Ok(0) => zero_is_good,
        Ok(code) => code == 1 || (192..=219).contains(&code),
        Err(_) => {
            let status = status.to_lowercase();
            status.starts_with("good") || ["", "ok", "true"].contains(&status.as_str())
        }
    }
}

/// OPC UA calls status 0 good, and classic OPC calls quality 0 bad.
fn zero_is_good(text: &Text, header: &Header, columns: &Columns) -> Reply<bool> {
    let Some(column) =
        columns.status.filter(|column| !header.names[*column].eq_ignore_ascii_case("quality"))
    else {
        return Ok(false);
    };
    let (mut zero, mut one, mut classic) = (false, false, false);
    each_row(text, header, |_, record| {
        match record.get(column).and_then(|status| status.parse::<u32>().ok()) {
            Some(0) => zero = true,
            Some(1) => one = true,
            Some(192..=219) => classic = true,
            _ => {}
        }
        Ok(())
    })?;
    if zero && one {
        return Err(Problem::invalid(
            "header",
            "the status is 0 in some rows and 1 in others; write Good and Bad instead",
        ));
    }
    Ok(!classic)
}
