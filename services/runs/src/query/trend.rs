//! A group's figures over a range, in about as many points as a chart can show.

use std::collections::BTreeSet;

use contracts::GroupKey;
use domain::{Trend, TrendSeries};
use jiff::tz::TimeZone;
use thermo::Status;

use crate::Runs;
use crate::aggregate::trend_point::{Figure, Slot, Spread};
use crate::model::calendar::{BucketSize, Calendar};
use crate::model::span::TimeRange;
use crate::query::daily_rollup::Split;
use crate::query::{daily_rollup, reader};

const STEP_SECONDS: [i32; 5] = [1, 5, 15, 60, 300];

/// The finest that gives at most `points`, or else days.
pub fn calendar_for(range: &TimeRange, points: u32, zone: &TimeZone) -> Calendar {
    let least_step = range.end.seconds_since(range.start) / f64::from(points);
    match STEP_SECONDS.into_iter().find(|step| f64::from(*step) >= least_step) {
        Some(seconds) => Calendar::Every(seconds),
        None if least_step <= 3600.0 => Calendar::Local(BucketSize::Hour, zone.clone()),
        None => Calendar::Local(BucketSize::Day, zone.clone()),
    }
}

pub async fn slots(
    runs: &Runs,
    group: GroupKey,
    range: &TimeRange,
    calendar: &Calendar,
) -> anyhow::Result<Vec<Slot>> {
    let by_hour = matches!(calendar, Calendar::Local(BucketSize::Hour, _));
    let Split { before, days, after } = match calendar {
        Calendar::Local(_, zone) => daily_rollup::split(runs, group, zone, range, by_hour).await?,
        _ => Split::none(range),
    };
    let (mut snapshot, _turn) = runs.snapshot().await?;
    let mut slots = reader::trend_points(runs, &mut snapshot, group, &before, calendar).await?;
    for day in days {
        if by_hour { slots.extend(day.hours) } else { slots.extend(day.slot) }
    }
    slots.extend(reader::trend_points(runs, &mut snapshot, group, &after, calendar).await?);
    Ok(slots)
}

/// A step in which a burner cycles, or near one, holds only a part of a cycle. It takes the
/// efficiency of the steps within an hour of it.
fn efficiencies(slots: &[Slot]) -> Vec<Option<Spread>> {
    let spread = |slot: &Slot| slot.figures.get(&Figure::Efficiency).copied();
    let smoothed = |slot: &Slot| {
        let start = slot.span.start;
        let first = slots.partition_point(|other| other.span.start <= start.minus_seconds(3600));
        let end = slots.partition_point(|other| other.span.start < start.plus_seconds(3600));
        let near = slots[first..end].iter().filter_map(spread);
        let own = spread(slot)?;
        if !near.clone().any(|near| near.draws_on_stored_heat()) {
            return Some(own);
        }
        near.reduce(Spread::plus)
    };
    slots.iter().map(smoothed).collect()
}

pub fn of(range: TimeRange, calendar: &Calendar, slots: &[Slot]) -> Trend {
    let hours =
        |status: Status| slots.iter().map(|slot| slot.hours[status as usize] as f32).collect();
    let figures: BTreeSet<_> = slots.iter().flat_map(|slot| slot.figures.keys()).collect();
    let series = |figure: &Figure| {
        let own = match figure {
            Figure::Efficiency => efficiencies(slots),
            _ => slots.iter().map(|slot| slot.figures.get(figure).copied()).collect(),
        };
        let spreads = || own.iter().copied();
        let series = TrendSeries {
            mean: spreads().map(|spread| spread?.mean()).collect(),
            least: spreads().map(|spread| Some(spread?.extremes()?.0)).collect(),
            most: spreads().map(|spread| Some(spread?.extremes()?.1)).collect(),
        };
        (figure.name(), series)
    };
    Trend {
        from: range.start,
        to: range.end,
        step_seconds: match calendar {
            Calendar::Every(seconds) => *seconds,
            Calendar::Local(BucketSize::Hour, _) => 3600,
            _ => 86_400,
        },
        starts: slots.iter().map(|slot| slot.span.start).collect(),
        ends: slots.iter().map(|slot| slot.span.end).collect(),
        ok_hours: hours(Status::Ok),
        idle_hours: hours(Status::Idle),
        incomplete_hours: hours(Status::Incomplete),
        implausible_hours: hours(Status::Implausible),
        series: figures.into_iter().map(series).collect(),
    }
}
