//! A group's energy over a range, whole and by bucket.

use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use domain::{Bucket, Summary};
use errors::{Problem, Reply};
use jiff::tz::TimeZone;
use sqlx::PgConnection;

use crate::batches::Batches;
use crate::books::Books;
use crate::calendar::{BucketSize, Calendar};
use crate::digest::{self, Split};
use crate::store::quarter_hours;
use crate::totals::Totals;
use crate::{Runs, ledger};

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
    let (mut whole, nothing) = (Totals::default(), Totals::default());
    books.pages.values().for_each(|page| whole.add_share(&page.totals, 1.0));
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
    range: Range<Timestamp>,
    calendar: Calendar,
    zone: &TimeZone,
) -> anyhow::Result<Books> {
    let batches =
        Batches::of(&mut *runs.runtime.database.acquire().await?, group, runs.runtime.clock.now())
            .await?;
    let Split { before, days, after } = match (&calendar, batches) {
        (Calendar::Local(BucketSize::Hour, _), _) | (_, Some(_)) => Split::none(&range),
        _ => digest::split(runs, group, zone, &range, false).await?,
    };
    let mut books = Books::new(range, calendar.clone());
    days.iter().filter_map(|day| day.page.as_ref()).try_for_each(|page| books.enter_page(page))?;
    let (mut snapshot, _turn) = runs.snapshot().await?;
    for edge in [before, after].into_iter().filter(|edge| !edge.is_empty()) {
        let part = scanned(runs, &mut snapshot, group, edge, calendar.clone()).await?;
        part.pages.values().try_for_each(|page| books.enter_page(page))?;
    }
    Ok(books)
}

pub async fn scanned(
    runs: &Runs,
    snapshot: &mut PgConnection,
    group: GroupKey,
    range: Range<Timestamp>,
    calendar: Calendar,
) -> anyhow::Result<Books> {
    let mut books = Books::new(range, calendar);
    enter_frozen(snapshot, group, &mut books).await?;
    ledger::post(runs, snapshot, group, &mut books).await?;
    Ok(books)
}

fn periods(calendar: &Calendar, range: &Range<Timestamp>) -> Reply<Vec<Range<Timestamp>>> {
    let (mut periods, mut at) = (Vec::new(), range.start);
    while at < range.end && matches!(calendar, Calendar::Local(..)) {
        if periods.len() == MOST_BUCKETS {
            return Err(Problem::invalid(
                "bucket",
                format!("the range has over {MOST_BUCKETS}; take larger ones, or a shorter range"),
            ));
        }
        let period = calendar.period(at)?;
        at = period.end;
        periods.push(period);
    }
    Ok(periods)
}

async fn enter_frozen(
    connection: &mut PgConnection,
    group: GroupKey,
    books: &mut Books,
) -> anyhow::Result<()> {
    let mut unread = Some(books.range.start.quarter_hour());
    while let Some(from) = unread {
        let quarters = quarter_hours::read(connection, group, from, books.range.end).await?;
        unread = quarters.get(quarter_hours::AT_ONCE - 1).map(|(last, _)| Timestamp(last.0 + 1));
        quarters.iter().try_for_each(|(start, page)| books.enter_frozen(*start, page))?;
    }
    Ok(())
}
