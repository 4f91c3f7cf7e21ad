//! Announces unacknowledged alerts when a mute ends, or an escalation or a reminder is due.

use std::sync::Arc;

use contracts::{Actor, Fact, Timestamp};
use platform::{DueJobs, Job, Lease};
use uuid::Uuid;

use crate::Alerts;
use crate::store::alerts::{due_follow_ups, take_follow_ups};

pub struct FollowUps(pub Arc<Alerts>);

impl Job for FollowUps {
    const NAME: &str = "the follow-up of alerts";
    const TOPICS: &[&str] = &["alerts.alerts", "alerts.rules"];
    const JOBS_PER_LEASE: usize = 1000;

    async fn due(&self, now: Timestamp, _: &[Uuid]) -> anyhow::Result<DueJobs> {
        Ok(due_follow_ups(self.0.pool(), now).await?)
    }

    async fn run(&self, lease: &Lease) -> anyhow::Result<()> {
        let mut transaction = self.0.pool().begin().await?;
        for due in take_follow_ups(&mut transaction, &lease.ids, self.0.now()).await? {
            let fact = match (due.is_unmuted, due.is_escalated) {
                (true, _) => Fact::AlertRaised(due.facts.0),
                (_, true) => Fact::AlertEscalated(due.facts.0),
                _ => Fact::AlertReminded(due.facts.0),
            };
            let workspace = Some(due.workspace_id);
            self.0.outbox.announce(&mut transaction, workspace, &Actor::default(), fact).await?;
        }
        Ok(transaction.commit().await?)
    }
}
