//! The stored state of a rule on runs, which decides which runs are judged and in what order.
//!
//! A run is *dated ahead* when its time is later than its receipt, because a device's clock is fast.

use std::collections::BTreeMap;

use contracts::Timestamp;
use domain::{EfficiencyWindow, LiveRun};
use serde::{Deserialize, Serialize};
use thermo::{Input, InputSet};

use super::breach::{BreachTracker, JudgedRun, REORDER_SECONDS, Transition};
use crate::rule::Verdict;

/// Runs dated ahead that arrive at most this far apart come from a fast clock, and are not glitches.
const SAME_CLOCK_SECONDS: f64 = 300.0;

/// What a rule remembers between runs.
/// It is stored as JSON in the table `vigils`: add fields with a default, and neither rename nor remove one.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RuleState {
    #[serde(flatten)]
    breach: BreachTracker,
    /// The inputs that are or recently were at fault, by name, for a rule on sensors.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sensors: BTreeMap<String, SensorBreach>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<EfficiencyWindow>,
    /// Whether the unit is switched off, which suspends reminders.
    pub idle: bool,
    /// The time, receipt and revision of the last admitted run.
    at: Timestamp,
    received_at: Timestamp,
    revision: i64,
    /// The time of the last run that was not dated ahead of its receipt.
    punctual_at: Timestamp,
    /// The receipt of the last run that was dated ahead.
    ahead_received_at: Timestamp,
    /// Whether a run with an earlier time has been admitted since that one.
    went_back: bool,
    /// Until this receipt, a device whose clock is ahead is expected to send again.
    leads_until: Timestamp,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SensorBreach {
    breach: BreachTracker,
    /// Whether the input's last fault shows only while the burner is on.
    pub needs_fire: bool,
}

#[derive(Clone, Copy)]
pub struct Durations {
    /// How long a breach must hold.
    pub hold_seconds: i32,
    /// How long a run's values stay valid.
    pub fresh_seconds: u32,
}

impl RuleState {
    /// Records the run as the last one judged, or returns false if it is late or repeated.
    ///
    /// A run that is dated ahead does not block punctual runs, unless its device keeps sending. Then
    /// its runs hold the newest values of all devices, and the others would only raise and resolve in turn.
    pub fn admit(&mut self, run: &LiveRun) -> bool {
        let LiveRun { timestamp: at, received_at, .. } = *run;
        let is_ahead = run.is_dated_ahead();
        if at < self.at {
            let is_more_current = self.at > received_at
                && received_at > self.received_at.max(self.leads_until)
                && at >= self.punctual_at;
            if !is_more_current {
                return false;
            }
            self.went_back = true;
        } else if (at == self.at && run.revision < self.revision)
            || (is_ahead && self.went_back && received_at < self.received_at)
        {
            return false;
        } else if is_ahead {
            let interval = received_at.seconds_since(self.ahead_received_at);
            if (self.went_back || received_at <= self.leads_until) && interval <= SAME_CLOCK_SECONDS
            {
                let expected = Timestamp(received_at.0 + (2e6 * interval) as i64);
                self.leads_until = self.leads_until.max(expected);
            }
            self.ahead_received_at = received_at;
            self.went_back = false;
        }
        if !is_ahead {
            self.punctual_at = at;
        }
        self.at = at;
        self.received_at = received_at;
        self.revision = run.revision;
        true
    }

    /// Advances by the verdict on the run that was just admitted.
    pub fn advance(&mut self, verdict: Verdict, durations: Durations) -> Option<Transition> {
        self.breach.advance(self.last_run(verdict, durations), durations.hold_seconds)
    }

    /// Whether the run is earlier than the last admitted one and was received no later,
    /// so that only the queues have swapped them.
    pub fn was_overtaken(&self, run: &LiveRun) -> bool {
        let window = self.received_at.minus_seconds(REORDER_SECONDS)..=self.received_at;
        // Once time has gone back from a run that is dated ahead, only punctual runs are in order.
        let is_punctual = !run.is_dated_ahead() && self.at <= self.punctual_at;
        run.timestamp < self.at
            && window.contains(&run.received_at)
            && (is_punctual || !self.went_back)
    }

    /// Judges a run that [`Self::was_overtaken`]. `input` is given for a rule on sensors.
    pub fn insert_overtaken(
        &mut self,
        run: &LiveRun,
        input: Option<&str>,
        verdict: Verdict,
        durations: Durations,
    ) -> Vec<Transition> {
        let LiveRun { timestamp: at, received_at, .. } = *run;
        let run = JudgedRun { at, received_at, verdict, fresh_seconds: durations.fresh_seconds };
        let Some(input) = input else {
            return self.breach.insert_overtaken(run, durations.hold_seconds);
        };
        let last_run = self.last_run(Verdict::Clear, durations);
        let mut sensor = self.sensors.remove(input).unwrap_or_else(|| {
            // An input that is all clear is not stored, so the last run found this one clear.
            let mut sensor = SensorBreach::default();
            sensor.breach.advance(last_run, durations.hold_seconds);
            sensor
        });
        let transitions = sensor.breach.insert_overtaken(run, durations.hold_seconds);
        self.keep_unless_all_clear(input, sensor);
        transitions
    }

    /// The inputs that a rule on sensors finds at fault, or did so lately.
    pub fn inputs_at_fault(&self) -> InputSet {
        self.sensors.keys().filter_map(|name| Input::named(name).ok()).collect()
    }

    /// Whether the input's last fault shows only while the unit runs.
    pub fn fault_needs_fire(&self, input: Input) -> bool {
        self.sensors.get(input.name()).is_some_and(|fault| fault.needs_fire)
    }

    fn last_run(&self, verdict: Verdict, Durations { fresh_seconds, .. }: Durations) -> JudgedRun {
        JudgedRun { at: self.at, received_at: self.received_at, verdict, fresh_seconds }
    }

    fn keep_unless_all_clear(&mut self, input: &str, sensor: SensorBreach) {
        if !sensor.breach.is_all_clear() {
            self.sensors.insert(input.to_owned(), sensor);
        }
    }

    /// Like [`Self::advance`], for one input of a rule on sensors.
    pub fn advance_sensor(
        &mut self,
        input: &str,
        verdict: Verdict,
        needs_fire: bool,
        durations: Durations,
    ) -> Option<Transition> {
        let mut sensor = self.sensors.remove(input).unwrap_or_default();
        let transition =
            sensor.breach.advance(self.last_run(verdict, durations), durations.hold_seconds);
        if verdict == Verdict::Breach {
            sensor.needs_fire = needs_fire;
        }
        self.keep_unless_all_clear(input, sensor);
        transition
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::Verdict::{Between, Breach, Clear, Unknown};

    fn held_for(hold_seconds: i32) -> Durations {
        Durations { hold_seconds, fresh_seconds: 300 }
    }

    fn run(at: i64, received_at: i64) -> LiveRun {
        let [timestamp, received_at] =
            [at, received_at].map(|second| Timestamp::YEAR_2000.plus_seconds(second));
        LiveRun { timestamp, received_at, revision: 1, body: Vec::new() }
    }

    /// Judges runs, each given as its time, its receipt and its verdict.
    /// Returns `+` for each raised alert and `-` for each resolved one, with the run's time.
    fn transitions(hold_seconds: i32, runs: &[(i64, i64, Verdict)]) -> String {
        let mut state = RuleState::default();
        let mut log = Vec::new();
        for &(at, received_at, verdict) in runs {
            let run = run(at, received_at);
            // The state is stored and loaded between two runs.
            state = serde_json::from_value(serde_json::json!(state)).unwrap();
            let mut found = Vec::new();
            if state.was_overtaken(&run) {
                found = state.insert_overtaken(&run, None, verdict, held_for(hold_seconds));
            } else if state.admit(&run) {
                found.extend(state.advance(verdict, held_for(hold_seconds)));
            }
            log.extend(found.iter().map(|transition| match transition {
                Transition::Raise { .. } => format!("+{at}"),
                Transition::Resolve => format!("-{at}"),
            }));
        }
        log.join(" ")
    }

    #[test]
    fn a_breach_must_hold_without_a_break() {
        let runs = [
            (0, Breach),
            (50, Between),
            (60, Breach),
            (100, Unknown),
            (110, Breach),
            (120, Breach),
            (130, Clear),
        ];
        assert_eq!(transitions(60, &runs.map(|(at, verdict)| (at, at, verdict))), "+120 -130");
        assert_eq!(
            transitions(60, &[(0, 0, Breach), (9000, 9000, Breach), (9900, 9900, Breach)]),
            "+9900"
        );
    }

    #[test]
    fn late_and_repeated_runs_change_nothing() {
        let runs = [(10, 10, Breach), (20, 20, Clear)];
        assert_eq!(transitions(0, &[&runs[..], &runs, &[(15, 30, Breach)]].concat()), "+10 -20");
        let ahead = [(200, 0, Breach), (210, 0, Clear)];
        assert_eq!(transitions(0, &[ahead, ahead].concat()), "+200 -210");
    }

    #[test]
    fn an_overtaken_run_counts_as_it_would_have_in_its_place() {
        let swapped = |hold_seconds, runs: &[(i64, Verdict)]| {
            let runs = Vec::from_iter(runs.iter().map(|(at, verdict)| (*at, *at, *verdict)));
            let once = transitions(hold_seconds, &runs);
            assert_eq!(
                transitions(hold_seconds, &runs.repeat(2)),
                once,
                "a redelivery changes nothing"
            );
            once
        };
        assert_eq!(
            swapped(0, &[(0, Clear), (1, Clear), (3, Clear), (4, Clear), (2, Breach)]),
            "+2 -2"
        );
        assert_eq!(swapped(0, &[(0, Clear), (2, Between), (1, Breach), (3, Clear)]), "+1 -3");
        assert_eq!(swapped(0, &[(2, Breach), (1, Breach), (3, Clear)]), "+2 -3");
        assert_eq!(swapped(0, &[(0, Breach), (2, Between), (1, Clear)]), "+0 -1");
        assert_eq!(swapped(60, &[(0, Clear), (70, Breach), (10, Breach)]), "+10");
        assert_eq!(swapped(60, &[(0, Breach), (50, Breach), (40, Clear), (70, Breach)]), "");
        let long_breach = [(0, Breach), (30, Breach), (60, Breach), (90, Breach), (80, Between)];
        assert_eq!(swapped(60, &long_breach), "+60");
        assert_eq!(swapped(0, &[(0, Breach), (3, Breach), (4, Clear), (1, Clear)]), "+0 -4");
        let fast_clock = [(1, 0, Clear), (3, 2, Clear), (2, 1, Breach)];
        assert_eq!(transitions(0, &fast_clock), "+2 -2");
    }

    #[test]
    fn a_run_dated_ahead_does_not_block_later_punctual_runs() {
        let runs = [(0, 0, Clear), (300, 1, Clear), (2, 2, Breach), (3, 3, Breach)];
        assert_eq!(transitions(0, &runs), "+2");
        assert_eq!(transitions(0, &[runs, runs].concat()), "+2");
        assert_eq!(
            transitions(10, &[(300, 0, Breach), (1, 1, Breach), (11, 11, Breach), (12, 12, Clear)]),
            "+11 -12"
        );
    }

    #[test]
    fn a_run_dated_ahead_does_not_shorten_the_hold() {
        let glitch = [(0, 0, Breach), (600, 1, Breach), (119, 119, Breach), (120, 120, Breach)];
        assert_eq!(transitions(120, &glitch), "+120");
        let steadily_ahead = [(300, 0, Breach), (360, 60, Breach), (420, 120, Breach)];
        assert_eq!(transitions(120, &steadily_ahead), "+420");
        let across_two_uploads = [(600, 0, Breach), (601, 300, Breach)];
        assert_eq!(transitions(120, &across_two_uploads), "");
        let second_breach =
            [(0, 0, Breach), (10, 10, Clear), (200, 200, Breach), (800, 201, Breach)];
        assert_eq!(transitions(120, &second_breach), "");
    }

    #[test]
    fn a_breach_that_was_stored_without_breached_at_keeps_its_start() {
        let since = Timestamp::YEAR_2000;
        let stored = serde_json::json!({"pending": [since, since], "at": since});
        let mut state: RuleState = serde_json::from_value(stored).unwrap();
        assert!(state.admit(&run(120, 120)));
        assert_eq!(state.advance(Breach, held_for(120)), Some(Transition::Raise { since }));
    }

    #[test]
    fn an_alert_that_was_stored_as_firing_is_resolved() {
        let stored = serde_json::json!({"firing": true, "idle": false, "pending": null});
        let mut state = serde_json::from_value::<RuleState>(stored).unwrap();
        assert_eq!(state.advance(Clear, held_for(0)), Some(Transition::Resolve));
    }

    #[test]
    fn the_device_with_the_faster_clock_is_followed_while_it_sends() {
        // The device that measures is a minute ahead, so the other's runs have its old values.
        let both = |second: i64| {
            let verdict =
                |measured_at| if (100..300).contains(&measured_at) { Breach } else { Clear };
            [(second + 60, second, verdict(second)), (second + 5, second + 5, verdict(second - 60))]
        };
        let mut runs: Vec<_> = (0..40).flat_map(|step| both(10 * step)).collect();
        assert_eq!(transitions(0, &runs), "+160 -360");
        runs.push((415, 415, Breach));
        assert_eq!(transitions(0, &runs), "+160 -360 +415");
    }
}
