//! Finds the columns of a file that hold the time, and reads a row's time from them.

use contracts::Timestamp;
use csv::StringRecord;
use jiff::civil::{Date, Time};

use crate::binding::GroupContext;
use crate::text::{alphanumeric, excerpt, is_any_of};
use crate::time::stamp::{Day, WallTime};
use crate::time::vocabulary::{edge, is_part, is_time_name};
use crate::time::{Edge, Stamp, stamp, vocabulary};

#[derive(Clone, Copy, PartialEq)]
pub enum DateColumns {
    /// One column, which may have the time of day too.
    One(usize),
    YearMonthDay([usize; 3]),
}

impl DateColumns {
    fn columns(self) -> Vec<usize> {
        match self {
            Self::One(column) => vec![column],
            Self::YearMonthDay(parts) => parts.to_vec(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ClockColumns {
    None,
    One(usize),
    Parts { hour: usize, minute: Option<usize>, second: Option<usize> },
}

/// The columns that together give one time.
#[derive(Clone, Copy, PartialEq)]
pub struct TimeColumns {
    pub date: DateColumns,
    pub clock: ClockColumns,
    /// The column that holds AM or PM.
    pub half_day: Option<usize>,
}

/// Whether a cell is a time. Any column may hold large numbers, so only the first may be Unix time.
pub fn holds_time(record: &StringRecord, column: usize) -> bool {
    record.get(column).map(str::trim).is_some_and(|cell| match stamp::parse(cell) {
        Ok(Stamp::Instant(instant)) => {
            instant >= Timestamp::YEAR_2000 && (column == 0 || cell.contains(':'))
        }
        Ok(_) => column == 0 || cell.contains([':', '/', '-']) || cell.len() == "31.01.2026".len(),
        Err(_) => false,
    })
}

pub fn is_unix_time(cell: &str) -> bool {
    matches!(stamp::parse(cell), Ok(Stamp::Instant(at)) if at >= Timestamp::YEAR_2000)
}

/// Parses a part of a time. pandas writes 14 as 14.0, and utilities the hour ending then as HE14.
fn whole_number(cell: &str) -> Option<i16> {
    let cell = cell.strip_prefix("HE").map_or(cell, str::trim_start);
    cell.strip_suffix(".0").unwrap_or(cell).parse().ok()
}

fn is_pm(cell: &str) -> Option<bool> {
    match alphanumeric(cell).as_str() {
        "am" => Some(false),
        "pm" => Some(true),
        _ => None,
    }
}

/// A row that may be the header, and the first rows below it.
struct Candidate<'a> {
    names: &'a [String],
    group: &'a GroupContext,
    sample: &'a [StringRecord],
}

impl Candidate<'_> {
    fn unbound(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len())
            .filter(|column| !self.group.bound.contains_key(self.names[*column].as_str()))
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.sample.iter().filter_map(move |row| row.get(column)).map(str::trim)
    }

    fn has_clock_time(&self, column: usize) -> bool {
        self.cells(column).any(stamp::is_clock_time)
    }

    fn has_dates(&self, column: usize) -> bool {
        self.sample.iter().any(|row| holds_time(row, column))
    }

    fn has_numbers_up_to(&self, column: usize, max: i16) -> bool {
        self.cells(column).filter_map(whole_number).any(|number| (0..=max).contains(&number))
    }

    /// Chooses the column that is likeliest to hold the date.
    fn date_column(&self) -> Option<usize> {
        let rank = |column: usize| {
            let name = &self.names[column];
            let is = |wanted: &[&str]| is_any_of(name, wanted);
            let has_dates = self.has_dates(column);
            let has_time_of_day = has_dates && self.cells(column).any(|cell| cell.contains(':'));
            let has_unix_time = self.cells(column).any(is_unix_time);
            // Under a single word, such as `End`, numbers of that size may be a meter's.
            let has_days = name.contains(' ')
                && self.cells(column).any(|cell| stamp::spreadsheet_days(cell).is_some());
            let edge = (has_dates || has_unix_time || has_days).then(|| edge(name)).flatten();
            let is_named = is_time_name(name) || is(&["ts"]) || edge.is_some();
            // Beside a column of dates, one named `Time` may count seconds since a start.
            let is_small = |cell: &str| cell.parse::<f64>().is_ok_and(|count| count < 30_000.0);
            let counts_from_start = self.cells(column).all(is_small);
            let best_first = [
                is(&["timestamp", "time", "datetime"])
                    && !self.has_clock_time(column)
                    && !counts_from_start,
                is_named && (has_time_of_day || has_unix_time),
                is_named && has_dates,
                has_time_of_day,
                has_dates,
                is_named,
                column == 0 && name.is_empty(),
            ];
            // Of equals, the best name: `timestamp` before `time`, and a start before an end.
            let rank = best_first.iter().position(|holds| *holds)?;
            Some((rank, !is(&["timestamp"]), edge.map(|edge| edge == Edge::End), column))
        };
        self.unbound().filter_map(rank).min().map(|(.., column)| column)
    }

    fn year_month_day(&self) -> Option<[usize; 3]> {
        let named = |list| self.unbound().find(|column| is_part(&self.names[*column], list));
        let year = named(vocabulary::YEAR)?;
        let is_day = |column: &usize| {
            is_part(&self.names[*column], vocabulary::DAY) && self.has_numbers_up_to(*column, 31)
        };
        Some([year, named(vocabulary::MONTH)?, self.unbound().find(is_day)?])
    }

    fn repeats_a_date(&self, date_columns: &[usize]) -> bool {
        self.sample.windows(2).any(|pair| {
            date_columns.iter().all(|column| {
                pair[0].get(*column).is_some_and(|cell| !cell.is_empty())
                    && pair[0].get(*column) == pair[1].get(*column)
            })
        })
    }

    /// Finds the column of the minutes for that of the hours, or of the seconds for the minutes.
    fn smaller_part(&self, larger: usize, list: &str, date_columns: &[usize]) -> Option<usize> {
        let is_wanted = |column: &usize| {
            let name = &self.names[*column];
            // Further off, or before `Max`, `Min` is a minimum.
            let is_beside = column.abs_diff(larger) == 1
                && !self.names.get(column + 1).is_some_and(|next| is_part(next, "max"));
            (is_beside || name.chars().count() > 4)
                && !date_columns.contains(column)
                && is_part(name, list)
                && self.has_numbers_up_to(*column, 59)
        };
        self.unbound()
            .filter(is_wanted)
            .min_by_key(|column| (column.abs_diff(larger), *column < larger))
    }

    /// Finds the AM/PM column. Under another name, such as `Shift`, they need not change at noon.
    fn half_day(&self) -> Option<usize> {
        self.unbound().find(|column| {
            let name = &self.names[*column];
            (name.is_empty() || is_part(name, vocabulary::HALF_DAY))
                && self.cells(*column).any(|cell| is_pm(cell).is_some())
        })
    }

    /// Finds the columns of the time of day. With `takes_any`, clock times count under any name.
    fn clock(&self, date: DateColumns, takes_any: bool) -> ClockColumns {
        let of_date = match date {
            DateColumns::One(column) => edge(&self.names[column]),
            DateColumns::YearMonthDay(_) => None,
        };
        let by_edge = |column: &usize| {
            let edge = edge(&self.names[*column]);
            (edge != of_date, edge == Some(Edge::End))
        };
        let clocks = || self.unbound().filter(|column| self.has_clock_time(*column));
        let is_named = |column: &usize| {
            let name = &self.names[*column];
            is_time_name(name) || edge(name).is_some() || vocabulary::is_hour_name(name)
        };
        if let Some(column) = clocks().filter(is_named).min_by_key(by_edge) {
            return ClockColumns::One(column);
        }
        let date_columns = date.columns();
        let is_by_date = |column: usize| date_columns.iter().any(|date| date.abs_diff(column) == 1);
        // Among the values of a daily file, `Std` is the hours of operation.
        let is_hour = |column: &usize| {
            let name = &self.names[*column];
            let follows_minute = column.checked_sub(1).is_some_and(|before| {
                is_by_date(before) && is_part(&self.names[before], vocabulary::MINUTE)
            });
            vocabulary::is_hour_name(name)
                && !name.contains('%')
                && self.has_numbers_up_to(*column, 24)
                && (is_by_date(*column) || follows_minute || self.repeats_a_date(&date_columns))
        };
        let Some(hour) = self.unbound().filter(is_hour).min_by_key(by_edge) else {
            let any = clocks().next().filter(|_| takes_any);
            return any.map_or(ClockColumns::None, ClockColumns::One);
        };
        let minute = self.smaller_part(hour, vocabulary::MINUTE, &date_columns);
        let second =
            minute.and_then(|minute| self.smaller_part(minute, vocabulary::SECOND, &date_columns));
        ClockColumns::Parts { hour, minute, second }
    }
}

impl TimeColumns {
    pub fn find(names: &[String], group: &GroupContext, sample: &[StringRecord]) -> Option<Self> {
        let candidate = Candidate { names, group, sample };
        let date_column = candidate.date_column();
        let has_dates = |column: usize| {
            candidate.has_dates(column) || candidate.cells(column).any(is_unix_time)
        };
        if !date_column.is_some_and(has_dates)
            && let Some(parts) = candidate.year_month_day()
        {
            let date = DateColumns::YearMonthDay(parts);
            let clock = candidate.clock(date, true);
            let half_day = candidate.half_day().filter(|_| clock != ClockColumns::None);
            return Some(Self { date, clock, half_day });
        }
        let date_column = date_column?;
        let date = DateColumns::One(date_column);
        let is_whole_day = |cell: &str| matches!(stamp::parse(cell), Ok(Stamp::Local(wall)) if wall.time == Time::midnight());
        let has_only_days = candidate.cells(date_column).any(is_whole_day)
            && candidate.cells(date_column).all(|cell| is_whole_day(cell) || !cell.contains(':'));
        // A database writes a date with a time of midnight. But so does a file that starts then.
        let takes_any = candidate.cells(date_column).all(|cell| !cell.contains(':'));
        let clock =
            if has_only_days { candidate.clock(date, takes_any) } else { ClockColumns::None };
        let half_day = candidate.half_day().filter(|_| clock != ClockColumns::None || !takes_any);
        Some(Self { date, clock, half_day })
    }

    /// Returns the columns of the date, then those of the time of day.
    pub fn columns(&self) -> Vec<usize> {
        let mut columns = self.date.columns();
        match self.clock {
            ClockColumns::None => {}
            ClockColumns::One(column) => columns.push(column),
            ClockColumns::Parts { hour, minute, second } => {
                columns.extend([Some(hour), minute, second].into_iter().flatten());
            }
        }
        columns.extend(self.half_day);
        columns
    }

    /// Returns the column, if one holds the whole time.
    pub fn single(&self) -> Option<usize> {
        match (self.date, self.clock) {
            (DateColumns::One(column), ClockColumns::None) => Some(column),
            _ => None,
        }
    }

    /// Returns which end of its period a row's time is, if the names say so.
    pub fn edge(&self, names: &[String]) -> Option<Edge> {
        self.columns().into_iter().rev().find_map(|column| edge(&names[column]))
    }

    /// The row's date, if that is all that its time has.
    pub fn date_alone(&self, record: &StringRecord) -> Option<String> {
        match self.date {
            _ if self.clock != ClockColumns::None => None,
            DateColumns::One(column) => {
                stamp::is_date_alone(&record[column]).then(|| record[column].to_owned())
            }
            DateColumns::YearMonthDay(parts) => Some(parts.map(|column| &record[column]).join("-")),
        }
    }

    /// Whether the time of day has only the hour.
    pub fn is_hourly(&self, names: &[String]) -> bool {
        match self.clock {
            ClockColumns::None => false,
            ClockColumns::One(column) => {
                edge(&names[column]).is_some() && vocabulary::is_hour_name(&names[column])
            }
            ClockColumns::Parts { minute, .. } => minute.is_none(),
        }
    }

    pub fn stamp(&self, record: &StringRecord) -> Result<Stamp, String> {
        let stamp = self.date_and_clock(record)?;
        let (Some(column), Stamp::Local(mut wall)) = (self.half_day, stamp) else {
            return Ok(stamp);
        };
        let hours = match (wall.time.hour(), is_pm(&record[column])) {
            (1..=11, Some(true)) => 12,
            (12, Some(false)) => -12,
            (0..=11, Some(false)) | (12.., Some(true)) => 0,
            (hour, _) => {
                let half_day = excerpt(&record[column]);
                return Err(format!("the hour {hour} with {half_day} is not a time of day"));
            }
        };
        wall.time = wall.time.wrapping_add(jiff::SignedDuration::from_hours(hours));
        Ok(Stamp::Local(wall))
    }

    fn date_and_clock(&self, record: &StringRecord) -> Result<Stamp, String> {
        let date = match (self.date, self.clock) {
            (DateColumns::One(column), ClockColumns::None) => return stamp::parse(&record[column]),
            (DateColumns::One(date), ClockColumns::One(clock)) => {
                return stamp::parse_apart(&record[date], &record[clock]);
            }
            (DateColumns::One(column), _) => match stamp::parse(&record[column])? {
                Stamp::Local(wall) if wall.time == Time::midnight() => wall,
                whole => return Ok(whole),
            },
            (DateColumns::YearMonthDay(parts), _) => {
                let parts = parts.map(|column| &record[column]);
                date_of(parts).ok_or_else(|| {
                    format!("{} is not a year, a month and a day", excerpt(&parts.join(" ")))
                })?
            }
        };
        let clock = match self.clock {
            ClockColumns::None => return Ok(Stamp::Local(date)),
            ClockColumns::One(column) => record[column].to_owned(),
            ClockColumns::Parts { hour, minute, second } => {
                let part = |column: Option<usize>| {
                    let cell = column.map_or("0", |column| &record[column]);
                    whole_number(cell).map_or(cell.to_owned(), |number| format!("{number:02}"))
                };
                [Some(hour), minute, second].map(part).join(":")
            }
        };
        let time = date.at(&clock).map(Stamp::Local);
        time.ok_or_else(|| format!("{} is not a time of day", excerpt(&clock)))
    }
}

fn date_of([year, month, day]: [&str; 3]) -> Option<WallTime> {
    let year =
        whole_number(year).map(|year| if (0..100).contains(&year) { 2000 + year } else { year })?;
    let date = Date::new(year, vocabulary::month(month)?, whole_number(day)?.try_into().ok()?);
    Some(WallTime::midnight(Day::Known(date.ok()?)))
}
