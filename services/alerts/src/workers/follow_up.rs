//! Announces unacknowledged alerts when a mute ends, or an escalation or a reminder is due.

use std::sync::Arc;

use contracts::{Actor, Fact};

use crate::{Alerts, store};

pub async fn announce_due(alerts: Arc<Alerts>) -> anyhow::Result<platform::NextDue> {
    let now = alerts.now();
    let mut transaction = alerts.pool().begin().await?;
    let follow_ups = store::alerts::take_follow_ups(&mut transaction, now).await?;
    let took_any = !follow_ups.is_empty();
    for due in follow_ups {
        let fact = match (due.is_unmuted, due.is_escalated) {
            (true, _) => Fact::AlertRaised,
            (_, true) => Fact::AlertEscalated,
            _ => Fact::AlertReminded,
        };
        let workspace = Some(due.workspace_id);
        alerts
            .outbox
            .announce(&mut transaction, workspace, &Actor::default(), fact(due.facts.0))
            .await?;
    }
    // One round takes a limited number, so more may be due.
    let next_due = match took_any {
        true => Some(now),
        false => store::alerts::next_follow_up(&mut transaction, now).await?,
    };
    transaction.commit().await?;
    Ok(next_due)
}
