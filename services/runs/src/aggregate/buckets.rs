//! Totals for each period of a range. What lasts a span is spread evenly over it.

use std::collections::{BTreeMap, BTreeSet};

use contracts::Timestamp;
use serde::{Deserialize, Serialize};

use crate::aggregate::totals::Totals;
use crate::model::calendar::Calendar;
use crate::model::span::{TimeRange, share_of};

/// Retention stores it.
#[derive(Serialize, Deserialize)]
pub struct Page {
    /// From the first to the last moment that anything was entered for.
    pub span: TimeRange,
    pub totals: Totals,
}

#[derive(Default)]
pub struct Books {
    pub range: TimeRange,
    pub calendar: Calendar,
    /// By the start of the period.
    pub pages: BTreeMap<Timestamp, Page>,
    /// Quarter hours that take no further entry.
    frozen: BTreeSet<Timestamp>,
    /// The period of the last entry.
    open: TimeRange,
}

impl Books {
    pub fn new(range: TimeRange, calendar: Calendar) -> Self {
        Self { range, calendar, ..Self::default() }
    }

    /// Call it in time order, and before any other entry.
    pub fn enter_frozen(&mut self, quarter: Timestamp, page: &Page) -> anyhow::Result<()> {
        self.spread(&page.span, |totals, share| totals.add_share(&page.totals, share))?;
        self.frozen.insert(quarter);
        Ok(())
    }

    /// One that lies within a period.
    pub fn enter_page(&mut self, page: &Page) -> anyhow::Result<()> {
        self.totals(page.span.clone())?.add_share(&page.totals, 1.0);
        Ok(())
    }

    /// The sum of all buckets.
    pub fn total(&self) -> Totals {
        let mut total = Totals::default();
        self.pages.values().for_each(|page| total.add_share(&page.totals, 1.0));
        total
    }

    pub fn count_run(&mut self, at: Timestamp) -> anyhow::Result<()> {
        if self.range.contains(&at) && !self.frozen.contains(&at.quarter_hour()) {
            self.totals(at..at)?.runs += 1.0;
        }
        Ok(())
    }

    /// Calls `enter` with the totals of each period that `span` reaches, and its share of the span.
    pub fn spread(
        &mut self,
        span: &TimeRange,
        mut enter: impl FnMut(&mut Totals, f64),
    ) -> anyhow::Result<()> {
        let mut at = span.start.max(self.range.start);
        let end = span.end.min(self.range.end);
        while at < end {
            let next_frozen = self.frozen.range(at.quarter_hour()..).next().copied();
            if let Some(quarter) = next_frozen.filter(|quarter| *quarter <= at) {
                at = quarter.plus_seconds(900);
                continue;
            }
            let until = end.min(self.turn_to(at)?).min(next_frozen.unwrap_or(end));
            enter(self.totals(at..until)?, share_of(&(at..until), span));
            at = until;
        }
        Ok(())
    }

    /// Returns the end of the period that holds `at`.
    fn turn_to(&mut self, at: Timestamp) -> anyhow::Result<Timestamp> {
        if !self.open.contains(&at) {
            self.open = self.calendar.period(at)?;
        }
        Ok(self.open.end)
    }

    fn totals(&mut self, piece: TimeRange) -> anyhow::Result<&mut Totals> {
        self.turn_to(piece.start)?;
        let page = self
            .pages
            .entry(self.open.start)
            .or_insert_with(|| Page { span: piece.clone(), totals: Totals::default() });
        page.span = page.span.start.min(piece.start)..page.span.end.max(piece.end);
        Ok(&mut page.totals)
    }
}
