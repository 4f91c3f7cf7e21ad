//! Reads a group's runs in time order, each with the span for which it holds.

use std::collections::VecDeque;
use std::sync::Arc;

use contracts::{GroupKey, Timestamp};
use domain::{Hold, RunBody};
use sqlx::PgConnection;
use timeline::{Block, Cursor};

use crate::model::span::{LOOK_AHEAD, RunTiming};
use crate::model::{RunConfiguration, StoredRun, TimedRun, TimedStep, span};
use crate::query::configs::ConfigCache;
use crate::store::{BLOCKS, batch_index, blocks};

/// The long steps that reach back past `before`, of runs later than a scan that stopped at `after`.
pub async fn steps_after(
    connection: &mut PgConnection,
    group: GroupKey,
    after: Timestamp,
    before: Timestamp,
) -> anyhow::Result<Vec<TimedStep>> {
    let mut steps = Vec::new();
    for at in batch_index::gap_ends(connection, group, after, before).await? {
        if let Some(run) = blocks::run_at(connection, group, at).await? {
            steps.extend(TimedStep::of(&run.open()?, at));
        }
    }
    Ok(steps)
}

/// How many runs of a segment are unpacked at first. Many scans need no more.
const FIRST_RUNS: usize = 64;

pub struct Scan<'a> {
    configs: &'a ConfigCache,
    cursor: Cursor,
    from: Timestamp,
    /// The blocks that are loaded, and not unpacked yet.
    blocks: VecDeque<Block>,
    ahead: VecDeque<StoredRun>,
    /// The bodies of the first runs in `ahead`, where looking ahead has already decoded them.
    decoded: VecDeque<anyhow::Result<RunBody>>,
    previous_end: Timestamp,
    /// How many runs of a segment it unpacks next.
    wanted: usize,
    /// Where the first of `blocks` goes on, if a part of it has been unpacked.
    resume_at: Option<Timestamp>,
    /// That of the last run.
    config: Option<Arc<RunConfiguration>>,
    /// The spans that it has given rest on no run from this time on.
    pub read_until: Timestamp,
}

impl<'a> Scan<'a> {
    /// Starts early enough to include the run that holds at `from`.
    pub fn new(configs: &'a ConfigCache, group: GroupKey, from: Timestamp) -> Self {
        Self {
            configs,
            cursor: BLOCKS.cursor(group, from..Timestamp::FAR_FUTURE),
            from,
            blocks: VecDeque::new(),
            ahead: VecDeque::new(),
            decoded: VecDeque::new(),
            previous_end: Timestamp::EPOCH,
            wanted: FIRST_RUNS,
            resume_at: None,
            config: None,
            read_until: Timestamp::EPOCH,
        }
    }

    pub async fn next(
        &mut self,
        connection: &mut PgConnection,
    ) -> anyhow::Result<Option<TimedRun>> {
        while self.ahead.len() <= LOOK_AHEAD {
            if let Some(mut block) = self.blocks.pop_front() {
                let (from, earlier) = self.resume_at.map_or((self.from, LOOK_AHEAD), |at| (at, 0));
                self.resume_at = block.narrow(from, earlier, self.wanted)?;
                self.ahead.extend(StoredRun::unpack(&block)?);
                if self.resume_at.is_some() {
                    self.wanted = usize::MAX;
                    self.blocks.push_front(block);
                }
            } else if let Some(blocks) = self.cursor.next(connection).await? {
                self.blocks = blocks.into();
            } else {
                break;
            }
        }
        // Summing is not I/O, and other requests share these threads.
        tokio::task::consume_budget().await;
        let Some(run) = self.ahead.pop_front() else { return Ok(None) };
        let body = self.decoded.pop_front().unwrap_or_else(|| run.open())?;
        let config = match &self.config {
            Some(last) if last.key == run.configuration => last.clone(),
            _ => self.config.insert(self.configs.get(run.configuration).await?).clone(),
        };
        let hold = body.summary_data.timing.hold.unwrap_or(Hold::usual(config.max_age_seconds));
        let timing = RunTiming { at: run.at, hold, knows_bought: body.balance.knows_bought() };
        let next_at = self.ahead.front().map(|next| next.at);
        // A run that is close to the next, or looks back, needs no more than that one.
        let is_far = next_at > Some(run.at.plus_seconds(hold.until_next)) && hold.back.is_none();
        let count = if is_far { LOOK_AHEAD } else { 1 };
        let last_seen = self.ahead.get(count - 1);
        let read_until = last_seen.map_or(Timestamp::FAR_FUTURE, |last| Timestamp(last.at.0 + 1));
        self.read_until = self.read_until.max(read_until);
        let later = || {
            let undecoded = self.ahead.iter().take(count).skip(self.decoded.len());
            self.decoded.extend(undecoded.map(StoredRun::open));
            let bodies = self.decoded.iter().take(count);
            bodies.map(|body| body.as_ref().ok()?.summary_data.timing.hold).collect()
        };
        let span = span::of(&timing, self.previous_end, next_at, later);
        self.previous_end = span.end;
        Ok(Some(TimedRun { at: run.at, span, is_newest: next_at.is_none(), body, config }))
    }
}
