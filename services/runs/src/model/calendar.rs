//! Cuts time into the periods of a summary.

use std::sync::Arc;

use contracts::Timestamp;
use domain::{BucketSize, Shift};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::{TimeZone, TimeZoneTransition};

use crate::model::TimeRange;

const ALL_TIME: TimeRange = Timestamp::EPOCH..Timestamp::FAR_FUTURE;

#[derive(Clone, Default)]
pub enum Calendar {
    #[default]
    Whole,
    /// Periods of this many seconds, counted in UTC.
    Every(i32),
    Local(BucketSize, TimeZone),
    /// Each shift, and each time between two. A shift that starts ends the one before it.
    Shifts(Arc<[Shift]>, TimeZone),
    /// Periods that end at these times, which are sorted.
    At(Arc<[Timestamp]>),
    /// Periods that end wherever one of these calendars' does.
    All(Arc<[Calendar]>),
}

/// The period that holds `at`, and its shift unless it lies between two.
fn shift_at<'a>(
    shifts: &'a [Shift],
    zone: &TimeZone,
    at: Timestamp,
) -> anyhow::Result<(TimeRange, Option<&'a Shift>)> {
    let today = zone.to_datetime(jiff::Timestamp::from_microsecond(at.0)?).date();
    let time_of = |local| zone.to_timestamp(local).map(Timestamp::from);
    let (mut period, mut last) = (ALL_TIME, None);
    // A week each way has every shift. Mostly a day is enough.
    for reach in [1, 8] {
        for day in -reach..=reach {
            for (shift, local) in Shift::on(shifts, today.checked_add(day.days())?) {
                let span = time_of(local.start)?..time_of(local.end)?;
                if span.start > at {
                    period.end = period.end.min(span.start);
                } else if span.start >= period.start {
                    period.start = span.start;
                    last = Some((shift, span.end));
                }
            }
        }
        if last.is_some() && period.end < ALL_TIME.end {
            break;
        }
    }
    Ok(match last {
        Some((shift, end)) if at < end => (period.start..end.min(period.end), Some(shift)),
        Some((_, end)) => (end.max(period.start)..period.end, None),
        None => (period, None),
    })
}

impl Calendar {
    pub const QUARTER_HOURS: Self = Self::Every(900);

    pub fn at(cuts: impl IntoIterator<Item = Timestamp>) -> Self {
        Self::At(std::collections::BTreeSet::from_iter(cuts).into_iter().collect())
    }

    /// Whether most days lie within one period, so that their rollups are of use.
    pub fn keeps_days_whole(&self) -> bool {
        match self {
            Self::Every(_) | Self::Shifts(..) | Self::Local(BucketSize::Hour, _) => false,
            Self::All(calendars) => calendars.iter().all(Self::keeps_days_whole),
            _ => true,
        }
    }

    /// The same for months.
    pub fn keeps_months_whole(&self) -> bool {
        match self {
            Self::Whole | Self::At(_) | Self::Local(BucketSize::Month | BucketSize::Year, _) => {
                true
            }
            Self::All(calendars) => calendars.iter().all(Self::keeps_months_whole),
            _ => false,
        }
    }

    /// The name of the shift that holds `at`, in a calendar of shifts.
    pub fn shift_name(&self, at: Timestamp) -> anyhow::Result<Option<String>> {
        let Self::Shifts(shifts, zone) = self else { return Ok(None) };
        Ok(shift_at(shifts, zone, at)?.1.map(|shift| shift.name.clone()))
    }

    /// The period that holds `at`.
    pub fn period(&self, at: Timestamp) -> anyhow::Result<TimeRange> {
        let (size, zone) = match self {
            Self::Whole => return Ok(ALL_TIME),
            Self::Shifts(shifts, zone) => return Ok(shift_at(shifts, zone, at)?.0),
            Self::At(cuts) => {
                let next = cuts.partition_point(|cut| *cut <= at);
                return Ok(*cuts[..next].last().unwrap_or(&ALL_TIME.start)
                    ..*cuts.get(next).unwrap_or(&ALL_TIME.end));
            }
            Self::All(calendars) => {
                return calendars.iter().try_fold(ALL_TIME, |all, one| {
                    one.period(at).map(|own| all.start.max(own.start)..all.end.min(own.end))
                });
            }
            Self::Every(seconds) => {
                let start = Timestamp(at.0 - at.0.rem_euclid(i64::from(*seconds) * 1_000_000));
                return Ok(start..start.plus_seconds(*seconds));
            }
            Self::Local(size, zone) => (size, zone),
        };
        let instant = jiff::Timestamp::from_microsecond(at.0)?;
        let local = zone.to_datetime(instant);
        let (first, length) = match size {
            BucketSize::Shift | BucketSize::Day => (local.date(), 1.day()),
            BucketSize::Week => {
                (local.date() - local.weekday().to_monday_zero_offset().days(), 7.days())
            }
            BucketSize::Year => (local.date().first_of_year(), 1.year()),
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
        let midnight = |date: Date| anyhow::Ok(Timestamp::from(zone.to_timestamp(date.into())?));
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
            let clock = TimeZone::get(zone).unwrap();
            let sizes = [
                BucketSize::Hour,
                BucketSize::Day,
                BucketSize::Week,
                BucketSize::Month,
                BucketSize::Year,
            ];
            // Two start in the hour that a clock change skips or repeats, and the weekend has a pause.
            let shifts = serde_json::json!([
    {"name": "A", "start": "02:15"}, {"name": "B", "start": "02:45", "end": "09:00"},
    {"name": "C", "start": "23:30", "days": ["mon", "fri"]}]);
            let shifts = Calendar::Shifts(serde_json::from_value(shifts).unwrap(), clock.clone());
            for calendar in
                sizes.map(|size| Calendar::Local(size, clock.clone())).into_iter().chain([shifts])
            {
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
