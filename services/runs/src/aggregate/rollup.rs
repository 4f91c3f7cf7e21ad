//! The totals and the trend of one day, whole and by the hour, or the totals of one month.

use contracts::Timestamp;

use crate::aggregate::{Bucket, Buckets, Totals, TrendPoint};
use crate::model::TimeRange;

/// The hours of a day with fewer runs take more room than those, and are quickly summed again.
const MIN_RUNS_FOR_HOURS: f64 = 200.0;

pub struct Rollup {
    pub span: TimeRange,
    /// A change before this time may change it. `None` for a day of a running batch, which changes
    /// by itself when the batch ends, and so is not stored.
    pub depends_until: Option<Timestamp>,
    pub bucket: Option<Bucket>,
    pub point: Option<TrendPoint>,
    pub hour_buckets: Option<Vec<Bucket>>,
    pub hour_points: Option<Vec<TrendPoint>>,
}

/// The sum of consecutive buckets.
fn joined<'a>(mut buckets: impl Iterator<Item = &'a Bucket>) -> Option<Bucket> {
    let first = buckets.next()?;
    let mut sum = Bucket { span: first.span.clone(), totals: Totals::default() };
    for bucket in [first].into_iter().chain(buckets) {
        sum.span.end = bucket.span.end;
        sum.totals.add_share(&bucket.totals, 1.0);
    }
    Some(sum)
}

impl Rollup {
    pub fn of_hours(
        span: TimeRange,
        depends_until: Option<Timestamp>,
        buckets: Vec<Bucket>,
        points: Vec<TrendPoint>,
    ) -> Self {
        let bucket = joined(buckets.iter());
        let keeps_hours = bucket.as_ref().is_some_and(|day| day.totals.runs >= MIN_RUNS_FOR_HOURS);
        Self {
            span,
            depends_until,
            bucket,
            point: TrendPoint::joined(&points),
            hour_buckets: keeps_hours.then_some(buckets),
            hour_points: keeps_hours.then_some(points),
        }
    }

    /// The totals of a month. `None` unless `days` are all of its days, and each can be stored.
    pub fn of_days(span: TimeRange, days: &[Self]) -> Option<Self> {
        let (mut end, mut depends_until) = (span.start, Timestamp::EPOCH);
        for day in days {
            (day.span.start == end).then_some(())?;
            (end, depends_until) = (day.span.end, depends_until.max(day.depends_until?));
        }
        (end == span.end).then(|| Self {
            span,
            depends_until: Some(depends_until),
            bucket: joined(days.iter().filter_map(|day| day.bucket.as_ref())),
            point: None,
            hour_buckets: None,
            hour_points: None,
        })
    }

    /// Adds the whole, or else its hours, if no period ends inside them. Returns whether it did.
    pub fn add_to(self, buckets: &mut Buckets) -> anyhow::Result<bool> {
        'choices: for parts in
            [Some(Vec::from_iter(self.bucket)), self.hour_buckets].into_iter().flatten()
        {
            for part in &parts {
                if buckets.select_period(part.span.start)? < part.span.end {
                    continue 'choices;
                }
            }
            parts.into_iter().try_for_each(|part| buckets.add_bucket(part))?;
            return Ok(true);
        }
        Ok(false)
    }
}
