//! Enters a group's runs, its meters' steps and its batches in the books.

use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use sqlx::PgConnection;
use thermo::Input;

use crate::batches::Batches;
use crate::books::Books;
use crate::coverage::{Coverage, share_of};
use crate::scan::{Counted, Held, Scan, steps_after};
use crate::store::mentions::SHORT_STEP_SECONDS;
use crate::{Runs, totals};

/// What reaches past the end of the range.
pub struct Overhang {
    /// Of the runs and batches that do.
    pub span: Range<Timestamp>,
    /// The start of a batch that is still running.
    pub running_since: Option<Timestamp>,
    /// Of all that was read.
    pub coverage: Coverage,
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
    let overhang =
        Overhang { span: range.end..range.end, running_since: None, coverage: Coverage::default() };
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
            let has_batches = batches.as_ref().is_some_and(|batches| batches.began_at <= run.at);
            ledger.enter_run(run, has_batches, now)?;
        }
        if let Some(batches) = &mut batches {
            batches.add(run.as_ref());
            while let Some(batch) = batches.take_whole(connection, &range).await? {
                let hours = batch.span.end.hours_since(batch.span.start);
                for (span, part) in &batch.shares {
                    ledger.books.spread(span, |totals, share| {
                        totals.add_batch(&batch.balance, share * part * hours)
                    })?;
                }
                ledger.note_overhang(&batch.span);
                ledger.overhang.running_since = batch.is_running.then_some(batch.span.start);
            }
        }
        let Some(run) = run else { break };
        let awaits_batch =
            batches.as_ref().is_some_and(|batches| batches.has_open_before(range.end));
        if run.span.start >= range.end.plus_seconds(SHORT_STEP_SECONDS) && !awaits_batch {
            steps_after(connection, group, run.at, range.end).await?.iter().try_for_each(
                |step| {
                    ledger.replace_inferred(step)?;
                    ledger.enter_step(&run, step)
                },
            )?;
            break;
        }
    }
    ledger.settle_inferred(true)?;
    Ok(ledger.overhang)
}

impl Ledger<'_> {
    fn enter_run(&mut self, run: &Held, has_batches: bool, now: Timestamp) -> anyhow::Result<()> {
        let steps: Vec<_> = Counted::of(&run.body, run.at).collect();
        steps.iter().try_for_each(|step| self.replace_inferred(step))?;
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
        self.books.count_run(run.at)?;
        let hours = span.end.hours_since(span.start);
        self.books
            .spread(&span, |totals, share| totals.add_run(run, share * hours, has_batches))?;
        let knowledge = totals::knowledge(run, hours, has_batches);
        self.overhang.coverage.add_run(&span, knowledge, run.body.balance.knows_bought());
        steps.iter().try_for_each(|step| self.enter_step(run, step))
    }

    fn replace_inferred(&mut self, counted: &Counted) -> anyhow::Result<()> {
        if counted.step.kwh.is_some()
            && self.inferring_since.is_some_and(|since| counted.span.start <= since)
        {
            self.settle_inferred(false)?;
        }
        Ok(())
    }

    /// Call it once the runs of its span are entered.
    fn enter_step(
        &mut self,
        run: &Held,
        Counted { input, step, span }: &Counted,
    ) -> anyhow::Result<()> {
        self.books.spread(span, |totals, share| totals.add_step(run, *input, step, share))?;
        let Some(kwh) = step.kwh else { return Ok(()) };
        let coverage = &mut self.overhang.coverage;
        let hours = span.end.hours_since(span.start);
        for (piece, knowledge) in coverage.pieces(span) {
            let kwh = kwh * share_of(&piece, span);
            self.books.spread(&piece, |totals, share| {
                totals.place_metered(kwh * share, knowledge, hours)
            })?;
        }
        // A meter of the fans' power does not tell what a fired unit buys.
        if *input != Input::FuelFlow && run.setup.measured.contains(Input::FuelFlow) {
            return Ok(());
        }
        for (piece, knowledge) in coverage.gaps(span).iter().flat_map(|gap| coverage.pieces(gap)) {
            let hours = piece.end.hours_since(piece.start);
            self.books.spread(&piece, |totals, share| totals.cover(hours, knowledge, share))?;
        }
        coverage.cover(span);
        Ok(())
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
