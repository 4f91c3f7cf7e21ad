//! Handles observations. Rules' state, alerts and their events commit together, before the ack.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::anyhow;
use bus::Handler;
use contracts::GroupId;
use domain::{LiveRun, LiveRuns, Observation, RunBody};
use sqlx::PgConnection;

use super::silence;
use crate::alert::Ending;
use crate::evaluation::{Turn, Vigil, evaluate};
use crate::rule::Rule;
use crate::{Alerts, store};

pub struct Observer(pub Arc<Alerts>);

/// A run, what it shares with its batch, and its opened body.
type Seen<'a> = (&'a LiveRun, &'a LiveRuns, RunBody);

impl Handler for Observer {
    type Item = Observation;

    async fn handle(&self, observations: Vec<Observation>) -> anyhow::Result<()> {
        let mut by_group = HashMap::<GroupId, Vec<Seen>>::new();
        let mut hearings = Vec::new();
        for observation in &observations {
            match observation {
                Observation::Heartbeat(hearing) => hearings.push(hearing),
                Observation::Runs(live) => {
                    let seen = by_group.entry(live.group).or_default();
                    for run in &live.runs {
                        seen.push((run, live, RunBody::unpack(&run.body)?));
                    }
                }
            }
        }
        if !hearings.is_empty() {
            silence::judge(&self.0, &hearings).await?;
        }
        if by_group.is_empty() {
            return Ok(());
        }
        for seen in by_group.values_mut() {
            seen.sort_by_key(|(run, ..)| run.order());
        }

        let mut transaction = self.0.runtime.database.begin().await?;
        let groups: Vec<_> = by_group.keys().copied().collect();
        let mut vigils = Vec::new();
        for (rule, mut vigil) in store::rules::lock_vigils(&mut transaction, &groups).await? {
            self.judge(&mut transaction, &rule, &mut vigil, &by_group[&rule.terms.group_id])
                .await?;
            vigils.push((rule.id, vigil));
        }
        store::rules::save_vigils(&mut transaction, &vigils).await?;
        Ok(transaction.commit().await?)
    }
}

impl Observer {
    async fn judge(
        &self,
        transaction: &mut PgConnection,
        rule: &Rule,
        vigil: &mut Vigil,
        seen: &[Seen<'_>],
    ) -> anyhow::Result<()> {
        let condition = rule.terms.condition().map_err(|problem| anyhow!(problem.detail))?;
        let hold_seconds = rule.terms.hold_seconds();
        for (run, live, body) in seen {
            for (turn, finding) in evaluate(&condition, hold_seconds, vigil, live, run, body) {
                match turn {
                    Turn::Raise { since } => {
                        self.0.raise(transaction, rule, finding, since).await?
                    }
                    Turn::Resolve => {
                        self.0.resolve(transaction, Ending::of(rule.id, finding)).await?
                    }
                }
            }
        }
        Ok(())
    }
}
