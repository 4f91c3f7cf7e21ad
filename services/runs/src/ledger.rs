//! Enters a group's runs, its meters' steps and its batches in the books.

use contracts::{GroupKey, Timestamp};
use sqlx::PgConnection;

use crate::Runs;
use crate::batches::Batches;
use crate::books::Books;
use crate::scan::Scan;

/// What reaches past the end of the range.
pub struct Overhang {
    /// The start of the earliest run or batch that does.
    pub since: Timestamp,
    /// The start of a batch that is still running.
    pub running_since: Option<Timestamp>,
}

pub async fn post(
    runs: &Runs,
    connection: &mut PgConnection,
    group: GroupKey,
    books: &mut Books,
) -> anyhow::Result<Overhang> {
    let (range, now) = (books.range.clone(), runs.runtime.clock.now());
    let mut overhang = Overhang { since: range.end, running_since: None };
    let mut batches = Batches::of(connection, group, now).await?;
    let start = match &batches {
        Some(batches) => batches.start_for(connection, range.start).await?,
        None => range.start,
    };
    let mut scan = Scan::new(&runs.catalogue, group, start);
    loop {
        let run = scan.next(connection).await?;
        if let Some(run) = &run {
            let mut span = run.span.clone();
            // With no end asked for, the summary does not run on into the future.
            if run.is_newest && range.end == Timestamp::FAR_FUTURE {
                span.end = now.clamp(span.start, span.end);
            }
            books.count_run(span.start)?;
            let hours = span.end.hours_since(span.start);
            books.spread(&span, |totals, share| {
                totals.add_run(run, share * hours, batches.is_some())
            })?;
            for (meter, step, span) in run.meter_steps() {
                books.spread(&span, |totals, share| totals.add_step(meter.input, step, share))?;
            }
            if span.end > range.end {
                overhang.since = overhang.since.min(span.start);
            }
        }
        if let Some(batches) = &mut batches {
            batches.add(run.as_ref());
            while let Some(batch) = batches.take_whole(connection, &range).await? {
                let hours = batch.span.end.hours_since(batch.span.start);
                for (span, part) in &batch.shares {
                    books.spread(span, |totals, share| {
                        totals.add_balance(&batch.balance, share * part * hours)
                    })?;
                }
                if batch.span.end > range.end {
                    overhang.since = overhang.since.min(batch.span.start);
                }
                overhang.running_since = batch.is_running.then_some(batch.span.start);
            }
        }
        let awaits_batch =
            batches.as_ref().is_some_and(|batches| batches.has_open_before(range.end));
        if run.is_none_or(|run| {
            run.span.start >= range.end && run.has_counted_until(range.end) && !awaits_batch
        }) {
            return Ok(overhang);
        }
    }
}
