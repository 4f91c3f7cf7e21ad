//! Parses a time in each of the ways that devices and files write it.

use contracts::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::{excerpt, number, to_half_width};
use crate::time::vocabulary;
use crate::time::zones::{Abbreviation, parse_offset};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

impl DateOrder {
    pub(crate) const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];
}

/// A row's time as it is written.
#[derive(Clone, Copy, Debug)]
pub enum Stamp {
    Absent,
    Instant(Timestamp),
    /// A local time, which needs the group's zone and perhaps the file's date order.
    Local(WallTime),
}

/// A date and a time on a local clock.
#[derive(Clone, Copy, Debug)]
pub struct WallTime {
    pub day: Day,
    pub time: Time,
    /// The offset, if one is written. The time then waits only for the date order.
    pub offset: Option<Offset>,
    /// The zone abbreviation that follows the time.
    pub zone: Option<Abbreviation>,
    /// Whether it is 24:00, as meters' exports write the next midnight.
    is_end_of_day: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Day {
    Known(Date),
    /// Day and month in some order. A `short_year` might even be the day.
    Unordered {
        first: i8,
        second: i8,
        year: i16,
        short_year: bool,
    },
}

impl WallTime {
    pub fn midnight(day: Day) -> Self {
        Self { day, time: Time::midnight(), offset: None, zone: None, is_end_of_day: false }
    }

    fn of(time: DateTime) -> Self {
        Self { time: time.time(), ..Self::midnight(Day::Known(time.date())) }
    }

    /// Reads the date in `order`. `None` if there is no such date.
    pub fn read(self, order: DateOrder) -> Option<DateTime> {
        let date = self.day.read(order)?;
        Some(if self.is_end_of_day { date.tomorrow().ok()? } else { date }.to_datetime(self.time))
    }

    /// Sets the time of day from text, which may end in an offset or a zone abbreviation.
    pub fn at(mut self, clock: &str) -> Option<Self> {
        let mut clock = clock.trim();
        if let Some((rest, last)) = clock.rsplit_once(' ')
            && let Some(zone) = Abbreviation::of(last.trim_matches(['(', ')']))
        {
            self.zone = Some(zone);
            clock = rest.trim_end();
        }
        if let Some(sign) = clock.find(['+', '-']) {
            self.offset = Some(parse_offset(&clock[sign..])?);
            clock = clock[..sign].trim_end();
        }
        if let Some(rest) = ["UTC", "GMT", "Z"].iter().find_map(|utc| clock.strip_suffix(utc)) {
            self.offset = self.offset.or(Some(Offset::UTC));
            clock = rest.trim_end();
        }
        let is_zero = |rest: &str| rest.bytes().all(|byte| b"0:.,".contains(&byte));
        self.is_end_of_day = clock.strip_prefix("24:00").is_some_and(is_zero);
        self.time = if self.is_end_of_day { Time::midnight() } else { clock_time(clock)? };
        Some(self)
    }
}

impl Day {
    pub fn year(self) -> i16 {
        match self {
            Self::Known(date) => date.year(),
            Self::Unordered { year, .. } => year,
        }
    }

    pub fn read(self, order: DateOrder) -> Option<Date> {
        match self {
            Self::Known(date) => Some(date),
            Self::Unordered { first, second, year, short_year } => match order {
                DateOrder::Dmy => Date::new(year, second, first).ok(),
                DateOrder::Mdy => Date::new(year, first, second).ok(),
                DateOrder::Ymd if !short_year => None,
                DateOrder::Ymd => {
                    Date::new(2000 + i16::from(first), second, (year % 100) as i8).ok()
                }
            },
        }
    }
}

pub fn parse(text: &str) -> Result<Stamp, String> {
    let text = text.trim();
    if text.is_empty() {
        return Err("the row has no time".to_owned());
    }
    if let Some(wall) = compact(text) {
        return Ok(Stamp::Local(wall));
    }
    if let Some(instant) = epoch(text) {
        return Ok(Stamp::Instant(instant));
    }
    if let Ok(instant) = text.parse::<jiff::Timestamp>() {
        return Ok(Stamp::Instant(instant.into()));
    }
    wall_time(&to_half_width(text)).map(Stamp::Local).ok_or_else(|| {
        format!("{} is not a time in a known form; write 2026-01-31T14:00:00Z, 31.01.2026 14:00, or Unix time in full", excerpt(text))
    })
}

/// Parses a date, perhaps with a time of midnight, and a separate time of day.
pub fn parse_apart(date: &str, clock: &str) -> Result<Stamp, String> {
    match parse(date)? {
        Stamp::Local(wall)
            if wall.time == Time::midnight()
                && let Some(wall) = wall.at(clock) =>
        {
            Ok(Stamp::Local(wall))
        }
        stamp if date.contains(':') => Ok(stamp),
        _ if clock.is_empty() => parse(clock),
        _ => parse(&format!("{date} {clock}")),
    }
}

/// Parses `20260131140000` or `20260131T140000`. No Unix time of this century has 14 digits.
fn compact(text: &str) -> Option<WallTime> {
    let format = match text.len() {
        14 if text.starts_with("20") => "%Y%m%d%H%M%S",
        15 if text.contains('T') => "%Y%m%dT%H%M%S",
        _ => return None,
    };
    DateTime::strptime(format, text).ok().map(WallTime::of)
}

/// Unix time in seconds, milliseconds, microseconds or nanoseconds, told by its size.
/// Read as digits, since a float would round the microseconds.
fn epoch(text: &str) -> Option<Timestamp> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let whole =
        whole.parse::<i64>().ok().filter(|_| fraction.bytes().all(|byte| byte.is_ascii_digit()))?;
    let nanoseconds_each: i128 = match whole {
        ..5_000_000_000 => 1_000_000_000,
        5_000_000_000..5_000_000_000_000 => 1_000_000,
        5_000_000_000_000..5_000_000_000_000_000 => 1_000,
        _ => 1,
    };
    let digits = fraction.bytes().chain(std::iter::repeat(b'0')).take(9);
    let billionths = digits.fold(0, |sum, digit| sum * 10 + i128::from(digit - b'0'));
    let nanoseconds =
        i128::from(whole.max(0)) * nanoseconds_each + billionths * nanoseconds_each / 1_000_000_000;
    Some(Timestamp((nanoseconds / 1000).try_into().ok()?))
}

/// Parses days since the end of 1899, for the years 2000 to 2099. They are rounded to seconds, since
/// they are rarely saved with more digits.
pub fn spreadsheet_days(text: &str) -> Option<Stamp> {
    let days =
        number::with_either_mark(text.trim()).filter(|days| (36_526.0..73_051.0).contains(days))?;
    let since = jiff::SignedDuration::from_secs((days * 86_400.0_f64).round() as i64);
    let time = jiff::civil::date(1899, 12, 30).at(0, 0, 0, 0).checked_add(since).ok()?;
    Some(Stamp::Local(WallTime::of(time)))
}

/// Whether text is a time of day. With a dash it may be a span, as 06:00-07:00 is.
pub fn is_clock_time(text: &str) -> bool {
    let any_day = WallTime::midnight(Day::Known(Date::ZERO));
    text.contains(':') && !text.contains('-') && any_day.at(text).is_some()
}

fn clock_time(text: &str) -> Option<Time> {
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    let read = |text: &str| formats.iter().find_map(|format| Time::strptime(format, text).ok());
    let text = text.trim();
    if !text.contains(':') {
        return None;
    }
    read(text).or_else(|| {
        let text = text.to_lowercase().replace(',', ".").replace(char::is_whitespace, "");
        read(&text.replace("a.m.", "am").replace("p.m.", "pm"))
    })
}

pub fn is_date_alone(text: &str) -> bool {
    !text.contains(':') && day(text.trim()).is_some()
}

fn wall_time(text: &str) -> Option<WallTime> {
    // Longer than any time, or without a year's digits.
    if text.len() > 64 || text.bytes().filter(u8::is_ascii_digit).count() < 3 {
        return None;
    }
    let Some(colon) = text.find(':') else {
        if let Some(day) = day(text) {
            return Some(WallTime::midnight(day));
        }
        // As in Finland: 31.1.2026 14.00.00.
        let (date, clock) = text.rsplit_once(' ').filter(|(_, clock)| clock.contains('.'))?;
        return wall_time(&format!("{date} {}", clock.replacen('.', ":", 2)));
    };
    // As Java prints it: Mon Feb 17 06:00:00 CET 2025.
    if text.starts_with(char::is_alphabetic)
        && let [_, month, date, clock, zone, year] = text.split(' ').collect::<Vec<_>>()[..]
        && clock.contains(':')
        && let Some(day) = day(&format!("{date} {month} {year}"))
    {
        return WallTime::midnight(day).at(&format!("{clock} {zone}"));
    }
    let (date, clock) = text.split_at(text[..colon].rfind([' ', 'T', '-'])?);
    WallTime::midnight(day(date.trim_end_matches([',', ' ']))?).at(&clock[1..])
}

fn day(text: &str) -> Option<Day> {
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (Some(a), Some(b), Some(c), None) =
        (parts.next(), parts.next(), parts.next(), parts.next())
    else {
        return None;
    };
    // As in Jul 13, 2025.
    let (a, b) = if a.starts_with(char::is_alphabetic) { (b, a) } else { (a, b) };
    // A grouped number such as 1,250.5 has three parts too.
    if !text.starts_with(|c: char| c.is_alphanumeric())
        || (text.contains(',') && !b.starts_with(char::is_alphabetic))
    {
        return None;
    }
    if a.len() == 4 {
        return Date::new(a.parse().ok()?, b.parse().ok()?, c.parse().ok()?).ok().map(Day::Known);
    }
    let short_year = c.len() == 2;
    let year = c.parse::<i16>().ok().filter(|_| short_year || c.len() == 4)?
        + if short_year { 2000 } else { 0 };
    match b.parse() {
        Ok(second) => Some(Day::Unordered { first: a.parse().ok()?, second, year, short_year }),
        // As historians write it: 13-Jan-26.
        Err(_) => Date::new(year, vocabulary::month(b)?, a.parse().ok()?).ok().map(Day::Known),
    }
}
