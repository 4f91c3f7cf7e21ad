//! Whether a rule's condition is breached, and since when.
//!
//! Two calculators, two savers or a retry can make a run overtake an earlier one. So the last runs are
//! remembered, and are judged again in the order of their times when the earlier one arrives.

use contracts::Timestamp;
use domain::LIVE_SECONDS;
use serde::{Deserialize, Serialize};

use crate::rule::Verdict;

/// A run that was overtaken by more than this is not judged.
pub const REORDER_SECONDS: i32 = 600;
const MAX_RECENT_RUNS: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Transition {
    Raise { since: Timestamp },
    Resolve,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JudgedRun {
    pub at: Timestamp,
    pub received_at: Timestamp,
    pub verdict: Verdict,
    /// How long the run stays fresh.
    pub fresh_seconds: u32,
}

/// It is stored as JSON: add fields with a default, and remove none.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BreachTracker {
    #[serde(flatten)]
    state: BreachState,
    /// Oldest first. Of several in a row with one verdict, the first and the last are kept.
    recent: Vec<JudgedRun>,
    /// The state before those runs, and the time of the run before them.
    before: BreachState,
    before_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct BreachState {
    firing: bool,
    /// The first and the last run of a breach that has not held for its time yet.
    pending: Option<(Timestamp, Timestamp)>,
    /// When that breach began, with a run that is dated ahead counted from its receipt.
    breached_at: Timestamp,
}

impl BreachTracker {
    /// For a run that is the newest so far. `hold_seconds` is how long a breach must last.
    pub fn advance(&mut self, run: JudgedRun, hold_seconds: i32) -> Option<Transition> {
        // After a run that was dated ahead, the times start again.
        if self.recent.last().is_none_or(|last| run.at < last.at) {
            self.before = self.state;
            self.before_at = self.recent.drain(..).next().map_or(Timestamp::EPOCH, |_| run.at);
        }
        if self
            .recent
            .last_chunk::<2>()
            .is_some_and(|two| two.iter().all(|last| last.verdict == run.verdict))
            && run.received_at
                < self.recent[self.recent.len() - 2].received_at.plus_seconds(REORDER_SECONDS)
        {
            self.recent.pop();
        }
        self.recent.push(run);
        let expired = run.received_at.minus_seconds(REORDER_SECONDS);
        while self.recent.len() > MAX_RECENT_RUNS || self.recent[0].received_at < expired {
            let oldest = self.recent.remove(0);
            self.before.advance(&oldest, hold_seconds);
            self.before_at = oldest.at;
        }
        self.state.advance(&run, hold_seconds)
    }

    /// For a run that later ones have overtaken. It raises the alert that it would have raised in its
    /// place, and resolves that at once if a later run is clear.
    pub fn insert_overtaken(&mut self, run: JudgedRun, hold_seconds: i32) -> Vec<Transition> {
        let place = self.recent.binary_search_by_key(&run.at, |other| other.at);
        let Some(place) =
            place.err().filter(|place| *place < self.recent.len() && run.at > self.before_at)
        else {
            return Vec::new();
        };
        let was_firing = self.state.firing;
        let (_, raised_before) = self.replay(hold_seconds);
        self.recent.insert(place, run);
        let (state, raised) = self.replay(hold_seconds);
        self.state = state;
        let is_new =
            |(index, since): &(usize, &Timestamp)| raised_before.get(*index) != Some(since);
        let new = raised.iter().enumerate().find(is_new).map(|(_, since)| *since);
        let raises = !was_firing && (state.firing || raised.len() > raised_before.len());
        let raise = new.filter(|_| raises).map(|since| Transition::Raise { since });
        let resolve = ((was_firing || raises) && !state.firing).then_some(Transition::Resolve);
        raise.into_iter().chain(resolve).collect()
    }

    /// Whether it holds nothing that a new one would not.
    pub fn is_all_clear(&self) -> bool {
        !self.state.firing
            && self.state.pending.is_none()
            && self.recent.iter().all(|run| run.verdict != Verdict::Breach)
    }

    /// The state after the recent runs, and since when each alert that they raise has held.
    fn replay(&self, hold_seconds: i32) -> (BreachState, Vec<Timestamp>) {
        let mut state = self.before;
        let raised =
            self.recent.iter().filter_map(|run| match state.advance(run, hold_seconds)? {
                Transition::Raise { since } => Some(since),
                Transition::Resolve => None,
            });
        let raised = raised.collect();
        (state, raised)
    }
}

impl BreachState {
    fn advance(
        &mut self,
        &JudgedRun { at, received_at, verdict, fresh_seconds }: &JudgedRun,
        hold_seconds: i32,
    ) -> Option<Transition> {
        match (verdict, self.firing) {
            (Verdict::Clear, true) => {
                self.firing = false;
                return Some(Transition::Resolve);
            }
            (Verdict::Breach, false) => {
                // Of a longer gap nobody can say that the condition held.
                let max_gap = fresh_seconds.max(LIVE_SECONDS.unsigned_abs());
                let unbroken = self.pending.filter(|(_, last)| at <= last.plus_seconds(max_gap));
                let since = unbroken.map_or(at, |(first, _)| first.min(at));
                // A run that is dated ahead cannot vouch for time that has yet to pass.
                let present = at.min(received_at);
                self.breached_at = unbroken.map_or(present, |_| self.breached_at.min(present));
                self.firing = at >= since.plus_seconds(hold_seconds)
                    && present >= self.breached_at.plus_seconds(hold_seconds);
                self.pending = (!self.firing).then_some((since, at));
                return self.firing.then_some(Transition::Raise { since });
            }
            (Verdict::Clear | Verdict::Between, false) => self.pending = None,
            _ => {}
        }
        None
    }
}
