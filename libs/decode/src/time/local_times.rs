//! Turns times without an offset into instants.
//!
//! A whole request is resolved at once, because the date order and the hour that occurs twice can
//! only be told from the other rows.

use contracts::Timestamp;
use errors::{Problem, Reply};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::time::repeated_hour;
use crate::time::stamp::{DateOrder, Day, WallTime};
use crate::time::zones::Abbreviation;

const NO_SUCH_DATE: &str = "there is no such date in the date order of this file";
const SKIPPED: &str = "this local time does not exist: the clocks were put forward";
const AMBIGUOUS: &str = "this local time is ambiguous: it occurs twice, and the row order does not tell which; give an offset";

/// The instant of a local time, or the reason why it has none.
type Resolved = Result<Timestamp, &'static str>;

/// How a file writes its local times.
#[derive(Clone, Copy)]
pub struct Conventions {
    order: DateOrder,
    /// Whether the rows run forward in time; `None` if they are in no order.
    ascending: Option<bool>,
}

#[derive(Clone, Copy)]
struct PendingTime {
    wall: WallTime,
    series: u32,
    /// False for a row without a value, whose time only helps to resolve the others.
    has_reading: bool,
}

/// The last time of each series.
#[derive(Default)]
struct LastOfSeries(Vec<Option<WallTime>>);

impl LastOfSeries {
    /// Records a time, and returns the one before it in its series.
    fn replace(&mut self, pending: &PendingTime) -> Option<WallTime> {
        let series = pending.series as usize;
        self.0.resize(self.0.len().max(series + 1), None);
        self.0[series].replace(pending.wall)
    }
}

/// The local times that are not yet resolved, in row order.
#[derive(Default)]
pub struct LocalTimes {
    pub zone: Option<TimeZone>,
    /// The series of the next row. Each tag with times of its own is a series.
    pub series: u32,
    /// How many series alternate row by row, if they do not follow one another.
    pub interleaved_series: usize,
    waiting: Vec<PendingTime>,
    last_resolved: LastOfSeries,
    survey: Survey,
    /// The zone abbreviation that was looked up last, with its year and its offset.
    last_zone: Option<(Abbreviation, i16, Offset)>,
}

impl LocalTimes {
    pub fn new(zone: Option<TimeZone>) -> Self {
        Self { zone, ..Self::default() }
    }

    /// Gives a time the offset that its zone abbreviation stands for, unless it has one.
    pub fn fill_in_offset(&mut self, wall: &mut WallTime) -> Result<(), String> {
        let (Some(zone), None) = (wall.zone, wall.offset) else { return Ok(()) };
        let year = wall.day.year();
        let offset = match self.last_zone {
            Some((last, of_year, offset)) if (last, of_year) == (zone, year) => offset,
            _ => zone.offset(self.zone.as_ref(), year)?,
        };
        self.last_zone = Some((zone, year, offset));
        wall.offset = Some(offset);
        Ok(())
    }
    pub fn add(&mut self, wall: WallTime, has_reading: bool) {
        self.waiting.push(PendingTime { wall, series: self.series, has_reading });
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    fn zone(&self) -> TimeZone {
        self.zone.clone().unwrap_or(TimeZone::UTC)
    }

    /// Adds the waiting times to the survey. Call [`Self::resolve`] or [`Self::discard`] before adding
    /// more.
    pub fn survey(&mut self) -> &Survey {
        let zone = self.zone();
        self.waiting.iter().for_each(|pending| self.survey.add(*pending, &zone));
        &self.survey
    }

    pub fn discard(&mut self) {
        self.waiting.clear();
    }

    /// Whether the next rows may be needed to resolve the last, which lie in a repeated hour.
    pub fn awaits_more(&self, conventions: Conventions) -> bool {
        let last = self.waiting.iter().rev().take(self.interleaved_series.max(1));
        last.filter_map(|last| last.wall.read(conventions.order))
            .any(|time| repeated_hour::offsets(time, &self.zone()).is_some())
    }

    /// Returns the instant of each waiting reading, in row order.
    pub fn resolve(&mut self, conventions: Conventions) -> Vec<Resolved> {
        let mut waiting = std::mem::take(&mut self.waiting);
        if waiting.is_sorted_by_key(|pending| pending.series) {
            return self.resolve_by_series(&waiting, conventions);
        }
        let readings = waiting.iter().filter(|pending| pending.has_reading);
        let mut places: Vec<_> = readings.map(|pending| pending.series).zip(0_usize..).collect();
        places.sort_unstable();
        waiting.sort_by_key(|pending| pending.series);
        let mut placed: Vec<_> =
            places.into_iter().zip(self.resolve_by_series(&waiting, conventions)).collect();
        placed.sort_unstable_by_key(|((_, place), _)| *place);
        placed.into_iter().map(|(_, instant)| instant).collect()
    }

    fn resolve_by_series(
        &mut self,
        waiting: &[PendingTime],
        Conventions { order, ascending }: Conventions,
    ) -> Vec<Resolved> {
        let zone = self.zone();
        let mut instants = Vec::with_capacity(waiting.len());
        let mut end = 0;
        let read = |pending: &PendingTime| pending.wall.read(order);
        for rows in waiting.chunk_by(|a, b| {
            a.series == b.series && repeated_hour::contains_both(read(a), read(b), &zone)
        }) {
            end += rows.len();
            let last_resolved = self.last_resolved.replace(&rows[rows.len() - 1]);
            let passes = read(&rows[0]).and_then(|first| repeated_hour::offsets(first, &zone));
            let step_back = passes.zip(ascending).and_then(|((first, second), ascending)| {
                let before = last_resolved.and_then(|wall| wall.read(order));
                let after =
                    waiting.get(end).filter(|row| row.series == rows[0].series).and_then(read);
                let times: Vec<_> =
                    before.into_iter().chain(rows.iter().filter_map(read)).chain(after).collect();
                let step_back = repeated_hour::step_back(
                    &times,
                    ascending,
                    (first.seconds() - second.seconds()).into(),
                )?;
                Some(step_back - usize::from(before.is_some()))
                    .filter(|step_back| (1..rows.len()).contains(step_back))
            });
            let instant = |(row, pending): (usize, &PendingTime)| {
                let time = read(pending).ok_or(NO_SUCH_DATE)?;
                let in_zone = zone.to_ambiguous_timestamp(time).offset();
                let offset = match (pending.wall.offset, in_zone) {
                    (Some(offset), _) | (None, AmbiguousOffset::Unambiguous { offset }) => offset,
                    (None, AmbiguousOffset::Gap { .. }) => return Err(SKIPPED),
                    (None, AmbiguousOffset::Fold { before, after }) => {
                        let is_first_pass = Some(row < step_back.ok_or(AMBIGUOUS)?) == ascending;
                        if is_first_pass { before } else { after }
                    }
                };
                offset.to_timestamp(time).map(Timestamp::from).map_err(|_| NO_SUCH_DATE)
            };
            let readings = rows.iter().enumerate().filter(|(_, pending)| pending.has_reading);
            instants.extend(readings.map(instant));
        }
        instants
    }
}

/// What the rows so far show of a file's date order and row order.
#[derive(Default)]
pub struct Survey {
    only_dmy: bool,
    only_mdy: bool,
    has_short_year: bool,
    /// The first date that fits both orders.
    either: Option<(i8, i8, i16)>,
    previous: LastOfSeries,
    /// For each date order: the steps up and down, outside a repeated hour and within one.
    steps: [[(usize, usize); 2]; 3],
}

impl Survey {
    fn add(&mut self, pending: PendingTime, zone: &TimeZone) {
        let wall = pending.wall;
        if let Some(previous) = self.previous.replace(&pending) {
            for order in DateOrder::ALL {
                if let (before @ Some(_), this @ Some(_)) = (previous.read(order), wall.read(order))
                {
                    let is_repeated = repeated_hour::contains_both(before, this, zone);
                    let (up, down) = &mut self.steps[order as usize][usize::from(is_repeated)];
                    *up += usize::from(this > before);
                    *down += usize::from(this < before);
                }
            }
        }
        let Day::Unordered { first, second, year, short_year } = wall.day else { return };
        self.has_short_year |= short_year;
        match (wall.day.read(DateOrder::Dmy), wall.day.read(DateOrder::Mdy)) {
            (Some(_), None) => self.only_dmy = true,
            (None, Some(_)) => self.only_mdy = true,
            (Some(dmy), Some(mdy)) if dmy != mdy => {
                self.either = self.either.or(Some((first, second, year)))
            }
            _ => {}
        }
    }

    pub fn conventions(&self, order: Option<DateOrder>) -> Reply<Conventions> {
        let order = order.map_or_else(|| self.date_order(), Ok)?;
        // A few rows may be out of place. Steps within a repeated hour count only where there are
        // no others.
        let ascending = match self.steps[order as usize] {
            [(up, down), _] if up > 4 * down => Some(true),
            [(up, down), _] if down > 4 * up => Some(false),
            [(0, 0), (2.., ..=1)] => Some(true),
            [(0, 0), (..=1, 2..)] => Some(false),
            _ => None,
        };
        Ok(Conventions { order, ascending })
    }

    fn date_order(&self) -> Reply<DateOrder> {
        let refuse = |cause: &str| {
            let cause = format!("{cause}; add ?dateOrder=dmy or ?dateOrder=mdy");
            Err(Problem::invalid("dateOrder", cause))
        };
        match (self.only_dmy, self.only_mdy, self.either) {
            _ if self.has_short_year => {
                refuse("dates with a two-digit year can be read in several orders, also ymd")
            }
            (true, true, _) => refuse("some dates have the day first and some the month"),
            (false, false, Some((first, second, year))) => refuse(&format!(
                "dates such as {first:02}/{second:02}/{year} can be read day first or month first"
            )),
            (true, ..) => Ok(DateOrder::Dmy),
            (false, ..) => Ok(DateOrder::Mdy),
        }
    }
}
