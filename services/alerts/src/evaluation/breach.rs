//! Tracks whether a condition is breached, and since when.
//!
//! A run is *overtaken* when a later run reaches this service first, as two calculators, two savers
//! or a retry can cause. So the recent runs are kept, and are judged again in order when it arrives.

use contracts::Timestamp;
use domain::LIVE_SECONDS;
use serde::{Deserialize, Serialize};

use crate::rule::Verdict;

/// An overtaken run is judged only if its receipt is at most this long before the newest run's.
pub const REORDER_SECONDS: i32 = 600;
const MAX_RECENT_RUNS: usize = 64;

/// What a run does to an alert.
#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// How long the run's values stay valid.
    pub fresh_seconds: u32,
}

/// The state of one condition, with the recent runs that led to it.
/// It is stored as JSON: add fields with a default, and remove none.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BreachTracker {
    #[serde(flatten)]
    state: BreachState,
    /// The recent runs, oldest first. Of several in a row with one verdict, the first and the last are kept.
    recent: Vec<JudgedRun>,
    /// The state before the recent runs, and the time of the run before them.
    before: BreachState,
    before_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct BreachState {
    firing: bool,
    /// The first and the last run of a breach that has not held for its time yet.
    pending: Option<(Timestamp, Timestamp)>,
    /// When that breach began: its first run's time, or that run's receipt if it is earlier.
    breached_at: Timestamp,
}

impl BreachTracker {
    /// Advances by a run that is the newest so far. `hold_seconds` is how long a breach must last.
    pub fn advance(&mut self, run: JudgedRun, hold_seconds: i32) -> Option<Transition> {
        // The list starts with the first run, and again when time goes back after a run dated ahead.
        if self.recent.last().is_none_or(|last| run.at < last.at) {
            self.before = self.state;
            self.before_at = if self.recent.is_empty() { Timestamp::EPOCH } else { run.at };
            self.recent.clear();
        }
        // Of three runs in a row with one verdict, the middle one adds nothing, unless a breach must last.
        if let [.., first, middle] = self.recent[..]
            && first.verdict == run.verdict
            && middle.verdict == run.verdict
            && (run.verdict != Verdict::Breach || hold_seconds == 0)
            && run.received_at < first.received_at.plus_seconds(REORDER_SECONDS)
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

    /// Puts an overtaken run in its place among the recent ones, and judges them again. It raises the
    /// alert that it would have raised there, and resolves that at once if a later run is clear.
    pub fn insert_overtaken(&mut self, run: JudgedRun, hold_seconds: i32) -> Vec<Transition> {
        let index = match self.recent.binary_search_by_key(&run.at, |other| other.at) {
            Err(index) if run.at > self.before_at && index < self.recent.len() => index,
            // The run is a repeat, or lies outside the recent ones.
            _ => return Vec::new(),
        };
        let was_firing = self.state.firing;
        let (_, old_starts) = self.replay(hold_seconds);
        self.recent.insert(index, run);
        let (state, starts) = self.replay(hold_seconds);
        self.state = state;

        let mut transitions = Vec::new();
        let missed_alert = run.verdict == Verdict::Breach
            && !was_firing
            && (state.firing || starts.len() > old_starts.len());
        let unchanged = starts.iter().zip(&old_starts).take_while(|(new, old)| new == old).count();
        if missed_alert && let Some(&since) = starts.get(unchanged) {
            transitions.push(Transition::Raise { since });
        }
        if (was_firing || missed_alert) && !state.firing {
            transitions.push(Transition::Resolve);
        }
        transitions
    }

    /// Whether there is no breach, now or among the recent runs, so that the tracker need not be stored.
    pub fn is_all_clear(&self) -> bool {
        !self.state.firing
            && self.state.pending.is_none()
            && self.recent.iter().all(|run| run.verdict != Verdict::Breach)
    }

    /// Judges the recent runs again. Returns the state after them, and the start of each alert that they raise.
    fn replay(&self, hold_seconds: i32) -> (BreachState, Vec<Timestamp>) {
        let mut state = self.before;
        let mut starts = Vec::new();
        for run in &self.recent {
            if let Some(Transition::Raise { since }) = state.advance(run, hold_seconds) {
                starts.push(since);
            }
        }
        (state, starts)
    }
}

impl BreachState {
    fn advance(&mut self, run: &JudgedRun, hold_seconds: i32) -> Option<Transition> {
        let JudgedRun { at, received_at, verdict, fresh_seconds } = *run;
        match (verdict, self.firing) {
            (Verdict::Clear, true) => {
                self.firing = false;
                return Some(Transition::Resolve);
            }
            (Verdict::Breach, false) => {
                // Across a longer gap the condition is not known to have held.
                let max_gap = fresh_seconds.max(LIVE_SECONDS.unsigned_abs());
                let unbroken = self.pending.filter(|(_, last)| at <= last.plus_seconds(max_gap));
                let since = unbroken.map_or(at, |(first, _)| first.min(at));
                // A run that is dated ahead does not count time that has yet to pass.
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
