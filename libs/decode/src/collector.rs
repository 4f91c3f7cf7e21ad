//! Takes rows from any format, applies the limits, and keeps account of what was left out.

use std::collections::HashSet;

use contracts::{BATCH_KEY, KeyIndex, MAX_KEY_BYTES, Series, Timestamp, Value};
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use platform::http::Reply;

use crate::local_time::{self, Habits, Survey};
use crate::readings::{
    MAX_KEY_TABLE_BYTES, MAX_KEYS_IN_READING, MAX_READING_BYTES, Place, Readings, Row,
};
use crate::stamp::{Stamp, WallTime, excerpt};
use crate::verdict::{MAX_LISTED, Rejected, Skipped, Verdict};
use crate::{DateOrder, Present, Site, number};

const MAX_SECONDS_AHEAD: i32 = 600;
/// Of a key with its measurement and tags.
pub const MAX_SERIES_BYTES: usize = 1024;
const MAX_BATCH_BYTES: usize = 200;
/// A file's readings are handed on whenever there are this many rows, or bytes of values.
const SPILL_ROWS: usize = 5000;
const SPILL_BYTES: usize = 256 << 10;
/// Stands for a local time until the whole request has been read.
const UNSETTLED: Timestamp = Timestamp::EPOCH;

pub enum Cell<'a> {
    Number(f64),
    Text(&'a str),
}

/// What becomes of the rows while more are still to be read.
pub enum Spill<'a> {
    /// A request is kept whole.
    Keep,
    /// A file's first reading only surveys it.
    Discard,
    To(Habits, &'a mut dyn FnMut(Readings, u64) -> Reply<()>),
}

struct Key {
    bound: bool,
    names_batch: bool,
    /// The index of the last row that had it.
    last_row: Option<u32>,
    skipped: Option<Skipped>,
}

pub struct Collector<'a> {
    pub site: &'a Site,
    pub present: Present,
    pub spill: Spill<'a>,
    /// Whether a reading is spread over many rows, so that `accepted` counts times instead.
    pub counts_times: bool,
    /// Of times without an offset.
    pub zone: Option<TimeZone>,
    survey: Survey,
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
    pub fn new(site: &'a Site, present: Present) -> Self {
        Self {
            site,
            present,
            spill: Spill::Keep,
            counts_times: false,
            zone: site.zone.clone(),
            survey: Survey::default(),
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
        if name.is_empty()
            || Series::of(name).name.len() > MAX_KEY_BYTES
            || name.len() > MAX_SERIES_BYTES
        {
            return Err(format!(
                "the key {} is empty or over {MAX_KEY_BYTES} bytes, or over {MAX_SERIES_BYTES} with its tags",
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
        let (bound, names_batch) =
            (self.site.binds(name), self.site.in_batches && name == BATCH_KEY);
        let key = Key { bound, names_batch, last_row: None, skipped: None };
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

    /// Counts a row that holds no reading and is no fault.
    pub fn pass_row(&mut self) {
        self.place.index += 1;
    }

    pub fn rows_read(&self) -> u64 {
        self.place.index.into()
    }

    pub fn key_names(&self) -> Vec<String> {
        self.keys.keys().cloned().collect()
    }

    pub fn cell(&mut self, index: KeyIndex, cell: Cell) -> Result<(), String> {
        let (name, key) =
            self.keys.get_index_mut(index as usize).expect("the index came from `key`");
        if key.last_row.replace(self.place.index) == Some(self.place.index) {
            return Err(format!("the key {} is given twice", excerpt(name)));
        }
        let value = match cell {
            Cell::Number(number) => Ok(Value::Number(number)),
            Cell::Text(text) if key.names_batch && text.len() > MAX_BATCH_BYTES => {
                return Err(format!("the name of the batch is over {MAX_BATCH_BYTES} bytes"));
            }
            // No name says that no batch is in the kiln.
            Cell::Text(text) if key.names_batch && number::is_dead_probe(text.trim()) => {
                Ok(Value::Text("".into()))
            }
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
        let mut row = Row { timestamp: self.present.now, place: self.place, bytes };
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
                let batch = self.keys.get_index_of(BATCH_KEY).map(|key| key as KeyIndex);
                self.untimed_keys.extend(self.row_keys.iter().filter(|key| Some(**key) != batch));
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
        } else if instant > self.present.now.plus_seconds(MAX_SECONDS_AHEAD) {
            Err(format!("the time {instant} is more than 10 minutes ahead, in the future"))
        } else if let Some(horizon) = self.present.horizon.filter(|horizon| instant < *horizon) {
            Err(format!(
                "the time {instant} is older than the workspace's retention horizon, {horizon:.0}"
            ))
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

    /// Takes the waiting local times into the survey.
    pub fn survey_times(&mut self) -> &Survey {
        if let Some(zone) = &self.zone {
            self.local_times.iter().for_each(|time| self.survey.add(*time, zone));
        }
        &self.survey
    }

    fn settle_local_rows(&mut self, habits: Habits) {
        let Some(zone) = self.zone.clone().filter(|_| !self.local_times.is_empty()) else { return };
        let times = std::mem::take(&mut self.local_times);
        let mut settled = local_time::settle(&times, habits, &zone);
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
    }

    fn take_readings(&mut self, habits: Habits) -> Reply<Readings> {
        self.settle_local_rows(habits);
        for place in self.readings.merge()? {
            self.reject(place, too_large());
        }
        self.verdict.accepted += self.readings.len();
        Ok(std::mem::take(&mut self.readings))
    }

    /// Call it between rows.
    pub fn spill_when_full(&mut self) -> Reply<()> {
        let is_full =
            self.readings.len() >= SPILL_ROWS || self.readings.values.0.len() >= SPILL_BYTES;
        match (&self.spill, self.local_times.last().zip(self.zone.as_ref())) {
            (Spill::To(habits, _), Some((last, zone)))
                if is_full && habits.awaits_more(last, zone) =>
            {
                Ok(())
            }
            _ if is_full => self.spill_all(),
            _ => Ok(()),
        }
    }

    pub fn spill_all(&mut self) -> Reply<()> {
        match self.spill {
            Spill::Keep => {}
            Spill::Discard => {
                self.survey_times();
                (self.readings, self.local_times) = Default::default();
            }
            Spill::To(habits, _) => {
                let readings = Readings { keys: self.key_names(), ..self.take_readings(habits)? };
                if let Spill::To(_, take) = &mut self.spill {
                    take(readings, self.place.index.into())?;
                }
            }
        }
        Ok(())
    }

    pub fn into_verdict(self) -> Verdict {
        self.close().0
    }

    /// The whole of a request.
    pub fn finish(mut self, date_order: Option<DateOrder>) -> Reply<(Readings, Verdict)> {
        let habits = self.survey_times().habits(date_order)?;
        let readings = self.take_readings(habits)?;
        let (verdict, keys) = self.close();
        Ok((Readings { keys, ..readings }, verdict))
    }

    fn close(self) -> (Verdict, Vec<String>) {
        let Self { mut verdict, keys, place, counts_times, .. } = self;
        if !counts_times {
            verdict.accepted = place.index as usize - verdict.rejected_count;
        }
        verdict.rejected.sort_by_key(|rejected| rejected.index);
        let mut names = Vec::with_capacity(keys.len());
        for (name, key) in keys {
            if !key.bound && !key.names_batch && verdict.unbound.len() < MAX_LISTED {
                verdict.unbound.push(name.clone());
            }
            verdict.skipped.extend(key.skipped.filter(|_| verdict.skipped.len() < MAX_LISTED));
            names.push(name);
        }
        (verdict, names)
    }
}

fn too_large() -> String {
    format!("the reading has over {MAX_KEYS_IN_READING} keys or {} KiB", MAX_READING_BYTES >> 10)
}
