//! A group's runs in time order, each with the span for which it holds.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use contracts::{GroupKey, MeterReading, MeterStep, RunBody, Timestamp};
use sqlx::PgConnection;
use timeline::Cursor;

use crate::catalogue::{Catalogue, Setup};
use crate::store::BLOCKS;
use crate::stored::StoredRun;

pub struct Held {
    /// From its time until the next run, for at most its maximum age.
    pub span: Range<Timestamp>,
    pub is_newest: bool,
    pub body: RunBody,
    pub setup: Arc<Setup>,
}

impl Held {
    pub fn hours(&self) -> f64 {
        self.span.end.hours_since(self.span.start)
    }

    pub fn meter_steps(
        &self,
    ) -> impl Iterator<Item = (&MeterReading, &MeterStep, Range<Timestamp>)> {
        let end = self.span.start;
        let meters = self.body.entries.meters.iter();
        meters.flat_map(move |meter| {
            meter
                .steps
                .iter()
                .map(move |step| (meter, step, Timestamp(end.0 - step.microseconds)..end))
        })
    }

    pub fn counted_until(&self, meter: &MeterReading) -> Option<Timestamp> {
        meter.uncounted.map(|microseconds| Timestamp(self.span.start.0 - microseconds))
    }

    /// Whether no later run can bring a meter's step from before `at`.
    pub fn has_counted_until(&self, at: Timestamp) -> bool {
        self.body
            .entries
            .meters
            .iter()
            .filter_map(|meter| self.counted_until(meter))
            .all(|until| until >= at)
    }
}

pub struct Scan<'a> {
    catalogue: &'a Catalogue,
    cursor: Cursor,
    ahead: VecDeque<StoredRun>,
}

impl<'a> Scan<'a> {
    /// It starts early enough to bring the run that holds at `from`.
    pub fn new(catalogue: &'a Catalogue, group: GroupKey, from: Timestamp) -> Self {
        Self {
            catalogue,
            cursor: BLOCKS.cursor(group, from..Timestamp::FAR_FUTURE),
            ahead: VecDeque::new(),
        }
    }

    pub async fn next(&mut self, connection: &mut PgConnection) -> anyhow::Result<Option<Held>> {
        while self.ahead.len() < 2
            && let Some(blocks) = self.cursor.next(connection).await?
        {
            for block in &blocks {
                self.ahead.extend(StoredRun::unpack(block)?);
            }
        }
        let Some(run) = self.ahead.pop_front() else { return Ok(None) };
        let (setup, next) = (self.catalogue.get(run.configuration).await?, self.ahead.front());
        let stale_at = run.at.plus_seconds(setup.max_age_seconds);
        let span = run.at..next.map_or(stale_at, |next| next.at.min(stale_at));
        Ok(Some(Held { span, is_newest: next.is_none(), body: run.open()?, setup }))
    }
}
