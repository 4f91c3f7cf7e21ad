//! Copies of what alerts name and comments are signed with: groups, devices and users.

use std::sync::Arc;

use anyhow::bail;
use bus::Handler;
use contracts::{Event, Fact};
use parking_lot::RwLock;
use platform::Feed;
use sqlx::PgPool;

use crate::alert::Ending;
use crate::{Alerts, store};

/// Copies ingest's groups and devices into this service's tables, which also hold the copy's version.
pub struct RosterFeed(pub Arc<Alerts>);

impl Feed for RosterFeed {
    type Copy = ();
    const NAME: &str = "the copy of groups and devices";
    const TABLE: &str = "ingest.changes";

    async fn apply_changes(&self, _: i64, _: &RwLock<()>) -> anyhow::Result<i64> {
        copy_roster(&self.0).await
    }
}

/// Returns the version, once all that ingest had committed before the call is copied.
pub async fn copy_roster(alerts: &Alerts) -> anyhow::Result<i64> {
    let pool = &alerts.runtime.database;
    loop {
        let known = store::groups::change(pool).await?;
        let roster = alerts.ingest.group_changes(known).await?;
        if roster.change <= known {
            return Ok(known);
        }
        let mut transaction = pool.begin().await?;
        if store::lock_progress(&mut transaction).await?.roster_change != known {
            continue;
        }
        let groups: Vec<_> =
            roster.groups.iter().filter(|group| group.deleted).map(|group| group.id).collect();
        let rules = store::rules::lock_vigils_and_list(&mut transaction, &groups).await?;
        alerts.resolve(&mut transaction, Ending::of_rules(rules, "The group was deleted")).await?;
        let devices = roster.devices.iter().filter(|device| device.deleted).map(|device| device.id);
        let summary = "The device was deleted".to_owned();
        alerts
            .resolve(
                &mut transaction,
                Ending { devices: Some(devices.collect()), summary, ..Ending::default() },
            )
            .await?;
        store::groups::apply(&mut transaction, &roster).await?;
        let joined: Vec<_> = roster.devices.iter().map(|device| device.group).collect();
        store::silences::begin(&mut transaction, &joined, alerts.runtime.clock.now()).await?;
        transaction.commit().await?;
    }
}

pub struct Names(pub PgPool);

impl Handler for Names {
    type Item = Event;

    async fn handle(&self, events: Vec<Event>) -> anyhow::Result<()> {
        for event in events {
            let Fact::UserChanged(profile) = &event.fact else {
                bail!("alerts has no use for {}", event.name())
            };
            store::comments::follow_user(&self.0, profile).await?;
        }
        Ok(())
    }
}
