//! Silence rules. Their clock is ingest's hearings, so it stands still while nobody is listening
//! or the hearings wait in their queue.

use std::collections::HashMap;

use anyhow::Context;
use contracts::wording;
use domain::Heartbeat;

use crate::Alerts;
use crate::alert::{Ending, Finding};
use crate::store::{self, silences};

/// Hearings that are further apart have an outage between them.
const LONGEST_PAUSE_SECONDS: i32 = 3;
/// Another ingest process may have heard the device, and be about to say so.
const MARGIN_SECONDS: i32 = 1;

pub async fn judge(alerts: &Alerts, hearings: &[&Heartbeat]) -> anyhow::Result<()> {
    let mut transaction = alerts.runtime.database.begin().await?;
    let (mut until, mut heard) =
        (store::lock_progress(&mut transaction).await?.listened_until, HashMap::new());
    for hearing in hearings {
        if hearing.until > until.plus_seconds(LONGEST_PAUSE_SECONDS) {
            silences::note_hearing(&mut transaction, until, std::mem::take(&mut heard)).await?;
            silences::excuse(&mut transaction, until..hearing.until).await?;
        }
        until = until.max(hearing.until);
        for (device, at) in hearing.heard.iter().copied() {
            heard.entry(device).and_modify(|last| *last = at.max(*last)).or_insert(at);
        }
    }
    silences::note_hearing(&mut transaction, until, heard).await?;

    for turned in silences::turn(&mut transaction, until.minus_seconds(MARGIN_SECONDS)).await? {
        let finding = |summary| Finding {
            device: Some(turned.device_id),
            metric: None,
            value: None,
            summary,
        };
        if turned.firing {
            let rule = store::rules::find(&mut *transaction, None, turned.rule_id).await?;
            let silence = wording::duration(until.seconds_since(turned.heard_at));
            let finding = finding(format!(
                "Nothing has come from {} for {silence} that the unit uses",
                turned.name
            ));
            alerts
                .raise(
                    &mut transaction,
                    &rule.context("a watch without its rule")?,
                    finding,
                    turned.heard_at,
                )
                .await?;
        } else {
            let finding = finding(format!("{} is sending again", turned.name));
            alerts.resolve(&mut transaction, Ending::of(turned.rule_id, finding)).await?;
        }
    }
    Ok(transaction.commit().await?)
}
