//! Finds a CSV file's header, its delimiter, and the columns that hold the time.

use contracts::{BATCH_KEY, KeyIndex, Timestamp};
use csv::{Reader, ReaderBuilder, StringRecord};
use jiff::tz::{Offset, TimeZone};
use platform::http::{Problem, Reply};

use crate::collector::Collector;
use crate::readings::MAX_KEYS_IN_READING;
use crate::stamp::{self, Stamp, excerpt};
use crate::{Site, long_form};

/// How far down a header is looked for, below titles and notes.
const ROWS_ABOVE_HEADER: usize = 30;
/// How far below it the first data is looked for, since a row of units may stand between.
const SAMPLE_ROWS: usize = 3;

pub struct Header {
    pub delimiter: u8,
    /// Its position among the rows that are not empty.
    pub row: usize,
    pub names: Vec<String>,
    /// None, one, or a date's and a clock time's.
    pub time_columns: Vec<usize>,
    /// Whether the time is a spreadsheet's number of days.
    pub counts_days: bool,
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

/// Any column may hold large numbers, so only the first is taken for Unix time without a name.
fn holds_time(record: &StringRecord, column: usize) -> bool {
    record.get(column).is_some_and(|cell| match stamp::parse(cell) {
        Ok(Stamp::Instant(instant)) => {
            instant >= Timestamp::YEAR_2000 && (column == 0 || cell.contains(':'))
        }
        Ok(_) => {
            column == 0 || cell.contains([':', '/', '-']) || cell.trim().len() == "31.01.2026".len()
        }
        Err(_) => false,
    })
}

/// A header in another letter case still names its bound key.
pub fn key_name(typed: &str, site: &Site) -> String {
    let typed = typed.trim();
    let lower = typed.to_lowercase();
    if site.in_batches && lower == BATCH_KEY {
        return lower;
    }
    let mut alike = site.bound_keys.iter().filter(|key| key.to_lowercase() == lower);
    alike.next().filter(|_| alike.next().is_none()).map_or(typed, String::as_str).to_owned()
}

pub fn names(record: &StringRecord, site: &Site) -> Vec<String> {
    let mut names: Vec<_> =
        record.iter().take(2 * MAX_KEYS_IN_READING).map(|name| key_name(name, site)).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

fn time_columns(names: &[String], site: &Site, sample: &[StringRecord]) -> Vec<usize> {
    let free = || (0..names.len()).filter(|column| !site.bound_keys.contains(&names[*column]));
    let named = |wanted: &str| free().find(|column| names[*column].eq_ignore_ascii_case(wanted));
    let has_clock_time = |column: &usize| {
        sample.iter().any(|row| row.get(*column).and_then(stamp::clock_time).is_some())
    };
    let dated = ["timestamp", "time", "datetime", "date"]
        .into_iter()
        .filter_map(named)
        .find(|column| !has_clock_time(column));
    let dated = dated
        .or_else(|| free().find(|column| sample.iter().any(|row| holds_time(row, *column))))
        .or(named("ts"))
        .or(named("time"))
        .or(names.first().filter(|first| first.is_empty()).map(|_| 0));
    let Some(dated) = dated else { return Vec::new() };
    let cells = || sample.iter().filter_map(|row| row.get(dated));
    let only_dates = cells().any(stamp::is_date_alone) && !cells().any(|cell| cell.contains(':'));
    std::iter::once(dated).chain(free().find(has_clock_time).filter(|_| only_dates)).collect()
}

impl Header {
    /// The row, and the delimiter, that give the most bound keys and a time column.
    pub fn find(text: &str, site: &Site) -> Option<Self> {
        let (mut best, mut best_score) = (None, (0, 0));
        for delimiter in *b",;\t" {
            let mut reader = reader(text, delimiter);
            let rows = reader.records().map_while(Result::ok).filter(|record| !is_empty(record));
            let rows: Vec<_> = rows.take(ROWS_ABOVE_HEADER).collect();
            for (row, record) in
                rows.iter().enumerate().take_while(|(_, record)| !holds_time(record, 0))
            {
                let names = names(record, site);
                let bound = names.iter().filter(|name| site.binds(name)).count();
                // With a row for each tag, it is the data that names the bound keys.
                let bound = bound + 2 * usize::from(long_form::Columns::of(&names).is_some());
                let named_time = usize::from(names.iter().any(|name| site.is_time_name(name)));
                let time_columns = time_columns(
                    &names,
                    site,
                    &rows[row + 1..rows.len().min(row + 1 + SAMPLE_ROWS)],
                );
                let score = (2 * bound + named_time + time_columns.len().min(1), names.len());
                if score.0 > 0 && score > best_score && (bound > 0 || names.len() > 1) {
                    let in_days = |row: &StringRecord| {
                        time_columns
                            .first()
                            .and_then(|column| stamp::spreadsheet_days(row.get(*column)?))
                    };
                    let counts_days = rows[row + 1..].iter().any(|row| in_days(row).is_some());
                    (best, best_score) =
                        (Some(Self { delimiter, row, names, time_columns, counts_days }), score);
                }
            }
        }
        best
    }

    /// The zone that the time column's name gives: `Time (UTC)`, `timestamp_utc`, `Time GMT+5:30`.
    pub fn zone(&self) -> Option<TimeZone> {
        self.time_columns.iter().find_map(|column| {
            let name = self.names[*column].to_lowercase().replace("gmt", "utc").replace(' ', "");
            let rest = name.split_once("utc")?.1;
            let Some(digits) = rest.strip_prefix(['+', '-']) else { return Some(TimeZone::UTC) };
            let mut numbers = digits
                .split(|c: char| !c.is_ascii_digit())
                .map(|number| number.parse::<u16>().ok());
            let (hours, minutes) = match numbers.next()?? {
                both @ 100.. => (both / 100, both % 100),
                hours => (hours, numbers.next().flatten().unwrap_or(0)),
            };
            let seconds = (i32::from(hours) * 60 + i32::from(minutes))
                * if rest.starts_with('-') { -60 } else { 60 };
            Offset::from_seconds(seconds).ok().map(TimeZone::fixed)
        })
    }

    /// `None` for the time and for a column without a name.
    pub fn keys(&self, collector: &mut Collector) -> Reply<Vec<Option<KeyIndex>>> {
        let refuse = |cause: String| Problem::invalid("header", cause);
        if self.names.len() > MAX_KEYS_IN_READING + self.time_columns.len() {
            return Err(refuse(format!("it has over {MAX_KEYS_IN_READING} keys")));
        }
        let mut keys = Vec::new();
        for (column, name) in self.names.iter().enumerate() {
            let is_key = !name.is_empty() && !self.time_columns.contains(&column);
            let key = is_key.then(|| collector.key(name)).transpose().map_err(refuse)?;
            if key.is_some() && keys.contains(&key) {
                return Err(refuse(format!("two columns are named {}", excerpt(name))));
            }
            keys.push(key);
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
            [date, time] if !record[time].is_empty() => {
                stamp::parse(&format!("{} {}", &record[date], &record[time]))
            }
            [_, time] => stamp::parse(&record[time]),
            _ => Ok(Stamp::Absent),
        }
    }
}
