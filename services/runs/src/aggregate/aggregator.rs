//! Enters a group's runs, its meters' steps and its batches in the books.

use std::ops::Range;

use contracts::Timestamp;
use thermo::Input;

use crate::aggregate::batch::WholeBatch;
use crate::aggregate::buckets::Books;
use crate::aggregate::coverage::{Coverage, share_of};
use crate::aggregate::totals;
use crate::model::timed_run::{Counted, Held};

pub struct Aggregator {
    pub books: Books,
    /// Where the bought heat is known, in all that was added.
    pub coverage: Coverage,
    /// The span of the runs and batches that reach past the end of the range.
    pub overhang: Range<Timestamp>,
    /// The start of a batch that is still running.
    pub running_since: Option<Timestamp>,
    now: Timestamp,
    /// `None` for a unit that has had no batch.
    first_batch_at: Option<Timestamp>,
    /// The start of the runs that inferred what a silent meter may yet tell.
    inferring_since: Option<Timestamp>,
}

impl Aggregator {
    pub fn new(books: Books, first_batch_at: Option<Timestamp>, now: Timestamp) -> Self {
        let overhang = books.range.end..books.range.end;
        Self {
            books,
            coverage: Coverage::default(),
            overhang,
            running_since: None,
            now,
            first_batch_at,
            inferring_since: None,
        }
    }

    /// Adds a run and the meter steps that end with it. Call it in time order.
    pub fn add_run(&mut self, run: &Held) -> anyhow::Result<()> {
        let has_batches = self.first_batch_at.is_some_and(|first| first <= run.at);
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
            span.end = self.now.clamp(span.start, span.end);
        }
        self.note_overhang(&span);
        self.books.count_run(run.at)?;
        let hours = span.end.hours_since(span.start);
        self.books
            .spread(&span, |totals, share| totals.add_run(run, share * hours, has_batches))?;
        let knowledge = totals::knowledge(run, hours, has_batches);
        self.coverage.add_run(&span, knowledge, run.body.balance.knows_bought());
        steps.iter().try_for_each(|step| self.enter_step(run, step))
    }

    /// Adds a batch whose runs have been added.
    pub fn add_batch(&mut self, batch: &WholeBatch) -> anyhow::Result<()> {
        let hours = batch.span.end.hours_since(batch.span.start);
        for (span, part) in &batch.shares {
            self.books.spread(span, |totals, share| {
                totals.add_batch(&batch.balance, share * part * hours)
            })?;
        }
        self.note_overhang(&batch.span);
        self.running_since = batch.is_running.then_some(batch.span.start);
        Ok(())
    }

    /// Adds a long step that ends after `last_run` and reaches back into the range.
    pub fn add_later_step(&mut self, last_run: &Held, step: &Counted) -> anyhow::Result<()> {
        self.replace_inferred(step)?;
        self.enter_step(last_run, step)
    }

    /// Completes the totals: what no meter's step has replaced stays as inferred.
    pub fn finish(mut self) -> anyhow::Result<Self> {
        self.settle_inferred(true)?;
        Ok(self)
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
        let coverage = &mut self.coverage;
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
        let (overhang, end) = (&mut self.overhang, self.books.range.end);
        if span.start < end && span.end > end {
            *overhang = overhang.start.min(span.start)..overhang.end.max(span.end);
        }
    }
}
