//! Forwards runs to the alert rules: those whose reading came live, in groups that have a rule. A
//! redelivery forwards them again, so this step needs no outbox.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use bus::{Bus, Publisher};
use clients::AlertsClient;
use contracts::{GroupId, OBSERVATIONS, PackedRun, ReceiptPart, SaveRunCommand, Timestamp};
use domain::{
    ClearLevel, LIVE_SECONDS, LiveRun, LiveRuns, Metric, Observation, RuleThreshold, RunBody,
};
use thermo::{Input, InputSet, Status};

use crate::query::configs::ConfigsByKey;

/// Saving must not wait for the alerts service. Without its answer, all live runs are forwarded.
const THRESHOLDS_TIMEOUT: Duration = Duration::from_millis(250);
/// This many runs fit a message, even at their largest.
const RUNS_IN_OBSERVATION: usize = 500;
/// Thinned runs are at most this far apart, so that a rule can still sum them over a window.
const MAX_THINNED_GAP_SECONDS: i32 = 60;

pub struct LiveForwarder {
    alerts: AlertsClient,
    publisher: Publisher<Observation>,
}

/// The first time that is live in a receipt's request, if any is.
fn live_from(receipt: &ReceiptPart) -> Option<Timestamp> {
    let from = receipt.earliest.max(receipt.log_id.issued_at().minus_seconds(LIVE_SECONDS));
    (from <= receipt.latest).then_some(from)
}

/// A command's live runs, each with its time of receipt. Revised runs have no receipt.
fn live_runs(command: &SaveRunCommand) -> impl Iterator<Item = (&PackedRun, Timestamp)> {
    command.receipts.iter().flat_map(|receipt| {
        let runs = live_from(receipt).map_or(&[][..], |from| {
            &command.runs[command.runs.partition_point(|run| run.timestamp < from)..]
        });
        let runs = runs.iter().take_while(|run| run.timestamp <= receipt.latest);
        runs.map(|run| (run, receipt.log_id.issued_at()))
    })
}

/// Whether the run is clear: `ok`, and on the safe side of every rule's level.
fn is_clear(
    run: &RunBody,
    constants: &[(Input, f64)],
    levels: &[(Option<Metric>, &ClearLevel)],
) -> bool {
    let holds = |(metric, level): &(Option<Metric>, &ClearLevel)| {
        metric
            .and_then(|metric| metric.of(run, constants))
            .is_some_and(|value| level.sign * value <= level.sign * level.at)
    };
    run.balance.status == Status::Ok && levels.iter().all(holds)
}

fn has_sound_sensors(run: &RunBody, measured: InputSet) -> bool {
    run.inputs_with_warnings().is_empty()
        && measured.iter().all(|input| run.fault_of(input, true).is_none())
}

/// Drops the runs that no rule needs. Of clear runs in a row it keeps the first, which ends an
/// alert, the last, which says how far the rule has seen, and one in every `max_gap_seconds`.
fn thin(runs: &mut Vec<LiveRun>, max_gap_seconds: i32, is_clear: impl Fn(&LiveRun) -> bool) {
    runs.sort_by_key(LiveRun::order);
    let clear_times: Vec<_> = runs
        .iter()
        .map(|run| (!run.is_dated_ahead() && is_clear(run)).then_some(run.timestamp))
        .collect();
    let mut kept_at = runs.first().map_or(Timestamp::EPOCH, |run| run.timestamp);
    let mut rows = [None].into_iter().chain(clear_times.windows(3).map(Some));
    runs.retain(|run| {
        let is_needless = rows.next().flatten().is_some_and(|row| {
            let is_inside = row[0].is_some() && row[0] < row[1] && row[1] < row[2];
            is_inside && row[2] <= Some(kept_at.plus_seconds(max_gap_seconds))
        });
        if !is_needless {
            kept_at = run.timestamp;
        }
        !is_needless
    });
}

impl LiveForwarder {
    pub fn new(bus: &Bus, alerts: AlertsClient) -> Self {
        Self { alerts, publisher: bus.publisher(OBSERVATIONS) }
    }

    pub async fn observations(
        &self,
        configs: &ConfigsByKey,
        commands: &[SaveRunCommand],
    ) -> anyhow::Result<Vec<Observation>> {
        let live = commands.iter().filter(|command| live_runs(command).next().is_some());
        let groups: HashSet<GroupId> = live.map(|command| command.group.id).collect();
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        let request = self.alerts.rule_thresholds(&groups);
        let answer = tokio::time::timeout(THRESHOLDS_TIMEOUT, request).await;
        let thresholds: Option<Vec<RuleThreshold>> = answer.ok().and_then(Result::ok);
        let with_rules = thresholds.as_ref().map_or(groups, |thresholds| {
            thresholds.iter().map(|threshold| threshold.group).collect()
        });

        let mut by_configuration = BTreeMap::<_, Vec<_>>::new();
        for command in commands.iter().filter(|command| with_rules.contains(&command.group.id)) {
            for (run, received_at) in live_runs(command) {
                let live = LiveRun {
                    timestamp: run.timestamp,
                    received_at,
                    revision: command.revision,
                    body: run.body.clone(),
                };
                let key = (command.group.id, run.configuration);
                by_configuration.entry(key).or_default().push(live);
            }
        }
        let mut observations = Vec::new();
        for ((group, configuration), mut runs) in by_configuration {
            let config = &configs[&configuration];
            let constants: Vec<_> = config.constant_numbers().collect();
            if let Some(thresholds) = &thresholds {
                let own = || thresholds.iter().filter(|threshold| threshold.group == group);
                let levels = own().filter_map(|threshold| threshold.level.as_ref());
                let levels: Vec<_> =
                    levels.map(|level| (Metric::named(&level.metric).ok(), level)).collect();
                let has_sensor_rule = own().any(|threshold| threshold.sensors);
                thin(&mut runs, config.max_age_seconds.min(MAX_THINNED_GAP_SECONDS), |run| {
                    RunBody::unpack(&run.body).is_ok_and(|body| {
                        is_clear(&body, &constants, &levels)
                            && (!has_sensor_rule || has_sound_sensors(&body, config.measured))
                    })
                });
            }
            let mut runs = runs.into_iter();
            while runs.len() > 0 {
                observations.push(Observation::Runs(LiveRuns {
                    group,
                    max_age_seconds: config.max_age_seconds,
                    constants: constants.clone(),
                    runs: runs.by_ref().take(RUNS_IN_OBSERVATION).collect(),
                }));
            }
        }
        Ok(observations)
    }

    /// Sends the observations. Call it once the runs are saved, so that no alert points to a
    /// missing run. When a long outage of the alerts service has filled its queue, the rules miss
    /// these runs, so that saving goes on.
    pub async fn publish(&self, observations: Vec<Observation>) -> anyhow::Result<()> {
        match self.publisher.send(observations).await {
            Err(error) if error.is::<bus::QueueFull>() => {
                metrics::counter!("heatbalance_observations_dropped_total").increment(1);
                Ok(())
            }
            outcome => outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each run is its time and its receipt. Those at multiples of ten are not clear.
    fn kept(runs: &[(i64, i64)]) -> Vec<i64> {
        let run = |(at, received_at): &(i64, i64)| LiveRun {
            timestamp: Timestamp::EPOCH.plus_seconds(*at),
            received_at: Timestamp::EPOCH.plus_seconds(*received_at),
            revision: 1,
            body: Vec::new(),
        };
        let mut runs = runs.iter().map(run).collect();
        let second = |run: &LiveRun| run.timestamp.0 / 1_000_000;
        thin(&mut runs, 60, |run| second(run) % 10 != 0);
        runs.iter().map(second).collect()
    }

    #[test]
    fn only_the_inside_of_a_clear_stretch_is_left_out() {
        assert_eq!(kept(&Vec::from_iter((5..15).map(|at| (at, 20)))), [5, 9, 10, 11, 14]);
        assert_eq!(kept(&[(1, 1), (2, 2), (5, 5), (3, 6), (6, 7)]), [1, 5, 3, 6]);
        assert_eq!(kept(&[(1, 1), (3, 2), (4, 4)]), [1, 3, 4]);
    }

    #[test]
    fn a_long_clear_stretch_keeps_a_run_in_every_minute() {
        assert_eq!(
            kept(&Vec::from_iter((1..200).step_by(10).map(|at| (at, 200)))),
            [1, 61, 121, 181, 191]
        );
    }
}
