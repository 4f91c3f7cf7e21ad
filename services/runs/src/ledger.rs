//! Enters a group's runs, its meters' steps and its batches in the books.

use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use sqlx::PgConnection;

use crate::Runs;
use crate::batches::Batches;
use crate::books::Books;
use crate::scan::{Counted, Held, Scan, steps_after};
use crate::store::mentions::SHORT_STEP_SECONDS;

/// What reaches past the end of the range.
pub struct Overhang {
    /// Of the runs and batches that do.
    pub span: Range<Timestamp>,
    /// The start of a batch that is still running.
    pub running_since: Option<Timestamp>,
}

struct Ledger<'a> {
    books: &'a mut Books,
    overhang: Overhang,
    /// The start of the runs that inferred what a silent meter may yet tell.
    inferring_since: Option<Timestamp>,
}

pub async fn post(
    runs: &Runs,
    connection: &mut PgConnection,
    group: GroupKey,
    books: &mut Books,
) -> anyhow::Result<Overhang> {
    let (range, now) = (books.range.clone(), runs.runtime.clock.now());
    let overhang = Overhang { span: range.end..range.end, running_since: None };
    let mut ledger = Ledger { books, overhang, inferring_since: None };
    let mut batches = Batches::of(connection, group, now).await?;
    let start = match &batches {
        Some(batches) => batches.start_for(connection, range.start).await?,
        None => range.start,
    };
    let mut scan = Scan::new(&runs.catalogue, group, start);
    loop {
        let run = scan.next(connection).await?;
        if let Some(run) = &run {
            let has_batches =
                batches.as_ref().is_some_and(|batches| batches.began_at <= run.span.start);
            ledger.enter_run(run, has_batches, now)?;
        }
        if let Some(batches) = &mut batches {
            batches.add(run.as_ref());
            while let Some(batch) = batches.take_whole(connection, &range).await? {
                let hours = batch.span.end.hours_since(batch.span.start);
                for (span, part) in &batch.shares {
                    ledger.books.spread(span, |totals, share| {
                        totals.add_balance(&batch.balance, share * part * hours)
                    })?;
                }
                ledger.note_overhang(&batch.span);
                ledger.overhang.running_since = batch.is_running.then_some(batch.span.start);
            }
        }
        let Some(run) = run else { break };
        let at = run.span.start;
        let awaits_batch =
            batches.as_ref().is_some_and(|batches| batches.has_open_before(range.end));
        if at >= range.end.plus_seconds(SHORT_STEP_SECONDS) && !awaits_batch {
            steps_after(connection, group, at, range.end)
                .await?
                .iter()
                .try_for_each(|step| ledger.enter_step(&run, step))?;
            break;
        }
    }
    ledger.settle_inferred(true)?;
    Ok(ledger.overhang)
}

impl Ledger<'_> {
    fn enter_run(&mut self, run: &Held, has_batches: bool, now: Timestamp) -> anyhow::Result<()> {
        Counted::of(&run.body, run.span.start).try_for_each(|step| self.enter_step(run, &step))?;
        if run.stands_in_for_meter() {
            self.inferring_since.get_or_insert(run.span.start);
        } else if run.body.entries.meters.iter().all(|meter| meter.is_read) {
            self.settle_inferred(true)?;
        }
        let mut span = run.span.clone();
        // With no end asked for, the summary does not run on into the future.
        if run.is_newest && self.books.range.end == Timestamp::FAR_FUTURE {
            span.end = now.clamp(span.start, span.end);
        }
        self.note_overhang(&span);
        self.books.count_run(span.start)?;
        let hours = span.end.hours_since(span.start);
        self.books.spread(&span, |totals, share| totals.add_run(run, share * hours, has_batches))
    }

    fn enter_step(&mut self, run: &Held, counted: &Counted) -> anyhow::Result<()> {
        if counted.step.kwh.is_some()
            && self.inferring_since.is_some_and(|since| counted.span.start <= since)
        {
            self.settle_inferred(false)?;
        }
        self.books.spread(&counted.span, |totals, share| {
            totals.add_step(run, counted.input, &counted.step, share)
        })
    }

    fn settle_inferred(&mut self, stands: bool) -> anyhow::Result<()> {
        if let Some(since) = self.inferring_since.take() {
            let first = self.books.calendar.period(since)?.start;
            self.books
                .pages
                .range_mut(first..)
                .for_each(|(_, page)| page.totals.settle_inferred(stands));
        }
        Ok(())
    }

    fn note_overhang(&mut self, span: &Range<Timestamp>) {
        let (overhang, end) = (&mut self.overhang.span, self.books.range.end);
        if span.start < end && span.end > end {
            *overhang = overhang.start.min(span.start)..overhang.end.max(span.end);
        }
    }
}
