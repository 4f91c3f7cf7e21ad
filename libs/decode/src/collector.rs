//! Takes rows from any format, applies the limits, and keeps account of what was left out.

use std::collections::HashSet;

use contracts::{BATCH_KEY, KeyIndex, KeyName, Timestamp, Value};
use platform::http::Reply;

use crate::keys::{Keys, Role};
use crate::local_time::{Habits, LocalTimes};
use crate::readings::{MAX_KEYS_IN_READING, MAX_READING_BYTES, Place, Readings, Row};
use crate::stamp::{Stamp, excerpt};
use crate::verdict::{MAX_LISTED, Rejected, Verdict};
use crate::{DateOrder, Present, Site, number};

const MAX_SECONDS_AHEAD: i32 = 600;

const MAX_BATCH_BYTES: usize = 200;
/// A file's readings are handed on whenever there are this many rows, or bytes of values.
const SPILL_ROWS: usize = 5000;
const SPILL_BYTES: usize = 256 << 10;
/// Stands for a local time until the whole request has been read.
const UNSETTLED: Timestamp = Timestamp::EPOCH;

pub enum Cell<'a> {
    Number(f64),
    Text(&'a str),
    /// Text by its protocol's own word, so no probe's excuse.
    Quoted(&'a str),
}

/// What becomes of the rows while more are still to be read.
pub enum Spill<'a> {
    /// A request is kept whole.
    Keep,
    /// A file's first reading only surveys it.
    Discard,
    To(Habits, &'a mut dyn FnMut(Readings, u64) -> Reply<()>),
}

pub struct Collector<'a> {
    pub site: &'a Site,
    pub present: Present,
    pub spill: Spill<'a>,
    /// Whether a reading is spread over many rows, so that `accepted` counts times instead.
    pub counts_times: bool,
    /// For InfluxDB's and ThingsBoard's clients, whose servers pass over a row without a value,
    /// and let the last of several untimed values win.
    pub is_foreign: bool,
    pub keys: Keys,
    /// Of the rows that are `UNSETTLED`.
    pub local_times: LocalTimes,
    readings: Readings,
    untimed_keys: HashSet<KeyIndex>,
    verdict: Verdict,
    /// The row that is being read, and its keys so far.
    place: Place,
    row_keys: Vec<KeyIndex>,
    row_start: usize,
    /// Whether it lacks a value of a batch's charge, and whether one of any other input.
    row_lacks: (bool, bool),
}

impl<'a> Collector<'a> {
    pub fn new(site: &'a Site, present: Present) -> Self {
        let mut local_times = LocalTimes::default();
        local_times.zone.clone_from(&site.zone);
        Self {
            site,
            present,
            spill: Spill::Keep,
            counts_times: false,
            is_foreign: false,
            keys: Keys::new(),
            local_times,
            readings: Readings::default(),
            untimed_keys: HashSet::new(),
            verdict: Verdict::default(),
            place: Place::default(),
            row_keys: Vec::with_capacity(16),
            row_start: 0,
            row_lacks: (false, false),
        }
    }

    pub fn key(&mut self, name: &str) -> Result<KeyIndex, String> {
        self.keys.index(name, self.site)
    }

    /// Reads one row. `fill` adds its cells and gives its time, or the reason to reject it.
    pub fn row(&mut self, line: u32, fill: impl FnOnce(&mut Self) -> Result<Stamp, String>) {
        (self.place.line, self.row_start, self.row_lacks) =
            (line, self.readings.values.0.len(), (false, false));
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

    pub fn cell(&mut self, key: KeyIndex, cell: Cell) -> Result<(), String> {
        self.keys.note_use(key, self.place.index)?;
        let value = match (cell, self.keys.role(key)) {
            (Cell::Number(number), _) => Ok(Value::Number(number)),
            (Cell::Text(text) | Cell::Quoted(text), Role::Batch) => match text.trim() {
                name if name.len() > MAX_BATCH_BYTES => {
                    return Err(format!("the name of the batch is over {MAX_BATCH_BYTES} bytes"));
                }
                // No name says that no batch is in the kiln.
                name => Ok(Value::Text(if number::is_dead_probe(name) { "" } else { name }.into())),
            },
            (Cell::Text(text) | Cell::Quoted(text), Role::Bound | Role::Charge) => {
                number::plain(text.trim()).map(Value::Number).ok_or(text)
            }
            (Cell::Text(text), Role::Unbound) if number::is_dead_probe(text.trim()) => Err(text),
            (Cell::Text(text) | Cell::Quoted(text), Role::Unbound) => Ok(Value::Text(text.into())),
        };
        match value {
            Ok(value) => {
                self.readings.values.push(key, &value);
                self.row_keys.push(key);
            }
            Err(text) => self.skip(key, || format!("{} is not a number", excerpt(text))),
        }
        if self.row_keys.len() > MAX_KEYS_IN_READING
            || self.readings.values.0.len() - self.row_start > MAX_READING_BYTES
        {
            return Err(too_large());
        }
        Ok(())
    }

    /// Leaves a value out of its row.
    pub fn skip(&mut self, key: KeyIndex, reason: impl FnOnce() -> String) {
        self.row_lacks.0 |= self.keys.role(key) == Role::Charge;
        self.row_lacks.1 |= self.keys.role(key) == Role::Bound;
        self.keys.skip(key, reason);
    }

    fn keep_row(&mut self, stamp: Stamp) -> Result<(), String> {
        // Left alone, the batch of a lab's failed sample would pass for the one in the kiln.
        let is_bare_note = self.row_lacks == (true, false)
            && self.row_keys.iter().all(|key| self.keys.role(*key) == Role::Batch);
        if self.row_keys.is_empty() || is_bare_note {
            if let Stamp::Local(wall) = stamp {
                self.local_times.add(wall, false);
            }
            return if self.is_foreign {
                Ok(())
            } else {
                Err("the row has no usable value".to_owned())
            };
        }
        let bytes = self.row_start as u32..self.readings.values.0.len() as u32;
        let timestamp = match stamp {
            Stamp::Instant(instant) => self.check_time(instant)?,
            Stamp::Local(wall) if self.local_times.zone.is_none() && wall.offset.is_none() => {
                return Err("the time has no offset, and the group has no timeZone".to_owned());
            }
            Stamp::Local(wall) => {
                self.local_times.add(wall, true);
                UNSETTLED
            }
            Stamp::Absent => {
                let repeats = |key: &&KeyIndex| {
                    self.untimed_keys.contains(key) && self.keys.name(**key) != BATCH_KEY
                };
                if let Some(repeated) =
                    self.row_keys.iter().find(repeats).filter(|_| !self.is_foreign)
                {
                    let name = excerpt(self.keys.name(*repeated));
                    return Err(format!(
                        "the row has no timestamp and repeats the key {name} of an earlier one"
                    ));
                }
                self.untimed_keys.extend(&self.row_keys);
                self.readings.has_untimed = true;
                self.present.now
            }
        };
        self.readings.rows.push(Row { timestamp, place: self.place, bytes });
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

    fn settle_local_rows(&mut self, habits: Habits) {
        let mut settled = self.local_times.settle(habits).into_iter();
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
        let replaced =
            |key| self.keys.skip(key, || "a later row of the same time replaced it".to_owned());
        for place in self.readings.merge(replaced)? {
            self.reject(place, too_large());
        }
        self.verdict.accepted += self.readings.len();
        Ok(std::mem::take(&mut self.readings))
    }

    /// Call it between rows.
    pub fn spill_when_full(&mut self) -> Reply<()> {
        let rows = self.readings.len().max(self.local_times.len());
        let is_full = rows >= SPILL_ROWS || self.readings.values.0.len() >= SPILL_BYTES;
        match &self.spill {
            Spill::To(habits, _) if is_full && self.local_times.awaits_more(*habits) => Ok(()),
            _ if is_full => self.spill_all(),
            _ => Ok(()),
        }
    }

    pub fn spill_all(&mut self) -> Reply<()> {
        match self.spill {
            Spill::Keep => {}
            Spill::Discard => {
                self.local_times.survey();
                self.local_times.discard();
                self.readings = Readings::default();
            }
            Spill::To(habits, _) => {
                let readings = Readings { keys: self.keys.names(), ..self.take_readings(habits)? };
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
        let habits = self.local_times.survey().habits(date_order)?;
        let readings = self.take_readings(habits)?;
        let (verdict, keys) = self.close();
        Ok((Readings { keys, ..readings }, verdict))
    }

    fn close(self) -> (Verdict, Vec<KeyName>) {
        let Self { mut verdict, keys, place, counts_times, .. } = self;
        if !counts_times {
            verdict.accepted = place.index as usize - verdict.rejected_count;
        }
        verdict.rejected.sort_by_key(|rejected| rejected.index);
        let names = keys.report(&mut verdict);
        (verdict, names)
    }
}

pub fn too_large() -> String {
    format!("the reading has over {MAX_KEYS_IN_READING} keys or {} KiB", MAX_READING_BYTES >> 10)
}
