//! Handles observations. Rules' state, alerts and their events commit together, before the ack.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::anyhow;
use bus::Handler;
use contracts::GroupId;
use domain::{LiveRun, LiveRuns, Observation, RunBody};
use sqlx::PgConnection;

use super::silence;
use crate::alert::Resolution;
use crate::evaluation::{RuleState, Transition, evaluate};
use crate::rule::Rule;
use crate::{Alerts, store};

pub struct ObservationConsumer(pub Arc<Alerts>);

/// A run, what it shares with its batch, and its opened body.
type UnpackedRun<'a> = (&'a LiveRun, &'a LiveRuns, RunBody);

impl Handler for ObservationConsumer {
    type Item = Observation;

    async fn handle(&self, observations: Vec<Observation>) -> anyhow::Result<()> {
        let mut by_group = HashMap::<GroupId, Vec<UnpackedRun>>::new();
        let mut heartbeats = Vec::new();
        for observation in &observations {
            match observation {
                Observation::Heartbeat(heartbeat) => heartbeats.push(heartbeat),
                Observation::Runs(live) => {
                    let runs = by_group.entry(live.group).or_default();
                    for run in &live.runs {
                        runs.push((run, live, RunBody::unpack(&run.body)?));
                    }
                }
            }
        }
        if !heartbeats.is_empty() {
            silence::judge(&self.0, &heartbeats).await?;
        }
        if by_group.is_empty() {
            return Ok(());
        }
        for runs in by_group.values_mut() {
            runs.sort_by_key(|(run, ..)| run.order());
        }

        let mut transaction = self.0.runtime.database.begin().await?;
        let groups: Vec<_> = by_group.keys().copied().collect();
        let mut states = Vec::new();
        for (rule, mut state) in store::rules::lock_states(&mut transaction, &groups).await? {
            self.judge(&mut transaction, &rule, &mut state, &by_group[&rule.terms.group_id])
                .await?;
            states.push((rule.id, state));
        }
        store::rules::save_states(&mut transaction, &states).await?;
        Ok(transaction.commit().await?)
    }
}

impl ObservationConsumer {
    async fn judge(
        &self,
        transaction: &mut PgConnection,
        rule: &Rule,
        state: &mut RuleState,
        runs: &[UnpackedRun<'_>],
    ) -> anyhow::Result<()> {
        let condition = rule.terms.condition().map_err(|problem| anyhow!(problem.detail))?;
        let hold_seconds = rule.terms.hold_seconds();
        for (run, live, body) in runs {
            for (transition, finding) in evaluate(&condition, hold_seconds, state, live, run, body)
            {
                match transition {
                    Transition::Raise { since } => {
                        self.0.raise(transaction, rule, finding, since).await?
                    }
                    Transition::Resolve => {
                        self.0.resolve(transaction, Resolution::of(rule.id, finding)).await?
                    }
                }
            }
        }
        Ok(())
    }
}
