//! Reads a group's stored runs into the pure types of `aggregate`.

use contracts::{GroupKey, Timestamp};
use domain::Hold;
use sqlx::PgConnection;

use crate::Runs;
use crate::aggregate::{Aggregator, Buckets, TrendPoint, TrendSteps};
use crate::model::{Calendar, TimeRange, TimedRun};
use crate::query::batch_collector::BatchCollector;
use crate::query::scan::{Scan, steps_after};
use crate::store::batch_index::SHORT_STEP_SECONDS;
use crate::store::{blocks, quarter_hours};

/// How far [`aggregate_with`] has come, once it has added a run.
pub struct Progress<'a> {
    pub run: &'a TimedRun,
    /// The totals before this time are complete, but for meters' long steps.
    pub summed_until: Timestamp,
    /// They rest on no run from this time on.
    pub read_until: Timestamp,
}

/// Feeds an [`Aggregator`] with all that affects the range of `buckets`, and returns it finished.
pub async fn aggregate(
    runs: &Runs,
    connection: &mut PgConnection,
    group: GroupKey,
    buckets: Buckets,
) -> anyhow::Result<Aggregator> {
    aggregate_with(runs, connection, group, buckets, |_| Ok(())).await
}

/// Like [`aggregate`], and calls `on_run` after each run.
pub async fn aggregate_with(
    runs: &Runs,
    connection: &mut PgConnection,
    group: GroupKey,
    buckets: Buckets,
    mut on_run: impl FnMut(Progress) -> anyhow::Result<()>,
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
        let open_since = batches.as_ref().map_or(Timestamp::FAR_FUTURE, BatchCollector::open_since);
        let summed_until = open_since.min(run.span.start.minus_seconds(SHORT_STEP_SECONDS));
        on_run(Progress { run: &run, summed_until, read_until: scan.read_until })?;
        if summed_until >= range.end {
            for step in steps_after(connection, group, run.at, range.end).await? {
                aggregator.add_later_step(&run, &step)?;
            }
            break;
        }
    }
    aggregator.finish()
}

/// Adds the frozen quarter hours of their range to empty buckets.
pub async fn add_frozen(
    snapshot: &mut PgConnection,
    group: GroupKey,
    buckets: &mut Buckets,
) -> anyhow::Result<()> {
    let mut unread = Some(buckets.range.start.quarter_hour());
    while let Some(from) = unread {
        let quarters = quarter_hours::read(snapshot, group, from, buckets.range.end).await?;
        unread =
            quarters.get(quarter_hours::ROWS_AT_ONCE - 1).map(|(last, _)| Timestamp(last.0 + 1));
        quarters.iter().try_for_each(|(start, bucket)| buckets.add_frozen(*start, bucket))?;
    }
    Ok(())
}

/// One point for each period of the range that has a run, up to now.
pub async fn trend_points(
    runs: &Runs,
    connection: &mut PgConnection,
    group: GroupKey,
    range: &TimeRange,
    calendar: &Calendar,
) -> anyhow::Result<Vec<TrendPoint>> {
    let mut trend = TrendSteps::new(range.clone(), calendar.clone(), runs.now());
    let mut scan = Scan::new(&runs.configs, group, range.start);
    while let Some(run) = scan.next(connection).await?.filter(|run| run.span.start < range.end) {
        trend.add(&run)?;
    }
    Ok(trend.points)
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
