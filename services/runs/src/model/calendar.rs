//! Cuts time into the periods of a summary.

use contracts::Timestamp;
use jiff::ToSpan;
use jiff::tz::{TimeZone, TimeZoneTransition};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::model::TimeRange;

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum BucketSize {
    Hour,
    Day,
    Month,
}

#[derive(Clone, Default)]
pub enum Calendar {
    #[default]
    Whole,
    /// Periods of this many seconds, counted in UTC.
    Every(i32),
    Local(BucketSize, TimeZone),
}

impl Calendar {
    pub const QUARTER_HOURS: Self = Self::Every(900);

    /// The period that holds `at`.
    pub fn period(&self, at: Timestamp) -> anyhow::Result<TimeRange> {
        let (size, zone) = match self {
            Self::Whole => return Ok(Timestamp::EPOCH..Timestamp::FAR_FUTURE),
            Self::Every(seconds) => {
                let start = Timestamp(at.0 - at.0.rem_euclid(i64::from(*seconds) * 1_000_000));
                return Ok(start..start.plus_seconds(*seconds));
            }
            Self::Local(size, zone) => (size, zone),
        };
        let instant = jiff::Timestamp::from_microsecond(at.0)?;
        let local = zone.to_datetime(instant);
        let (first, length) = match size {
            BucketSize::Day => (local.date(), 1.day()),
            BucketSize::Month => (local.date().first_of_month(), 1.month()),
            BucketSize::Hour => {
                let into_hour = i64::from(local.minute()) * 60 + i64::from(local.second());
                let start = Timestamp::EPOCH.plus_seconds(instant.as_second() - into_hour);
                let end = start.plus_seconds(3600);
                // Some clocks change by half an hour.
                let time_of = |change: TimeZoneTransition| Timestamp::from(change.timestamp());
                let since = zone.preceding(instant + 1.microsecond()).next().map_or(start, time_of);
                let until = zone.following(instant).next().map_or(end, time_of);
                return Ok(start.max(since)..end.min(until));
            }
        };
        let midnight =
            |date: jiff::civil::Date| anyhow::Ok(Timestamp::from(zone.to_timestamp(date.into())?));
        // Where the clocks went back across midnight, the old date shows again in the new day.
        let start = midnight(first)?;
        let end = midnight(first + length)?;
        Ok(if at < end { start..end } else { end..midnight(first + length + length)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_follow_one_another_through_every_kind_of_clock_change() {
        let zones = [
            "Europe/Berlin",
            "Australia/Lord_Howe",
            "America/Santiago",
            "Asia/Kathmandu",
            "America/St_Johns",
        ];
        for zone in zones {
            for size in [BucketSize::Hour, BucketSize::Day, BucketSize::Month] {
                let calendar = Calendar::Local(size, TimeZone::get(zone).unwrap());
                let mut period = calendar.period("2010-01-01T00:00:00Z".parse().unwrap()).unwrap();
                while period.start < "2011-01-01T00:00:00Z".parse().unwrap() {
                    let last_moment = Timestamp(period.end.0 - 1);
                    assert_eq!(calendar.period(last_moment).unwrap(), period, "{zone}");
                    let next = calendar.period(period.end).unwrap();
                    assert!(next.start == period.end && next.end > next.start, "{zone}: {next:?}");
                    period = next;
                }
            }
        }
    }
}
