//! What time alone does to an alert that nobody has acknowledged.

use std::sync::Arc;

use contracts::Fact;

use crate::{Alerts, store};

pub async fn work(alerts: Arc<Alerts>) -> anyhow::Result<()> {
    let mut transaction = alerts.runtime.database.begin().await?;
    for due in store::alerts::follow_up(&mut transaction, alerts.runtime.clock.now()).await? {
        let fact = match (due.is_unmuted, due.is_escalated) {
            (true, _) => Fact::AlertRaised,
            (_, true) => Fact::AlertEscalated,
            _ => Fact::AlertReminded,
        };
        alerts.announce(&mut transaction, due.workspace_id, fact(due.facts.0)).await?;
    }
    Ok(alerts.outbox.commit(transaction).await?)
}
