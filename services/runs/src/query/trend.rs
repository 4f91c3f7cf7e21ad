//! Reads a group's figures over a range, in about as many points as a chart can show.

use std::collections::BTreeSet;

use contracts::GroupKey;
use domain::{Trend, TrendSeries};
use jiff::tz::TimeZone;
use thermo::Status;

use crate::Runs;
use crate::aggregate::{Figure, Statistics, TrendPoint};
use crate::model::{BucketSize, Calendar, TimeRange, uncovered};
use crate::query::reader;
use crate::query::rollups::Rollups;
use crate::store::rollups::Hours;

const STEP_SECONDS: [i32; 5] = [1, 5, 15, 60, 300];

/// The finest calendar that gives at most `points`, or else days.
pub fn calendar_for(range: &TimeRange, points: u32, zone: &TimeZone) -> Calendar {
    let min_step = range.end.seconds_since(range.start) / f64::from(points);
    match STEP_SECONDS.into_iter().find(|step| f64::from(*step) >= min_step) {
        Some(seconds) => Calendar::Every(seconds),
        None if min_step <= 3600.0 => Calendar::Local(BucketSize::Hour, zone.clone()),
        None => Calendar::Local(BucketSize::Day, zone.clone()),
    }
}

pub async fn points(
    runs: &Runs,
    group: GroupKey,
    range: &TimeRange,
    calendar: &Calendar,
) -> anyhow::Result<Vec<TrendPoint>> {
    let by_hour = matches!(calendar, Calendar::Local(BucketSize::Hour, _));
    let days = match calendar {
        Calendar::Local(_, zone) => {
            let hours = if by_hour { Hours::Trend } else { Hours::None };
            Rollups::new(runs, group, zone).days(range, hours).await?
        }
        _ => Vec::new(),
    };
    let mut points = Vec::new();
    let mut added = Vec::new();
    for day in days {
        let is_whole = !by_hour || day.point.is_none();
        if let Some(own) = if is_whole { Some(Vec::from_iter(day.point)) } else { day.hour_points }
        {
            points.extend(own);
            added.push(day.span);
        }
    }
    let (mut snapshot, _permit) = runs.snapshot(group).await?;
    for span in uncovered(range, &added) {
        points.extend(reader::trend_points(runs, &mut snapshot, group, &span, calendar).await?);
    }
    points.sort_by_key(|point| point.span.start);
    Ok(points)
}

/// Each point's efficiency. A point in or near a burner's cycling holds only a part of a cycle, so
/// it takes the efficiency of all points within an hour of it.
fn efficiencies(points: &[TrendPoint]) -> Vec<Option<Statistics>> {
    let statistics = |point: &TrendPoint| point.figures.get(&Figure::Efficiency).copied();
    let smoothed = |point: &TrendPoint| {
        let start = point.span.start;
        let first = points.partition_point(|other| other.span.start <= start.minus_seconds(3600));
        let end = points.partition_point(|other| other.span.start < start.plus_seconds(3600));
        let near = points[first..end].iter().filter_map(statistics);
        let own = statistics(point)?;
        if !near.clone().any(|near| near.draws_on_stored_heat()) {
            return Some(own);
        }
        near.reduce(Statistics::plus)
    };
    points.iter().map(smoothed).collect()
}

pub fn of(range: TimeRange, calendar: &Calendar, points: &[TrendPoint]) -> Trend {
    let hours =
        |status: Status| points.iter().map(|point| point.hours[status as usize] as f32).collect();
    let figures: BTreeSet<_> = points.iter().flat_map(|point| point.figures.keys()).collect();
    let series = |figure: &Figure| {
        let own = match figure {
            Figure::Efficiency => efficiencies(points),
            _ => points.iter().map(|point| point.figures.get(figure).copied()).collect(),
        };
        let extremes = own.iter().map(|statistics| statistics.as_ref()?.extremes());
        let (least, most) = extremes.map(Option::unzip).unzip();
        let mean = own.iter().map(|statistics| statistics.as_ref()?.mean()).collect();
        (figure.name(), TrendSeries { mean, least, most })
    };
    Trend {
        from: range.start,
        to: range.end,
        step_seconds: match calendar {
            Calendar::Every(seconds) => *seconds,
            Calendar::Local(BucketSize::Hour, _) => 3600,
            _ => 86_400,
        },
        starts: points.iter().map(|point| point.span.start).collect(),
        ends: points.iter().map(|point| point.span.end).collect(),
        ok_hours: hours(Status::Ok),
        idle_hours: hours(Status::Idle),
        incomplete_hours: hours(Status::Incomplete),
        implausible_hours: hours(Status::Implausible),
        series: figures.into_iter().map(series).collect(),
    }
}
