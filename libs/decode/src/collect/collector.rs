//! The collector, which takes rows from any format, applies the limits and lists what it rejects.

use std::collections::HashSet;
use std::fmt::Display;

use contracts::{BATCH_KEY, KeyIndex, KeyName, PackedValues, Timestamp, Value};
use errors::{Problem, Reply};

use crate::binding::GroupContext;
use crate::collect::keys::{Keys, Role, as_written};
use crate::collect::quality_fields::QualityFields;
use crate::collect::readings::{Readings, Row, RowPosition};
use crate::collect::verdict::{MAX_LISTED, Rejected, Verdict};
use crate::options::AcceptedTimes;
use crate::quality::flag;
use crate::text::{excerpt, number};
use crate::time::{Conventions, DateOrder, LocalTimes, Stamp};

const MAX_SECONDS_AHEAD: i32 = 600;

/// The most keys that an error message lists.
const MAX_NAMED_KEYS: usize = 20;
const MAX_BATCH_BYTES: usize = 200;
/// A file's readings are handed on whenever there are this many rows, or bytes of values.
const SPILL_ROWS: usize = 5000;
const SPILL_BYTES: usize = 256 << 10;
/// A request with more local times is read twice, since each takes memory until it is resolved.
const MAX_WAITING_TIMES: usize = 100_000;
/// The placeholder for a local time until the whole request has been read.
const UNRESOLVED: Timestamp = Timestamp::EPOCH;

pub enum Cell<'a> {
    Number(f64),
    Text(&'a str),
    /// Text that its protocol marks as a string, so it is never taken for a failed sensor's marker.
    Quoted(&'a str),
}

/// What the collector does with its rows when its buffer is full.
pub enum Spill<'a> {
    /// A request is kept whole. With very many local times, this turns into `Discard`.
    Keep,
    /// The first pass over a file only surveys it.
    Discard,
    /// The second pass over a request resolves their local times, and keeps them.
    Resolve(Conventions),
    /// That over a file hands them to a callback, with the number of rows read so far.
    To(Conventions, &'a mut dyn FnMut(Readings, u64) -> Reply<()>),
}

pub struct Collector<'a> {
    pub group: &'a GroupContext,
    pub accepted_times: AcceptedTimes,
    pub spill: Spill<'a>,
    /// Whether a reading is spread over many rows, so that `accepted` counts times instead.
    pub counts_times: bool,
    /// Whether to act as InfluxDB and ThingsBoard do: they ignore a row without a value, and let the
    /// last of several untimed values win.
    pub is_compat_api: bool,
    /// Whether the rows are from CSV or XLSX, whose quality flags are judged by the whole file.
    pub is_file: bool,
    pub keys: Keys,
    /// The local times of the rows that are `UNRESOLVED`.
    pub local_times: LocalTimes,
    readings: Readings,
    /// How many of their rows are known not to be `UNRESOLVED`.
    resolved_rows: usize,
    untimed_keys: HashSet<KeyIndex>,
    verdict: Verdict,
    row: CurrentRow,
}

/// The state of the row that is being read.
#[derive(Default)]
struct CurrentRow {
    position: RowPosition,
    /// Where its values start in the buffer of the readings.
    start: usize,
    keys: Vec<KeyIndex>,
    /// The bound keys that are null.
    nulls: Vec<KeyIndex>,
    flags: QualityFields,
    lacks_charge: bool,
    lacks_other_input: bool,
    /// How many of `keys` belong to a charge and only say that the value is lost.
    lost_charges: usize,
}

impl<'a> Collector<'a> {
    pub fn new(group: &'a GroupContext, accepted_times: AcceptedTimes) -> Self {
        Self {
            group,
            accepted_times,
            spill: Spill::Keep,
            counts_times: false,
            is_compat_api: false,
            is_file: false,
            keys: Keys::new(),
            local_times: LocalTimes::new(group.zone.clone()),
            readings: Readings::default(),
            resolved_rows: 0,
            untimed_keys: HashSet::new(),
            verdict: Verdict::default(),
            row: CurrentRow { keys: Vec::with_capacity(16), ..CurrentRow::default() },
        }
    }

    pub fn key(&mut self, name: &str) -> Result<KeyIndex, String> {
        self.keys.index(name, self.group)
    }

    /// Reads one row. `fill` adds its cells and gives its time, or the reason to reject it.
    pub fn row(&mut self, line: u32, fill: impl FnOnce(&mut Self) -> Result<Stamp, String>) {
        self.row.position.line = line;
        self.row.start = self.readings.values.0.len();
        self.row.lacks_charge = false;
        self.row.lacks_other_input = false;
        self.row.keys.clear();
        self.row.nulls.clear();
        self.row.flags.clear();
        self.row.lost_charges = 0;
        let stamp = fill(self).and_then(|stamp| self.apply_flags().map(|()| stamp));
        if let Err(reason) = stamp.and_then(|stamp| self.keep_row(stamp)) {
            self.readings.values.0.truncate(self.row.start);
            self.reject(self.row.position, reason);
        }
        self.row.position.index += 1;
    }

    /// Counts a row that holds no reading and is no fault.
    pub fn ignore_row(&mut self) {
        self.row.position.index += 1;
    }

    pub fn rows_read(&self) -> u64 {
        self.row.position.index.into()
    }

    /// Adds a value to the current row.
    pub fn cell(&mut self, key: KeyIndex, cell: Cell) -> Result<(), String> {
        let role = self.keys.role(key);
        if role == Role::Unbound && !self.is_file && self.keys.flag(key).is_some() {
            let text: &dyn Display = match &cell {
                Cell::Number(number) => number,
                Cell::Text(text) | Cell::Quoted(text) => text,
            };
            // A flag may follow each value under one name. The first is stored.
            let has_room = self.row.flags.len() < self.group.limits().keys;
            if has_room && self.row.flags.add(key, self.row.keys.len(), text) {
                return Ok(());
            }
        }
        self.keys.mark_used(key, self.row.position.index)?;
        let no_number = |text: &str| format!("{} is not a number", excerpt(text));
        match (cell, role) {
            (Cell::Number(number), _) => self.push(key, &Value::Number(number)),
            (Cell::Text(text) | Cell::Quoted(text), Role::Batch) => match text.trim() {
                name if name.len() > MAX_BATCH_BYTES => {
                    return Err(format!("the name of the batch is over {MAX_BATCH_BYTES} bytes"));
                }
                // An empty name means that no batch is in the kiln.
                name if number::is_failure_marker(name) => self.push(key, &Value::Text("".into())),
                name => self.push(key, &Value::Text(name.into())),
            },
            (Cell::Text(text) | Cell::Quoted(text), Role::Bound | Role::Charge) => {
                match number::plain(text.trim()) {
                    Some(number) => self.push(key, &Value::Number(number)),
                    None if number::is_absent(text.trim()) => {
                        self.row.nulls.push(key);
                        self.skip(key, || no_number(text));
                    }
                    None => self.push_lost(key, text.trim(), || no_number(text)),
                }
            }
            // An empty name says that a kiln is empty. In a file it is only an empty cell.
            (Cell::Text(text), Role::Any)
                if number::is_absent(text.trim()) && (self.is_file || !text.is_empty()) =>
            {
                self.row.nulls.push(key);
            }
            (Cell::Text(text), Role::Any)
                if !text.is_empty() && number::is_failure_marker(text.trim()) =>
            {
                self.push_lost(key, text.trim(), || no_number(text));
            }
            (Cell::Text(text) | Cell::Quoted(text), Role::Any) => {
                self.push(key, &Value::Text(text.trim().into()))
            }
            (Cell::Text(text), Role::Unbound)
                if number::is_failure_marker(text.trim())
                    && (self.keys.flag(key).is_none() || number::is_absent(text.trim())) =>
            {
                self.skip(key, || no_number(text));
            }
            (Cell::Text(text) | Cell::Quoted(text), Role::Unbound) => {
                self.push(key, &Value::Text(text.into()));
            }
        }
        self.check_size()
    }

    /// Adds a value that `flag` marks as bad.
    pub fn bad_cell(&mut self, key: KeyIndex, text: &str, flag: &str) -> Result<(), String> {
        self.keys.mark_used(key, self.row.position.index)?;
        self.push_bad(key, text, flag);
        self.check_size()
    }

    fn push(&mut self, key: KeyIndex, value: &Value) {
        self.readings.values.push(key, value);
        self.row.keys.push(key);
    }

    /// Stores text in place of a number, which tells the calculator that the value is lost.
    fn push_lost(&mut self, key: KeyIndex, text: &str, reason: impl FnOnce() -> String) {
        self.push(key, &Value::Text(text.into()));
        self.row.lost_charges += usize::from(self.keys.role(key) == Role::Charge);
        self.skip(key, reason);
    }

    fn push_bad(&mut self, key: KeyIndex, text: &str, flag: &str) {
        let reason = || format!("its quality is {}", excerpt(flag));
        self.push_lost(key, &flag::bad_value_text(text, flag), reason);
    }

    fn check_size(&self) -> Result<(), String> {
        let limits = self.group.limits();
        if self.row.keys.len() > limits.keys
            || self.readings.values.0.len() - self.row.start > limits.reading_bytes
        {
            return Err(limits.too_large());
        }
        Ok(())
    }

    /// Writes the row again if one of its fields marks others as bad.
    fn apply_flags(&mut self) -> Result<(), String> {
        if self.row.flags.is_empty() {
            return Ok(());
        }
        let bad = self.row.flags.bad_keys(&self.keys, &self.row.keys, &self.row.nulls);
        if bad.is_empty() {
            return Ok(());
        }
        let written = PackedValues(self.readings.values.0.split_off(self.row.start));
        self.row.keys.clear();
        for (key, value) in written.unpack().map_err(|error| error.to_string())? {
            match (&value, bad.get(&key)) {
                (Value::Number(number), Some(flag)) => {
                    self.push_bad(key, &number.to_string(), flag)
                }
                _ => self.push(key, &value),
            }
        }
        for key in std::mem::take(&mut self.row.nulls) {
            if let Some(flag) = bad.get(&key) {
                self.push(key, &Value::Text(flag::bad_value_text("", flag).into()));
                self.row.lost_charges += usize::from(self.keys.role(key) == Role::Charge);
            }
        }
        self.check_size()
    }

    /// Lists a value that no balance will use.
    fn skip(&mut self, key: KeyIndex, reason: impl FnOnce() -> String) {
        self.row.lacks_charge |= self.keys.role(key) == Role::Charge;
        self.row.lacks_other_input |= self.keys.role(key) == Role::Bound;
        self.keys.skip(key, reason);
    }

    fn keep_row(&mut self, mut stamp: Stamp) -> Result<(), String> {
        if let Stamp::Local(wall) = &mut stamp {
            self.local_times.fill_in_offset(wall)?;
        }
        // If only the batch's name of a failed lab sample were kept, it would pass for the batch in
        // the kiln.
        let is_only_batch_name = self.row.lacks_charge
            && !self.row.lacks_other_input
            && self.row.keys.len() == self.row.lost_charges + 1
            && self.row.keys.iter().any(|key| self.keys.role(*key) == Role::Batch);
        if self.row.keys.is_empty() || is_only_batch_name {
            if let Stamp::Local(wall) = stamp {
                self.local_times.add(wall, false);
            }
            if self.is_compat_api {
                return Ok(());
            }
            return Err("the row has no usable value".to_owned());
        }
        let bytes = self.row.start as u32..self.readings.values.0.len() as u32;
        let timestamp = match stamp {
            Stamp::Instant(instant) => self.check_time(instant)?,
            Stamp::Local(wall) if self.local_times.zone.is_none() && wall.offset.is_none() => {
                let owner = if self.group.is_shared { "device" } else { "group" };
                return Err(format!("the time has no offset, and the {owner} has no timeZone"));
            }
            Stamp::Local(wall) => {
                self.local_times.add(wall, true);
                UNRESOLVED
            }
            Stamp::Absent => {
                let repeats = |key: &&KeyIndex| {
                    self.untimed_keys.contains(key) && self.keys.name(**key) != BATCH_KEY
                };
                if !self.is_compat_api
                    && let Some(repeated) = self.row.keys.iter().find(repeats)
                {
                    let name = excerpt(self.keys.name(*repeated));
                    return Err(format!(
                        "the row has no timestamp and repeats the key {name} of an earlier one"
                    ));
                }
                self.untimed_keys.extend(&self.row.keys);
                self.readings.has_untimed = true;
                self.accepted_times.now
            }
        };
        self.readings.rows.push(Row { timestamp, position: self.row.position, bytes });
        Ok(())
    }

    fn check_time(&self, instant: Timestamp) -> Result<Timestamp, String> {
        if instant < Timestamp::YEAR_2000 {
            Err(format!(
                "the time reads as {instant}, before the year 2000; set the clock, or write it as a date or as Unix time"
            ))
        } else if instant > self.accepted_times.now.plus_seconds(MAX_SECONDS_AHEAD) {
            Err(format!("the time {instant} is more than 10 minutes ahead, in the future"))
        } else if let Some(horizon) =
            self.accepted_times.horizon.filter(|horizon| instant < *horizon)
        {
            Err(format!(
                "the time {instant} is older than the workspace's retention horizon, {horizon:.0}"
            ))
        } else {
            Ok(instant)
        }
    }

    fn reject(&mut self, position: RowPosition, reason: String) {
        self.verdict.rejected_count += 1;
        if self.verdict.rejected.len() < MAX_LISTED {
            let line = (position.line > 0).then_some(position.line);
            self.verdict.rejected.push(Rejected { index: position.index, line, reason });
        }
    }

    fn resolve_local_rows(&mut self, conventions: Conventions) {
        let mut resolved = self.local_times.resolve(conventions).into_iter();
        let (mut rows, first) = (std::mem::take(&mut self.readings.rows), self.resolved_rows);
        let is_rejected = |row: &mut Row| {
            if row.timestamp == UNRESOLVED
                && let Some(instant) = resolved.next()
            {
                match instant.map_err(str::to_owned).and_then(|instant| self.check_time(instant)) {
                    Ok(instant) => row.timestamp = instant,
                    Err(reason) => {
                        self.reject(row.position, reason);
                        return true;
                    }
                }
            }
            false
        };
        rows.extract_if(first.., is_rejected).for_each(drop);
        self.resolved_rows = rows.len();
        self.readings.rows = rows;
    }

    fn take_readings(&mut self, conventions: Conventions) -> Reply<Readings> {
        self.resolve_local_rows(conventions);
        let replaced = |key| self.keys.count_replaced(key);
        for position in self.readings.merge(self.group.limits(), replaced)? {
            self.reject(position, self.group.limits().too_large());
        }
        self.verdict.accepted += self.readings.len();
        self.resolved_rows = 0;
        Ok(Readings { is_file: self.is_file, ..std::mem::take(&mut self.readings) })
    }

    /// Hands on or discards the rows once there are enough. Call it between rows.
    pub fn spill_when_full(&mut self) -> Reply<()> {
        let rows = self.readings.len().max(self.local_times.len());
        let is_full = rows >= SPILL_ROWS || self.readings.values.0.len() >= SPILL_BYTES;
        match self.spill {
            Spill::Keep if self.local_times.len() >= MAX_WAITING_TIMES => {
                self.spill = Spill::Discard;
                self.spill_all()
            }
            Spill::Resolve(_) if self.local_times.len() < SPILL_ROWS => Ok(()),
            _ if !is_full => Ok(()),
            Spill::To(conventions, _) | Spill::Resolve(conventions)
                if self.local_times.awaits_more(conventions) =>
            {
                Ok(())
            }
            _ => self.spill_all(),
        }
    }

    pub fn spill_all(&mut self) -> Reply<()> {
        match self.spill {
            Spill::Keep => {}
            Spill::Resolve(conventions) => self.resolve_local_rows(conventions),
            Spill::Discard => {
                self.local_times.survey();
                self.local_times.discard();
                self.readings = Readings::default();
            }
            Spill::To(conventions, _) => {
                let readings =
                    Readings { keys: self.keys.names(), ..self.take_readings(conventions)? };
                if let Spill::To(_, take) = &mut self.spill {
                    take(readings, self.row.position.index.into())?;
                }
            }
        }
        Ok(())
    }

    /// Refuses a file from which no balance would get a value.
    pub fn check_any_is_bound(&self) -> Reply<()> {
        if self.group.bound.is_empty() || !self.keys.are_all_unbound() {
            return Ok(());
        }
        let listed = |names: Vec<&str>| {
            let first = Vec::from_iter(names.iter().copied().take(MAX_NAMED_KEYS).map(excerpt));
            first.join(", ") + if names.len() > MAX_NAMED_KEYS { " and more" } else { "" }
        };
        let bound = listed(self.group.bound.keys().map(KeyName::as_str).collect());
        let found = listed(self.keys.names().iter().map(|key| as_written(key)).collect());
        let cause = format!(
            "no column is bound: the group binds {bound}, and the file has {found}; bind these, or rename them"
        );
        Err(Problem::invalid("header", cause))
    }

    /// Returns the readings and the verdict of a whole request.
    pub fn finish(mut self, date_order: Option<DateOrder>) -> Reply<(Readings, Verdict)> {
        let conventions = match self.spill {
            Spill::Resolve(conventions) => conventions,
            _ => self.local_times.survey().conventions(date_order)?,
        };
        let readings = self.take_readings(conventions)?;
        let (verdict, keys) = self.close();
        Ok((Readings { keys, ..readings }, verdict))
    }

    /// Returns the verdict, and the names of all keys.
    pub fn close(self) -> (Verdict, Vec<KeyName>) {
        let mut verdict = self.verdict;
        if !self.counts_times {
            verdict.accepted = self.row.position.index as usize - verdict.rejected_count;
        }
        verdict.rejected.sort_by_key(|rejected| rejected.index);
        let names = self.keys.report(&mut verdict);
        if self.is_file {
            verdict.absent = self.group.absent(&names);
        }
        (verdict, names)
    }
}
