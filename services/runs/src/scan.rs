//! A group's runs in time order, each with the span for which it holds.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use contracts::{GroupKey, Timestamp};
use domain::{Hold, MeterStep, RunBody};
use sqlx::PgConnection;
use thermo::Input;
use timeline::Cursor;

use crate::catalogue::{Catalogue, Setup};
use crate::history;
use crate::span::{self, LOOK_AHEAD, Placed};
use crate::store::{BLOCKS, mentions};
use crate::stored::StoredRun;

pub struct Held {
    pub at: Timestamp,
    /// Mostly from its time until the next run; see `span.rs`.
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
        run.steps().map(move |(input, step)| Self {
            input,
            step: step.clone(),
            span: step.span(at),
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
    previous_end: Timestamp,
}

impl<'a> Scan<'a> {
    /// It starts early enough to bring the run that holds at `from`.
    pub fn new(catalogue: &'a Catalogue, group: GroupKey, from: Timestamp) -> Self {
        Self {
            catalogue,
            cursor: BLOCKS.cursor(group, from..Timestamp::FAR_FUTURE),
            ahead: VecDeque::new(),
            previous_end: Timestamp::EPOCH,
        }
    }

    pub async fn next(&mut self, connection: &mut PgConnection) -> anyhow::Result<Option<Held>> {
        while self.ahead.len() <= LOOK_AHEAD
            && let Some(blocks) = self.cursor.next(connection).await?
        {
            for block in &blocks {
                self.ahead.extend(StoredRun::unpack(block)?);
            }
        }
        let Some(run) = self.ahead.pop_front() else { return Ok(None) };
        let setup = self.catalogue.get(run.configuration).await?;
        let body = run.open()?;
        let hold = body.entries.timing.hold.unwrap_or(Hold::usual(setup.max_age_seconds));
        let placed = Placed { at: run.at, hold, knows_bought: body.balance.knows_bought() };
        let next_at = self.ahead.front().map(|next| next.at);
        // A run that is close to the next, or looks back, needs no more than that one.
        let is_far = next_at > Some(run.at.plus_seconds(hold.until_next)) && hold.back.is_none();
        let later = || {
            let runs = self.ahead.iter().take(if is_far { LOOK_AHEAD } else { 1 });
            runs.map(|later| later.open().ok()?.entries.timing.hold).collect()
        };
        let span = span::of(&placed, self.previous_end, next_at, later);
        self.previous_end = span.end;
        Ok(Some(Held { at: run.at, span, is_newest: next_at.is_none(), body, setup }))
    }
}
