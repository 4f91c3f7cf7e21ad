//! Takes rows from any format, applies the limits, and keeps account of what was left out.

use std::collections::HashSet;

use axum::http::StatusCode;
use contracts::{KeyIndex, MAX_KEY_BYTES, Timestamp, Value};
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use platform::http::{Problem, Reply};
use serde::Serialize;
use utoipa::ToSchema;

use super::readings::{
    MAX_KEY_TABLE_BYTES, MAX_KEYS_IN_READING, MAX_READING_BYTES, Place, Readings, Row,
};
use super::stamp::{Stamp, WallTime, excerpt};
use super::{Hints, Site, local_time, number};

const MAX_SECONDS_AHEAD: i32 = 600;
/// Of each list in the answer.
const MAX_LISTED: usize = 1000;
/// Stands for a local time until the whole request has been read.
const UNSETTLED: Timestamp = Timestamp::EPOCH;

/// What became of the rows of a request. Each list ends after 1,000 entries.
#[derive(Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    /// How many rows were accepted; with a row for each tag, how many times.
    pub accepted: usize,
    pub rejected_count: usize,
    pub rejected: Vec<Rejected>,
    /// Keys that no binding names. Their values are stored all the same.
    pub unbound: Vec<String>,
    /// Values left out of their rows, such as a dead probe's.
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Rejected {
    /// The row's position, from 0. A header and empty lines do not count.
    pub index: u32,
    /// Its line in a CSV or JSON Lines body, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub reason: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Skipped {
    pub key: String,
    pub count: usize,
    /// Why the first of them was left out.
    pub reason: String,
}

pub enum Cell<'a> {
    Number(f64),
    Text(&'a str),
}

struct Key {
    bound: bool,
    /// The index of the last row that had it.
    last_row: Option<u32>,
    skipped: Option<Skipped>,
}

pub struct Collector<'a> {
    pub site: &'a Site,
    pub hints: &'a Hints,
    /// Whether a reading is spread over many rows, so that `accepted` counts times instead.
    pub counts_times: bool,
    /// Of times without an offset.
    pub zone: Option<TimeZone>,
    received_at: Timestamp,
    keys: IndexMap<String, Key>,
    key_table_bytes: usize,
    readings: Readings,
    /// Of the rows that are `UNSETTLED`, in order.
    local_times: Vec<WallTime>,
    untimed_keys: HashSet<KeyIndex>,
    verdict: Verdict,
    /// The row that is being read, and its keys so far.
    place: Place,
    row_keys: Vec<KeyIndex>,
    row_start: usize,
}

impl<'a> Collector<'a> {
    pub fn new(site: &'a Site, hints: &'a Hints, received_at: Timestamp) -> Self {
        Self {
            site,
            hints,
            counts_times: false,
            zone: site.zone.clone(),
            received_at,
            keys: IndexMap::with_capacity(14),
            key_table_bytes: 0,
            readings: Readings::default(),

            local_times: Vec::new(),
            untimed_keys: HashSet::new(),
            verdict: Verdict::default(),
            place: Place::default(),
            row_keys: Vec::with_capacity(16),
            row_start: 0,
        }
    }

    pub fn key(&mut self, name: &str) -> Result<KeyIndex, String> {
        if let Some(index) = self.keys.get_index_of(name) {
            return Ok(index as KeyIndex);
        }
        if name.is_empty() || name.len() > MAX_KEY_BYTES {
            return Err(format!(
                "the key {} is empty or over {MAX_KEY_BYTES} bytes",
                excerpt(name)
            ));
        }
        self.key_table_bytes += name.len() + 2;
        if self.key_table_bytes > MAX_KEY_TABLE_BYTES {
            return Err(format!(
                "the names of this request's keys are over {} KiB",
                MAX_KEY_TABLE_BYTES >> 10
            ));
        }
        let key = Key { bound: self.site.bound_keys.contains(name), last_row: None, skipped: None };
        Ok(self.keys.insert_full(name.to_owned(), key).0 as KeyIndex)
    }

    pub fn is_bound(&self, key: KeyIndex) -> bool {
        self.keys[key as usize].bound
    }

    /// Reads one row. `fill` adds its cells and gives its time, or the reason to reject it.
    pub fn row(&mut self, line: u32, fill: impl FnOnce(&mut Self) -> Result<Stamp, String>) {
        self.place.line = line;
        self.row_start = self.readings.values.0.len();
        self.row_keys.clear();
        if let Err(reason) = fill(self).and_then(|stamp| self.keep_row(stamp)) {
            self.readings.values.0.truncate(self.row_start);
            self.reject(self.place, reason);
        }
        self.place.index += 1;
    }

    pub fn cell(&mut self, index: KeyIndex, cell: Cell) -> Result<(), String> {
        let (name, key) =
            self.keys.get_index_mut(index as usize).expect("the index came from `key`");
        if key.last_row.replace(self.place.index) == Some(self.place.index) {
            return Err(format!("the key {} is given twice", excerpt(name)));
        }
        let value = match cell {
            Cell::Number(number) => Ok(Value::Number(number)),
            Cell::Text(text) if key.bound => {
                number::plain(text.trim()).map(Value::Number).ok_or(text)
            }
            Cell::Text(text) if number::is_dead_probe(text.trim()) => Err(text),
            Cell::Text(text) => Ok(Value::Text(text.into())),
        };
        match value {
            Ok(value) => {
                self.readings.values.push(index, &value);
                self.row_keys.push(index);
            }
            Err(text) => self.skip(index, || format!("{} is not a number", excerpt(text))),
        }
        if self.row_keys.len() > MAX_KEYS_IN_READING
            || self.readings.values.0.len() - self.row_start > MAX_READING_BYTES
        {
            return Err(too_large());
        }
        Ok(())
    }

    /// Counts a value that is left out of its row.
    pub fn skip(&mut self, index: KeyIndex, reason: impl FnOnce() -> String) {
        let (name, key) =
            self.keys.get_index_mut(index as usize).expect("the index came from `key`");
        key.skipped
            .get_or_insert_with(|| Skipped { key: name.clone(), count: 0, reason: reason() })
            .count += 1;
    }

    fn keep_row(&mut self, stamp: Stamp) -> Result<(), String> {
        if self.row_keys.is_empty() {
            return Err("the row has no usable value".to_owned());
        }
        let bytes = self.row_start as u32..self.readings.values.0.len() as u32;
        let mut row = Row { timestamp: self.received_at, place: self.place, bytes };
        match stamp {
            Stamp::Instant(instant) => row.timestamp = self.check_time(instant)?,
            Stamp::Local(_) if self.zone.is_none() => {
                return Err("the time has no offset, and the group has no timeZone".to_owned());
            }
            Stamp::Local(wall_time) => {
                self.local_times.push(wall_time);
                row.timestamp = UNSETTLED;
            }
            Stamp::Absent => {
                if let Some(repeated) =
                    self.row_keys.iter().find(|key| self.untimed_keys.contains(key))
                {
                    let name = self.keys.get_index(*repeated as usize).map_or("", |(name, _)| name);
                    return Err(format!(
                        "the row has no timestamp and repeats the key {} of an earlier one",
                        excerpt(name)
                    ));
                }
                self.untimed_keys.extend(&self.row_keys);
                self.readings.has_untimed = true;
            }
        }
        self.readings.rows.push(row);
        Ok(())
    }

    fn check_time(&self, instant: Timestamp) -> Result<Timestamp, String> {
        if instant < Timestamp::YEAR_2000 {
            Err(format!(
                "the time reads as {instant}, before the year 2000; set the clock, or write it as a date or as Unix time"
            ))
        } else if instant > self.received_at.plus_seconds(MAX_SECONDS_AHEAD) {
            Err(format!("the time {instant} is more than 10 minutes ahead, in the future"))
        } else {
            Ok(instant)
        }
    }

    fn reject(&mut self, place: Place, reason: String) {
        self.verdict.rejected_count += 1;
        if self.verdict.rejected.len() < MAX_LISTED {
            let line = (place.line > 0).then_some(place.line);
            self.verdict.rejected.push(Rejected { index: place.index, line, reason });
        }
    }

    fn settle_local_rows(&mut self) -> Reply<()> {
        let Some(zone) = self.zone.clone().filter(|_| !self.local_times.is_empty()) else {
            return Ok(());
        };
        let civil = local_time::in_date_order(
            std::mem::take(&mut self.local_times),
            self.hints.date_order,
        )?;
        let mut settled = local_time::settle(&civil, &zone);
        let mut rows = std::mem::take(&mut self.readings.rows);
        rows.retain_mut(|row| {
            let Some(instant) = (row.timestamp == UNSETTLED).then(|| settled.next()).flatten()
            else {
                return true;
            };
            let checked = instant
                .map_err(|unsettled| unsettled.cause().to_owned())
                .and_then(|instant| self.check_time(instant));
            checked
                .map(|instant| row.timestamp = instant)
                .map_err(|reason| self.reject(row.place, reason))
                .is_ok()
        });
        self.readings.rows = rows;
        Ok(())
    }

    pub fn finish(mut self) -> Reply<(Readings, Verdict)> {
        self.settle_local_rows()?;
        for place in self.readings.merge()? {
            self.reject(place, too_large());
        }
        let Self { mut readings, mut verdict, keys, place, counts_times, .. } = self;
        verdict.accepted = if counts_times {
            readings.len()
        } else {
            place.index as usize - verdict.rejected_count
        };
        verdict.rejected.sort_by_key(|rejected| rejected.index);
        for (name, key) in keys {
            if !key.bound && verdict.unbound.len() < MAX_LISTED {
                verdict.unbound.push(name.clone());
            }
            verdict.skipped.extend(key.skipped.filter(|_| verdict.skipped.len() < MAX_LISTED));
            readings.keys.push(name);
        }
        if verdict.accepted > 0 {
            return Ok((readings, verdict));
        }
        let mut detail = match verdict.rejected.first() {
            Some(Rejected { line: Some(line), reason, .. }) => {
                format!("no reading was accepted; line {line}: {reason}")
            }
            Some(Rejected { index, reason, .. }) => {
                format!("no reading was accepted; index {index}: {reason}")
            }
            None => "the body holds no reading".to_owned(),
        };
        if let Some(skipped) = verdict.skipped.first() {
            detail += &format!(" ({}: {})", skipped.key, skipped.reason);
        }
        Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail).with_rejected(verdict.rejected))
    }
}

fn too_large() -> String {
    format!("the reading has over {MAX_KEYS_IN_READING} keys or {} KiB", MAX_READING_BYTES >> 10)
}
