//! Keeps groups on the current version of their dataset, and detaches them when it is deleted.

use std::sync::Arc;

use bus::Handler;
use contracts::{ConfigurationKey, DatasetId, GroupAttachedEvent, GroupRef, Timestamp};
use domain::{DatasetChange, DatasetEvent, DatasetSnapshot};

use crate::Ingest;
use crate::store::{Change, groups as store};

pub struct DatasetEventHandler(pub Arc<Ingest>);

impl Handler for DatasetEventHandler {
    type Item = DatasetEvent;

    async fn handle(&self, events: Vec<DatasetEvent>) -> anyhow::Result<()> {
        let mut change = Change::begin(self.0.pool()).await?;
        for event in &events {
            let snapshot = match &event.change {
                DatasetChange::Published { dataset } => Some(dataset),
                DatasetChange::Deleted => None,
            };
            apply_version(&self.0, &mut change, event.dataset_id, event.source_version, snapshot)
                .await?;
        }
        self.0.registry.commit(change).await?;
        Ok(())
    }
}

/// Puts the dataset's groups on a version of it, or detaches them. If the version has a new `validFrom`,
/// the calculator is told to compute their runs from that time again.
pub async fn apply_version(
    ingest: &Ingest,
    change: &mut Change,
    id: DatasetId,
    version: i32,
    snapshot: Option<&DatasetSnapshot>,
) -> anyhow::Result<()> {
    let known =
        store::find_dataset(change, id).await?.map(|known| known.earlier).unwrap_or_default();
    let renewed = store::follow_dataset(change, id, version, snapshot).await?;
    let earlier = snapshot.iter().flat_map(|snapshot| &snapshot.earlier);
    let new = earlier.filter(|constants| !known.contains(constants));
    if let Some(from) = new.map(|constants| constants.until).min() {
        for saved in renewed {
            request_recomputation(ingest, change, saved, Some(from)).await?;
        }
    }
    Ok(())
}

/// Tells the calculator to compute a group's held readings, or with `changed_from` its runs since then.
pub async fn request_recomputation(
    ingest: &Ingest,
    change: &mut Change,
    (group, configuration): (GroupRef, ConfigurationKey),
    changed_from: Option<Timestamp>,
) -> anyhow::Result<()> {
    let event = GroupAttachedEvent {
        attachment_id: ingest.runtime.clock.new_id(),
        group,
        configuration,
        timestamp: ingest.runtime.clock.now(),
        changed_from,
    };
    ingest.outbox.add(&mut change.transaction, &event).await
}
