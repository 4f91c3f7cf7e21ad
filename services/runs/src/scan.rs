//! A group's runs in time order, each with the span for which it holds.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use contracts::{GroupKey, MeterStep, RunBody, Timestamp};
use sqlx::PgConnection;
use thermo::Input;
use timeline::Cursor;

use crate::catalogue::{Catalogue, Setup};
use crate::history;
use crate::store::{BLOCKS, mentions};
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

    /// Whether it solved for what a meter should have told.
    pub fn stands_in_for_meter(&self) -> bool {
        let solved_for = self.body.balance.solved_for();
        solved_for.is_some()
            && self.body.entries.meters.iter().any(|meter| meter.input.bought_as() == solved_for)
    }
}

/// A meter's step, with its place in time.
pub struct Counted {
    pub input: Input,
    pub step: MeterStep,
    pub span: Range<Timestamp>,
}

impl Counted {
    pub fn of(run: &RunBody, at: Timestamp) -> impl Iterator<Item = Self> {
        run.entries.meters.iter().flat_map(move |meter| {
            meter.steps.iter().map(move |step| Self {
                input: meter.input,
                step: step.clone(),
                span: step.span(at),
            })
        })
    }
}

/// The long steps that reach back past `before`, of runs later than a scan that stopped at `after`.
pub async fn steps_after(
    connection: &mut PgConnection,
    group: GroupKey,
    after: Timestamp,
    before: Timestamp,
) -> anyhow::Result<Vec<Counted>> {
    let mut steps = Vec::new();
    for at in mentions::gap_ends(connection, group, after, before).await? {
        if let Some(run) = history::stored_at(connection, group, at).await? {
            steps.extend(Counted::of(&run.open()?, at));
        }
    }
    Ok(steps)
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
