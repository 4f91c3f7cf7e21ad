//! Makes the rollups of days from their runs.

use contracts::{GroupKey, Timestamp};
use jiff::tz::TimeZone;

use crate::Runs;
use crate::aggregate::{Buckets, Rollup, TrendSteps};
use crate::model::{BucketSize, Calendar, TimeRange};
use crate::query::reader::{self, Progress};

/// Makes the rollups of consecutive days.
pub async fn make(
    runs: &Runs,
    group: GroupKey,
    zone: &TimeZone,
    days: &[TimeRange],
) -> anyhow::Result<Vec<Rollup>> {
    let range = days[0].start..days[days.len() - 1].end;
    let by_hour = Calendar::Local(BucketSize::Hour, zone.clone());
    let mut trend = TrendSteps::new(range.clone(), by_hour.clone(), runs.now());
    let mut buckets = Buckets::new(range, by_hour);
    let mut depends_until = Vec::new();
    let on_run = |Progress { run, summed_until, read_until }: Progress| {
        while days.get(depends_until.len()).is_some_and(|day| day.end <= summed_until) {
            depends_until.push(read_until);
        }
        trend.add(run)
    };
    let (mut snapshot, _permit) = runs.snapshot(group).await?;
    reader::add_frozen(&mut snapshot, group, &mut buckets).await?;
    let summed = reader::aggregate_with(runs, &mut snapshot, group, buckets, on_run).await?;
    depends_until.resize(days.len(), Timestamp::FAR_FUTURE);

    let mut buckets = summed.buckets.by_start.into_values().peekable();
    let mut points = trend.points.into_iter().peekable();
    let rollup = |(day, depends_until): (&TimeRange, Timestamp)| {
        let buckets = std::iter::from_fn(|| buckets.next_if(|hour| hour.span.start < day.end));
        let points = std::iter::from_fn(|| points.next_if(|hour| hour.span.start < day.end));
        let is_final = summed.running_batch_since.is_none_or(|since| day.end <= since);
        let batches = summed
            .batch_dependencies
            .iter()
            .filter(|(span, _)| span.start < day.end && span.end > day.start);
        let depends_until = batches.map(|(_, until)| *until).fold(depends_until, Timestamp::max);
        Rollup::of_hours(
            day.clone(),
            is_final.then_some(depends_until),
            buckets.collect(),
            points.collect(),
        )
    };
    Ok(days.iter().zip(depends_until).map(rollup).collect())
}
