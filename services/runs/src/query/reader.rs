//! Reads a group's stored runs into the pure types of `aggregate`.

use contracts::{GroupKey, Timestamp};
use domain::Hold;
use sqlx::PgConnection;

use crate::Runs;
use crate::aggregate::{Aggregator, Buckets, TrendPoint};
use crate::model::{Calendar, TimeRange};
use crate::query::batch_collector::BatchCollector;
use crate::query::scan::{Scan, steps_after};
use crate::store::batch_index::SHORT_STEP_SECONDS;
use crate::store::{blocks, quarter_hours};

/// Feeds an [`Aggregator`] with all that affects the range of `buckets`, and returns it finished.
pub async fn aggregate(
    runs: &Runs,
    connection: &mut PgConnection,
    group: GroupKey,
    buckets: Buckets,
) -> anyhow::Result<Aggregator> {
    let range = buckets.range.clone();
    let now = runs.now();
    let mut batches = BatchCollector::of(connection, group, now).await?;
    let mut aggregator =
        Aggregator::new(buckets, batches.as_ref().map(|batches| batches.first_batch_at), now);
    let start = match &batches {
        Some(batches) => batches.start_for(connection, range.start).await?,
        None => range.start,
    };
    let mut scan = Scan::new(&runs.configs, group, start);
    loop {
        let run = scan.next(connection).await?;
        if let Some(run) = &run {
            aggregator.add_run(run)?;
        }
        if let Some(batches) = &mut batches {
            batches.add(run.as_ref());
            while let Some(batch) = batches.take_closed(connection, &range).await? {
                aggregator.add_batch(&batch)?;
            }
        }
        let Some(run) = run else { break };
        let awaits_batch =
            batches.as_ref().is_some_and(|batches| batches.has_open_before(range.end));
        if run.span.start >= range.end.plus_seconds(SHORT_STEP_SECONDS) && !awaits_batch {
            for step in steps_after(connection, group, run.at, range.end).await? {
                aggregator.add_later_step(&run, &step)?;
            }
            break;
        }
    }
    aggregator.finish()
}

/// The totals of a range, from its frozen quarter hours and its runs.
pub async fn totals(
    runs: &Runs,
    snapshot: &mut PgConnection,
    group: GroupKey,
    range: TimeRange,
    calendar: Calendar,
) -> anyhow::Result<Buckets> {
    let mut buckets = Buckets::new(range, calendar);
    let mut unread = Some(buckets.range.start.quarter_hour());
    while let Some(from) = unread {
        let quarters = quarter_hours::read(snapshot, group, from, buckets.range.end).await?;
        unread =
            quarters.get(quarter_hours::ROWS_AT_ONCE - 1).map(|(last, _)| Timestamp(last.0 + 1));
        quarters.iter().try_for_each(|(start, bucket)| buckets.add_frozen(*start, bucket))?;
    }
    Ok(aggregate(runs, snapshot, group, buckets).await?.buckets)
}

/// One point for each period of the range that has a run, up to now.
pub async fn trend_points(
    runs: &Runs,
    connection: &mut PgConnection,
    group: GroupKey,
    range: &TimeRange,
    calendar: &Calendar,
) -> anyhow::Result<Vec<TrendPoint>> {
    let mut points = Vec::new();
    let mut period = TimeRange::default();
    let now = runs.now();
    let mut scan = Scan::new(&runs.configs, group, range.start);
    while !range.is_empty()
        && let Some(run) = scan.next(connection).await?.filter(|run| run.span.start < range.end)
    {
        let mut at = run.span.start.max(range.start);
        let end = run.end_as_of(now).min(range.end);
        while at < end {
            if !period.contains(&at) {
                period = calendar.period(at)?;
                points.push(TrendPoint::starting_at(at));
            }
            let until = end.min(period.end);
            let last = points.len() - 1;
            points[last].add_run(&run, at..until);
            at = until;
        }
    }
    Ok(points)
}

/// The range from a group's oldest run or frozen total until its last run goes stale.
pub async fn extent(runs: &Runs, group: GroupKey) -> anyhow::Result<Option<TimeRange>> {
    let mut connection = runs.pool().acquire().await?;
    let oldest = oldest_run_start(runs, &mut connection, group).await?;
    let frozen = quarter_hours::first_frozen(&mut connection, group).await?;
    let Some(last) = blocks::last_until(&mut connection, group, Timestamp::FAR_FUTURE).await?
    else {
        return Ok(None);
    };
    let end = match last.open()?.summary_data.timing.hold {
        Some(Hold { back: Some(_), .. }) => last.at,
        Some(hold) => last.at.plus_seconds(hold.before_gap),
        None => last.at.plus_seconds(runs.configs.get(last.configuration).await?.max_age_seconds),
    };
    Ok(oldest.into_iter().chain(frozen).min().map(|start| start..end))
}

pub async fn oldest_run_start(
    runs: &Runs,
    connection: &mut PgConnection,
    group: GroupKey,
) -> anyhow::Result<Option<Timestamp>> {
    let oldest = Scan::new(&runs.configs, group, Timestamp::EPOCH).next(connection).await?;
    Ok(oldest.map(|run| run.span.start))
}
