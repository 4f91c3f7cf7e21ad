//! A group's energy over a range, whole and by bucket.

use contracts::{GroupKey, Timestamp};
use domain::{Bucket, Summary};
use errors::{Problem, Reply};
use jiff::tz::TimeZone;

use crate::Runs;
use crate::aggregate::buckets::Books;
use crate::aggregate::totals::Totals;
use crate::model::calendar::{BucketSize, Calendar};
use crate::model::span::TimeRange;
use crate::query::batch_collector::Batches;
use crate::query::daily_rollup::Split;
use crate::query::{daily_rollup, reader};

const MOST_BUCKETS: usize = 20_000;

/// `group` is `None` for one that has no runs yet. The totals are those of the whole range.
pub async fn summarise(
    runs: &Runs,
    group: Option<GroupKey>,
    from: Option<Timestamp>,
    to: Option<Timestamp>,
    calendar: Calendar,
    zone: &TimeZone,
) -> Reply<(Summary, Totals)> {
    let range = Timestamp::range(from, to);
    if from.is_some() && to.is_some() {
        periods(&calendar, &range)?;
    }
    let books = match group {
        Some(group) => books(runs, group, range, calendar, zone).await?,
        None => Books::new(range, calendar),
    };

    let from = from.or(books.pages.values().next().map(|first| first.span.start));
    let to = to.or(books.pages.values().next_back().map(|last| last.span.end));
    let whole = books.total();
    let nothing = Totals::default();
    let mut buckets = Vec::new();
    if from.is_some() && to.is_some() {
        let range = Timestamp::range(from, to);
        for period in periods(&books.calendar, &range)? {
            let totals = books.pages.get(&period.start).map_or(&nothing, |page| &page.totals);
            let (from, to) = (period.start.max(range.start), period.end.min(range.end));
            buckets.push(Bucket { from, to, figures: totals.figures(to.hours_since(from)) });
        }
    }
    let hours = from.zip(to).map_or(0.0, |(from, to)| to.hours_since(from));
    Ok((Summary { from, to, figures: whole.figures(hours), buckets }, whole))
}

/// Whole days come from their digests. A kiln's do not: a lab's note can change a batch of any age.
pub async fn books(
    runs: &Runs,
    group: GroupKey,
    range: TimeRange,
    calendar: Calendar,
    zone: &TimeZone,
) -> anyhow::Result<Books> {
    let batches = Batches::of(&mut *runs.pool().acquire().await?, group, runs.now()).await?;
    let Split { before, days, after } = match (&calendar, batches) {
        (Calendar::Local(BucketSize::Hour, _), _) | (_, Some(_)) => Split::none(&range),
        _ => daily_rollup::split(runs, group, zone, &range, false).await?,
    };
    let mut books = Books::new(range, calendar.clone());
    days.iter().filter_map(|day| day.page.as_ref()).try_for_each(|page| books.enter_page(page))?;
    let (mut snapshot, _turn) = runs.snapshot().await?;
    for edge in [before, after].into_iter().filter(|edge| !edge.is_empty()) {
        let part = reader::scanned(runs, &mut snapshot, group, edge, calendar.clone()).await?;
        part.pages.values().try_for_each(|page| books.enter_page(page))?;
    }
    Ok(books)
}

fn periods(calendar: &Calendar, range: &TimeRange) -> Reply<Vec<TimeRange>> {
    let mut periods = Vec::new();
    let mut at = range.start;
    while at < range.end && matches!(calendar, Calendar::Local(..)) {
        if periods.len() == MOST_BUCKETS {
            let cause =
                format!("the range has over {MOST_BUCKETS}; take larger ones, or a shorter range");
            return Err(Problem::invalid("bucket", cause));
        }
        let period = calendar.period(at)?;
        at = period.end;
        periods.push(period);
    }
    Ok(periods)
}
