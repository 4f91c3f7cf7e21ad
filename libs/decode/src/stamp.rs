//! The ways to write a time.

use contracts::Timestamp;
use jiff::civil::{Date, DateTime, Time};

use crate::DateOrder;

#[derive(Clone, Copy, Debug)]
pub enum Stamp {
    Absent,
    Instant(Timestamp),
    /// Needs the group's zone, and perhaps the file's date order.
    Local(WallTime),
}

#[derive(Clone, Copy, Debug)]
pub struct WallTime {
    pub day: Day,
    pub time: Time,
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
    /// `None` for a date that does not exist in that order.
    pub fn read(self, order: DateOrder) -> Option<DateTime> {
        Some(self.day.read(order)?.to_datetime(self.time))
    }
}

impl Day {
    pub fn read(self, order: DateOrder) -> Option<Date> {
        match (self, order) {
            (Self::Known(date), _) => Some(date),
            (Self::Unordered { first, second, year, short_year }, DateOrder::Ymd) => {
                Date::new(2000 + i16::from(first), second, (year % 100) as i8)
                    .ok()
                    .filter(|_| short_year)
            }
            (Self::Unordered { first, second, year, .. }, DateOrder::Dmy) => {
                Date::new(year, second, first).ok()
            }
            (Self::Unordered { first, second, year, .. }, DateOrder::Mdy) => {
                Date::new(year, first, second).ok()
            }
        }
    }
}

/// Quotes the start of a sender's text, for a message.
pub fn excerpt(text: &str) -> String {
    let start: String = text.chars().take(40).collect();
    format!("\"{start}{}\"", if start.len() < text.len() { "…" } else { "" })
}

pub fn parse(text: &str) -> Result<Stamp, String> {
    let text = text.trim();
    if let Some(instant) = epoch(text) {
        return Ok(Stamp::Instant(instant));
    }
    if let Ok(instant) = text.parse::<jiff::Timestamp>() {
        return Ok(Stamp::Instant(instant.into()));
    }
    let written = match text.strip_suffix("UTC").map(|rest| wall_time(rest.trim_end())) {
        Some(Some(WallTime { day: Day::Known(date), time })) => jiff::tz::Offset::UTC
            .to_timestamp(date.to_datetime(time))
            .ok()
            .map(|instant| Stamp::Instant(instant.into())),
        _ => wall_time(text).map(Stamp::Local),
    };
    written.ok_or_else(|| {
        format!("{} is not a time in a known form; write 2026-01-31T14:00:00Z, 31.01.2026 14:00, or Unix time in full", excerpt(text))
    })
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
    let billionths = fraction
        .bytes()
        .chain(std::iter::repeat(b'0'))
        .take(9)
        .fold(0, |sum, digit| sum * 10 + i128::from(digit - b'0'));
    let nanoseconds =
        i128::from(whole.max(0)) * nanoseconds_each + billionths * nanoseconds_each / 1_000_000_000;
    Some(Timestamp((nanoseconds / 1000).try_into().ok()?))
}

/// Days since the end of 1899, from the year 2000 to 2099. They are rarely saved with digits
/// enough for less than a second.
pub fn spreadsheet_days(text: &str) -> Option<Stamp> {
    let days = text
        .trim()
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|days: &f64| (36_526.0..73_051.0).contains(days))?;
    let since = jiff::SignedDuration::from_secs((days * 86_400.0_f64).round() as i64);
    let time = jiff::civil::date(1899, 12, 30).at(0, 0, 0, 0).checked_add(since).ok()?;
    Some(Stamp::Local(WallTime { day: Day::Known(time.date()), time: time.time() }))
}

pub fn clock_time(text: &str) -> Option<Time> {
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    formats.iter().find_map(|format| Time::strptime(format, text.trim()).ok())
}

pub fn is_date_alone(text: &str) -> bool {
    !text.contains(':') && day(text.trim()).is_some()
}

fn wall_time(text: &str) -> Option<WallTime> {
    let Some(colon) = text.find(':') else {
        return Some(WallTime { day: day(text)?, time: Time::midnight() });
    };
    let (date, time) = text.split_at(text[..colon].rfind([' ', 'T'])?);
    Some(WallTime { day: day(date.trim_end_matches([',', ' ']))?, time: clock_time(&time[1..])? })
}

fn day(text: &str) -> Option<Day> {
    let mut parts = text.split(['-', '/', '.', ' ']);
    let (a, b, c) =
        (parts.next()?, parts.next()?, parts.next().filter(|_| parts.next().is_none())?);
    if a.len() == 4 {
        return Date::new(a.parse().ok()?, b.parse().ok()?, c.parse().ok()?).ok().map(Day::Known);
    }
    let short_year = c.len() == 2;
    let year = c.parse::<i16>().ok().filter(|_| short_year || c.len() == 4)?
        + if short_year { 2000 } else { 0 };
    match b.parse() {
        Ok(second) => Some(Day::Unordered { first: a.parse().ok()?, second, year, short_year }),
        // As historians write it: 13-Jan-26.
        Err(_) => Date::strptime("%d %b %Y", format!("{a} {b} {year}")).ok().map(Day::Known),
    }
}
