//! Reads the stored totals of whole days and months, so that a year costs little more than a day. A
//! saver only records from when they are out of date. Whoever next needs them makes them again.

use std::collections::HashMap;

use contracts::{GroupKey, Timestamp};
use jiff::tz::TimeZone;
use tokio::sync::OnceCell;

use crate::Runs;
use crate::aggregate::{Buckets, Rollup};
use crate::model::{BucketSize, Calendar, TimeRange, uncovered};
use crate::query::{daily_rollup, reader};
use crate::store::batch_index;
use crate::store::rollups::{self, Hours, Period};

/// How many days are made and saved at once, so that a cancelled request keeps its progress.
const DAYS_AT_ONCE: usize = 32;
/// Each step reads back to the start of its first batch, which is far if a name never changes.
const DAYS_AT_ONCE_WITH_BATCHES: usize = 366;

/// Rollups by their spans, so that those of another zone do not match.
type BySpan = HashMap<TimeRange, Rollup>;

/// One group's rollups, for the time of a request.
pub struct Rollups<'a> {
    runs: &'a Runs,
    group: GroupKey,
    zone: &'a TimeZone,
    /// The days from the group's first run to its last, once they are needed.
    history: OnceCell<TimeRange>,
}

impl<'a> Rollups<'a> {
    pub fn new(runs: &'a Runs, group: GroupKey, zone: &'a TimeZone) -> Self {
        Self { runs, group, zone, history: OnceCell::new() }
    }

    /// Sums a range by period. It reads single runs only where a period ends inside a day's rollup.
    pub async fn buckets(&self, range: TimeRange, calendar: Calendar) -> anyhow::Result<Buckets> {
        let mut buckets = Buckets::new(range.clone(), calendar.clone());
        let mut unread = vec![range];
        if calendar.keeps_months_whole() {
            unread = add_all(self.months(&unread[0]).await?, &unread[0], &mut buckets)?;
        }
        let hours = if calendar.keeps_days_whole() { Hours::None } else { Hours::Totals };
        for span in std::mem::take(&mut unread) {
            unread.extend(add_all(self.days(&span, hours).await?, &span, &mut buckets)?);
        }
        if !unread.is_empty() {
            let (mut snapshot, _permit) = self.runs.snapshot(self.group).await?;
            for span in unread {
                let mut part = Buckets::new(span, calendar.clone());
                reader::add_frozen(&mut snapshot, self.group, &mut part).await?;
                let part =
                    reader::aggregate(self.runs, &mut snapshot, self.group, part).await?.buckets;
                part.by_start.into_values().try_for_each(|bucket| buckets.add_bucket(bucket))?;
            }
        }
        Ok(buckets)
    }

    /// The rollups of the whole days in a range, oldest first. It makes those that are missing.
    pub async fn days(&self, range: &TimeRange, hours: Hours) -> anyhow::Result<Vec<Rollup>> {
        let Self { runs, group, zone, .. } = *self;
        let (days, mut found) = self.find(Period::Day, range, hours).await?;
        if days.iter().any(|day| !found.contains_key(day)) {
            // Other requests for the same days wait, and then read what this one has saved.
            let _permit = runs.making_rollups.acquire(group).await?;
            let round = rollups::begin_round(runs.pool(), group).await?;
            found = self.read(Period::Day, range, hours).await?;
            let first_batch = batch_index::next_batch_seen(
                &mut *runs.pool().acquire().await?,
                group,
                Timestamp::EPOCH,
            )
            .await?;
            let at_once =
                if first_batch.is_some() { DAYS_AT_ONCE_WITH_BATCHES } else { DAYS_AT_ONCE };
            let missing =
                Vec::from_iter(days.iter().filter(|day| !found.contains_key(day)).cloned());
            for step in consecutive(&missing).flat_map(|days| days.chunks(at_once)) {
                let made = daily_rollup::make(runs, group, zone, step).await?;
                rollups::save(runs.pool(), group, round, Period::Day, &made).await?;
                for mut rollup in made {
                    rollup.hour_buckets.take_if(|_| hours != Hours::Totals);
                    rollup.hour_points.take_if(|_| hours != Hours::Trend);
                    found.insert(rollup.span.clone(), rollup);
                }
            }
        }
        Ok(days.iter().filter_map(|day| found.remove(day)).collect())
    }

    /// The same for months. A month that cannot be stored is given as its days.
    pub async fn months(&self, range: &TimeRange) -> anyhow::Result<Vec<Rollup>> {
        let (months, mut found) = self.find(Period::Month, range, Hours::None).await?;
        let missing =
            Vec::from_iter(months.iter().filter(|month| !found.contains_key(month)).cloned());
        let mut rollups = Vec::from_iter(months.iter().filter_map(|month| found.remove(month)));
        for months in consecutive(&missing) {
            let span = months[0].start..months[months.len() - 1].end;
            let mut days = self.days(&span, Hours::None).await?;
            // The days are read again, since one that was read before the round may be out of date.
            let round = rollups::round(self.runs.pool(), self.group).await?;
            let mut stored = self.read(Period::Day, &span, Hours::None).await?;
            let of_days = |month: &TimeRange| {
                let days = self.within(Period::Day, month).map(|day| stored.remove(&day));
                Rollup::of_days(month.clone(), &days.collect::<Option<Vec<_>>>()?)
            };
            let made = Vec::from_iter(months.iter().filter_map(of_days));
            rollups::save(self.runs.pool(), self.group, round, Period::Month, &made).await?;
            days.retain(|day| !made.iter().any(|month| month.span.contains(&day.span.start)));
            rollups.extend(made.into_iter().chain(days));
        }
        rollups.sort_by_key(|rollup| rollup.span.start);
        Ok(rollups)
    }

    /// The periods that lie within the range and the group's history and are over, and the rollups
    /// that are stored.
    async fn find(
        &self,
        period: Period,
        range: &TimeRange,
        hours: Hours,
    ) -> anyhow::Result<(Vec<TimeRange>, BySpan)> {
        let mut range = range.start..range.end.min(self.runs.now());
        if self.within(period, &range).next().is_none() {
            return Ok(Default::default());
        }
        let found = self.read(period, &range, hours).await?;
        // The history takes several queries, and matters only if a period has no rollup.
        if !self.within(period, &range).all(|span| found.contains_key(&span)) {
            let history = self.history.get_or_try_init(|| self.read_history()).await?;
            range = range.start.max(history.start)..range.end.min(history.end);
        }
        Ok((self.within(period, &range).collect(), found))
    }

    /// The periods that lie wholly within a range.
    fn within(&self, period: Period, range: &TimeRange) -> impl Iterator<Item = TimeRange> + use<> {
        let size = if period == Period::Day { BucketSize::Day } else { BucketSize::Month };
        let (calendar, range) = (Calendar::Local(size, self.zone.clone()), range.clone());
        let first = calendar.period(range.start).ok();
        std::iter::successors(first, move |last| calendar.period(last.end).ok())
            .take_while(move |span| span.end <= range.end)
            .filter(move |span| span.start >= range.start)
    }

    async fn read_history(&self) -> anyhow::Result<TimeRange> {
        let Some(known) = reader::extent(self.runs, self.group).await? else {
            return Ok(TimeRange::default());
        };
        let by_day = Calendar::Local(BucketSize::Day, self.zone.clone());
        Ok(by_day.period(known.start)?.start..by_day.period(Timestamp(known.end.0 - 1))?.end)
    }

    async fn read(&self, period: Period, range: &TimeRange, hours: Hours) -> sqlx::Result<BySpan> {
        let stored = rollups::read(self.runs.pool(), self.group, period, range, hours).await?;
        Ok(stored.into_iter().map(|rollup| (rollup.span.clone(), rollup)).collect())
    }
}

/// Splits periods where there is a gap between them.
fn consecutive(periods: &[TimeRange]) -> impl Iterator<Item = &[TimeRange]> + Send {
    periods.chunk_by(|period, next| period.end == next.start)
}

/// Adds the rollups that fit the buckets' periods, and returns what they leave of the range.
fn add_all(
    rollups: Vec<Rollup>,
    range: &TimeRange,
    buckets: &mut Buckets,
) -> anyhow::Result<Vec<TimeRange>> {
    let mut added = Vec::new();
    for rollup in rollups {
        let span = rollup.span.clone();
        added.extend(rollup.add_to(buckets)?.then_some(span));
    }
    Ok(uncovered(range, &added))
}
