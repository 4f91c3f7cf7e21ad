//! The ways to write a time.

use contracts::Timestamp;
use jiff::civil::{Date, Time};

use super::DateOrder;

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

impl Day {
    pub fn read(self, order: DateOrder) -> Option<Date> {
        match (self, order) {
            (Self::Known(date), _) => Some(date),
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
        format!("{} is not a time; give RFC 3339 (2026-01-31T14:00:00Z), a date and time, or a Unix time in full", excerpt(text))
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

fn wall_time(text: &str) -> Option<WallTime> {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "0:00"));
    let mut parts = date.trim_end_matches(',').split(['-', '/', '.']);
    let (a, b, c) =
        (parts.next()?, parts.next()?, parts.next().filter(|_| parts.next().is_none())?);
    let day = match (a.len(), c.len()) {
        (4, _) => Day::Known(Date::new(a.parse().ok()?, b.parse().ok()?, c.parse().ok()?).ok()?),
        (_, digits @ (2 | 4)) => {
            let year = c.parse::<i16>().ok()? + if digits == 2 { 2000 } else { 0 };
            Day::Unordered {
                first: a.parse().ok()?,
                second: b.parse().ok()?,
                year,
                short_year: digits == 2,
            }
        }
        _ => return None,
    };
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    let time = formats.iter().find_map(|format| Time::strptime(format, time.trim()).ok())?;
    Some(WallTime { day, time })
}
