//! Passes runs on to the alert rules: those whose reading came live, in groups that have a rule.
//! A redelivery passes them on again, so this hop needs no outbox.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use bus::{Bus, Publisher};
use contracts::{
    GroupId, LIVE_SECONDS, LiveRun, LiveRuns, OBSERVATIONS, Observation, PackedRun, ReceiptPart,
    SaveRunCommand, Timestamp,
};
use platform::http::Peer;

use crate::catalogue::Catalogue;

/// Saving must not wait for alerts. Without its answer, every group counts as watched.
const QUESTION_DEADLINE: Duration = Duration::from_millis(250);
/// Even at their largest, this many fit a message.
const RUNS_IN_OBSERVATION: usize = 500;

pub struct Lookout {
    alerts: Peer,
    publisher: Publisher<Observation>,
}

/// The first time that is live in a receipt's request, if any is.
fn live_from(receipt: &ReceiptPart) -> Option<Timestamp> {
    let from = receipt.earliest.max(receipt.log_id.issued_at().minus_seconds(LIVE_SECONDS));
    (from <= receipt.latest).then_some(from)
}

/// With its time of receipt. A run that was only revised or recomputed has no receipt.
fn live_runs(command: &SaveRunCommand) -> impl Iterator<Item = (&PackedRun, Timestamp)> {
    command.receipts.iter().flat_map(|receipt| {
        let runs = live_from(receipt).map_or(&[][..], |from| {
            &command.runs[command.runs.partition_point(|run| run.timestamp < from)..]
        });
        let runs = runs.iter().take_while(|run| run.timestamp <= receipt.latest);
        runs.map(|run| (run, receipt.log_id.issued_at()))
    })
}

impl Lookout {
    pub fn new(bus: &Bus, alerts: Peer) -> Self {
        Self { alerts, publisher: bus.publisher(OBSERVATIONS) }
    }

    pub async fn watched_runs(
        &self,
        catalogue: &Catalogue,
        commands: &[SaveRunCommand],
    ) -> anyhow::Result<Vec<Observation>> {
        let live = commands.iter().filter(|command| live_runs(command).next().is_some());
        let groups: HashSet<GroupId> = live.map(|command| command.group.id).collect();
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        let question = self.alerts.tell(Observation::WATCHED_PATH, &groups);
        let answer = tokio::time::timeout(QUESTION_DEADLINE, question).await;
        let watched: HashSet<GroupId> = answer.ok().and_then(Result::ok).unwrap_or(groups);

        let mut by_configuration = BTreeMap::<_, Vec<_>>::new();
        for command in commands.iter().filter(|command| watched.contains(&command.group.id)) {
            for (run, received_at) in live_runs(command) {
                by_configuration.entry((command.group.id, run.configuration)).or_default().push(
                    LiveRun {
                        timestamp: run.timestamp,
                        received_at,
                        revision: command.revision,
                        body: run.body.clone(),
                    },
                );
            }
        }
        let mut observations = Vec::new();
        for ((group, configuration), runs) in by_configuration {
            let (setup, mut runs) = (catalogue.get(configuration).await?, runs.into_iter());
            while runs.len() > 0 {
                observations.push(Observation::Runs(LiveRuns {
                    group,
                    max_age_seconds: setup.max_age_seconds,
                    constants: setup.constant_numbers().collect(),
                    runs: runs.by_ref().take(RUNS_IN_OBSERVATION).collect(),
                }));
            }
        }
        Ok(observations)
    }

    /// Call it once the runs are saved, so that an alert never points to one that is not there.
    pub async fn pass_on(&self, observations: Vec<Observation>) -> anyhow::Result<()> {
        self.publisher.send(observations).await
    }
}
