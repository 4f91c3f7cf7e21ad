//! Finds a CSV file's header and its delimiter.

use std::collections::HashSet;

use contracts::{BATCH_KEY, KeyIndex};
use csv::{Reader, ReaderBuilder, StringRecord};
use jiff::tz::TimeZone;
use platform::http::{Problem, Reply};

use crate::collector::Collector;
use crate::readings::MAX_KEYS_IN_READING;
use crate::stamp::{self, Stamp, excerpt};
use crate::time_columns::{self, holds_time, is_time_name};
use crate::{Site, long_form};

/// How far down a header is looked for, below titles and notes.
const ROWS_ABOVE_HEADER: usize = 200;
/// How far below it the first data is looked for, since a row of units may stand between.
const SAMPLE_ROWS: usize = 3;

pub struct Header {
    pub delimiter: u8,
    /// Its position among the rows that are not empty.
    pub row: usize,
    pub names: Vec<String>,
    /// None, one, or a date's and a clock time's.
    pub time_columns: Vec<usize>,
    /// Those that must agree with them.
    pub further_time_columns: Vec<usize>,
    /// Whether the time is a spreadsheet's number of days.
    pub counts_days: bool,
    /// Whether it has a time, and a bound key or a column of tags.
    pub is_of_readings: bool,
}

pub fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

pub fn is_empty(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

/// After `, ` the reader takes a cell's quotes for part of its text.
pub fn trimmed(cell: &str) -> &str {
    let inside = cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.filter(|_| cell.starts_with(' ')).unwrap_or(cell).trim()
}

/// In lower case, with its words joined. Between digits a space or a dash still tells tags apart.
fn folded(name: &str) -> String {
    let mut folded = String::new();
    for word in name.to_lowercase().split([' ', '_', '-']) {
        let joins = folded.ends_with(char::is_alphabetic) && word.starts_with(char::is_alphabetic);
        folded.extend([if joins { "" } else { " " }, word]);
    }
    folded
}

/// `WETFEED`, `Wet Feed` and `wet_feed` still name the bound key `wetFeed`.
pub fn key_name(typed: &str, site: &Site) -> String {
    if site.bound.contains_key(typed) {
        return typed.to_owned();
    }
    if site.in_batches && typed.eq_ignore_ascii_case(BATCH_KEY) {
        return BATCH_KEY.to_owned();
    }
    let typed_folded = folded(typed);
    let mut alike = site.bound.keys().filter(|key| folded(key) == typed_folded);
    alike.next().filter(|_| alike.next().is_none()).map_or(typed, |key| key.as_str()).to_owned()
}

pub fn names(record: &StringRecord, site: &Site) -> Vec<String> {
    let mut names: Vec<_> = record
        .iter()
        .take(2 * MAX_KEYS_IN_READING)
        .map(|name| key_name(trimmed(name), site))
        .collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

fn names_time(record: &StringRecord) -> bool {
    record.iter().take(2 * MAX_KEYS_IN_READING).any(is_time_name)
}

/// A tag such as 10-20-30 looks like a date, so a header is told by its name for the time.
fn is_data(record: &StringRecord) -> bool {
    (0..record.len().min(2 * MAX_KEYS_IN_READING)).any(|column| holds_time(record, column))
        && !names_time(record)
}

/// The first rows, up to a few below one that names a time.
fn first_rows(text: &str, delimiter: u8) -> Vec<StringRecord> {
    let (mut rows, mut data_rows) = (Vec::new(), None);
    for record in
        reader(text, delimiter).records().map_while(Result::ok).filter(|record| !is_empty(record))
    {
        data_rows = if names_time(&record) {
            Some(0)
        } else {
            data_rows.map(|count| count + usize::from(holds_time(&record, 0)))
        };
        rows.push(record);
        if data_rows == Some(4 * SAMPLE_ROWS) || rows.len() == ROWS_ABOVE_HEADER + SAMPLE_ROWS {
            break;
        }
    }
    rows
}

impl Header {
    /// The row, and the delimiter, that give the most bound keys and a time column.
    pub fn find(text: &str, site: &Site) -> Option<Self> {
        let (mut best, mut best_score) = (None, (0, 0));
        for delimiter in b",;\t|"
            .iter()
            .copied()
            .filter(|delimiter| *delimiter == b',' || text.as_bytes().contains(delimiter))
        {
            let rows = first_rows(text, delimiter);
            for (row, record) in rows.iter().enumerate().filter(|(_, record)| !is_data(record)) {
                let (names, sample) =
                    (names(record, site), &rows[row + 1..rows.len().min(row + 1 + SAMPLE_ROWS)]);
                let bound = names.iter().filter(|name| site.binds(name)).count();
                // With a row for each tag, it is the data that names the bound keys.
                let bound = bound + 2 * usize::from(long_form::Columns::of(&names, site).is_some());
                let named_time = usize::from(names.iter().any(|name| site.is_time_name(name)));
                let time_columns = time_columns::find(&names, site, sample);
                let score = (2 * bound + named_time + time_columns.len().min(1), names.len());
                if score.0 > 0 && score > best_score && (bound > 0 || names.len() > 1) {
                    let in_days = |row: &StringRecord| {
                        time_columns
                            .first()
                            .and_then(|column| stamp::spreadsheet_days(row.get(*column)?))
                    };
                    best_score = score;
                    best = Some(Self {
                        delimiter,
                        row,
                        counts_days: rows[row + 1..].iter().any(|row| in_days(row).is_some()),
                        is_of_readings: bound > 0 && !time_columns.is_empty(),
                        further_time_columns: time_columns::of_single_tags(
                            &names,
                            site,
                            sample,
                            &time_columns,
                        ),
                        names,
                        time_columns,
                    });
                }
            }
        }
        best
    }

    pub fn zone(&self, site: &Site) -> Reply<Option<TimeZone>> {
        let mut named = self
            .time_columns
            .iter()
            .map(|column| time_columns::zone_in(&self.names[*column], site.zone.as_ref()));
        named
            .find_map(Result::transpose)
            .transpose()
            .map_err(|cause| Problem::invalid("header", cause))
    }

    /// `None` for the time and for a column without a name. A name that repeats is numbered,
    /// unless a binding would have to choose.
    pub fn keys(&self, collector: &mut Collector) -> Reply<Vec<Option<KeyIndex>>> {
        let refuse = |cause: String| Problem::invalid("header", cause);
        if self.names.len() > MAX_KEYS_IN_READING + self.time_columns.len() {
            return Err(refuse(format!("it has over {MAX_KEYS_IN_READING} keys")));
        }
        let (mut keys, mut taken) = (Vec::new(), HashSet::new());
        for (column, name) in self.names.iter().enumerate() {
            if name.is_empty() || self.time_columns.contains(&column) {
                keys.push(None);
            } else if taken.insert(name) {
                keys.push(Some(collector.key(name).map_err(refuse)?));
            } else if collector.site.binds(name) || name == BATCH_KEY {
                return Err(refuse(format!("two columns are named {}", excerpt(name))));
            } else {
                keys.push(Some(
                    collector.key(&format!("{name} (column {})", column + 1)).map_err(refuse)?,
                ));
            }
        }
        Ok(keys)
    }

    pub fn check_width(&self, record: &StringRecord) -> Result<(), String> {
        let (found, named) = (record.len(), self.names.len());
        if found < named || record.iter().skip(named).any(|cell| !cell.is_empty()) {
            return Err(format!("the row has {found} cells and the header {named}"));
        }
        Ok(())
    }

    pub fn stamp(&self, record: &StringRecord) -> Result<Stamp, String> {
        match self.time_columns[..] {
            [column]
                if self.counts_days
                    && let Some(stamp) = stamp::spreadsheet_days(&record[column]) =>
            {
                Ok(stamp)
            }
            [column] => stamp::parse(&record[column]),
            [date, time] => stamp::parse_apart(&record[date], &record[time]),
            _ => Ok(Stamp::Absent),
        }
    }
}
