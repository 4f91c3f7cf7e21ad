//! Keeps copies of other services' groups, devices and users, whose names alerts and comments show.

use anyhow::bail;
use bus::Handler;
use contracts::{Event, Fact};
use sqlx::PgPool;

use crate::alert::Resolution;
use crate::{Alerts, store};

/// Copies ingest's groups and devices into this service's tables, which also hold the copy's version.
/// It returns once all that ingest had committed before the call is copied.
pub async fn copy_groups(alerts: &Alerts) -> anyhow::Result<()> {
    let pool = alerts.pool();
    loop {
        let known = store::groups::version(pool).await?;
        let changes = alerts.ingest.group_changes(known).await?;
        if changes.change <= known {
            return Ok(());
        }
        let mut transaction = pool.begin().await?;
        if store::lock_progress(&mut transaction).await?.roster_change != known {
            continue;
        }
        let groups: Vec<_> =
            changes.groups.iter().filter(|group| group.deleted).map(|group| group.id).collect();
        let rules = store::rules::lock_and_list_ids(&mut transaction, &groups).await?;
        let resolution = Resolution::of_rules(rules, "The group was deleted");
        alerts.resolve(&mut transaction, resolution).await?;
        let deleted = changes.devices.iter().filter(|device| device.deleted);
        let resolution = Resolution {
            devices: Some(deleted.map(|device| device.id).collect()),
            summary: "The device was deleted".to_owned(),
            ..Resolution::default()
        };
        alerts.resolve(&mut transaction, resolution).await?;
        store::groups::apply(&mut transaction, &changes).await?;
        let changed_groups: Vec<_> = changes.devices.iter().map(|device| device.group).collect();
        store::silences::start_tracking(&mut transaction, &changed_groups, alerts.now()).await?;
        transaction.commit().await?;
    }
}

/// Copies users' names from the events of the accounts service.
pub struct UserConsumer(pub PgPool);

impl Handler for UserConsumer {
    type Item = Event;

    async fn handle(&self, events: Vec<Event>) -> anyhow::Result<()> {
        for event in events {
            let Fact::UserChanged(profile) = &event.fact else {
                bail!("the alerts service does not handle the event {}", event.name())
            };
            store::comments::save_user(&self.0, profile).await?;
        }
        Ok(())
    }
}
