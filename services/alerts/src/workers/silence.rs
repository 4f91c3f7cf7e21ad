//! Silence rules. Their clock is ingest's hearings, so it stands still while nobody is listening
//! or the hearings wait in their queue.

use std::collections::HashMap;

use anyhow::Context;
use contracts::wording;
use domain::Heartbeat;

use crate::Alerts;
use crate::alert::{Finding, Resolution};
use crate::store::{self, silences};

/// Hearings that are further apart have an outage between them.
const MAX_HEARTBEAT_GAP_SECONDS: i32 = 3;
/// Another ingest process may have heard the device, and be about to say so.
const MARGIN_SECONDS: i32 = 1;

pub async fn judge(alerts: &Alerts, heartbeats: &[&Heartbeat]) -> anyhow::Result<()> {
    let mut transaction = alerts.runtime.database.begin().await?;
    let (mut until, mut heard) =
        (store::lock_progress(&mut transaction).await?.listened_until, HashMap::new());
    for heartbeat in heartbeats {
        if heartbeat.until > until.plus_seconds(MAX_HEARTBEAT_GAP_SECONDS) {
            silences::record_heard(&mut transaction, until, std::mem::take(&mut heard)).await?;
            silences::extend_for_outage(&mut transaction, until..heartbeat.until).await?;
        }
        until = until.max(heartbeat.until);
        for (device, at) in heartbeat.heard.iter().copied() {
            heard.entry(device).and_modify(|last| *last = at.max(*last)).or_insert(at);
        }
    }
    silences::record_heard(&mut transaction, until, heard).await?;

    for change in
        silences::update_firing(&mut transaction, until.minus_seconds(MARGIN_SECONDS)).await?
    {
        let finding = |summary| Finding {
            device: Some(change.device_id),
            metric: None,
            value: None,
            summary,
        };
        if change.firing {
            let rule = store::rules::find(&mut *transaction, None, change.rule_id).await?;
            let silence = wording::duration(until.seconds_since(change.heard_at));
            let finding = finding(format!(
                "Nothing has come from {} for {silence} that the unit uses",
                change.name
            ));
            alerts
                .raise(
                    &mut transaction,
                    &rule.context("a watch without its rule")?,
                    finding,
                    change.heard_at,
                )
                .await?;
        } else {
            let finding = finding(format!("{} is sending again", change.name));
            alerts.resolve(&mut transaction, Resolution::of(change.rule_id, finding)).await?;
        }
    }
    Ok(transaction.commit().await?)
}
