//! Keeps groups on the current version of their dataset, and detaches them when it is deleted.

use std::sync::Arc;

use bus::Handler;
use contracts::{DatasetId, GroupAttachedEvent};
use domain::{DatasetChange, DatasetEvent, DatasetSnapshot};
use platform::Runtime;
use platform::outbox::Outbox;

use crate::registry::Registry;
use crate::store::{self, Change};

pub struct DatasetEventHandler {
    pub runtime: Runtime,
    pub registry: Arc<Registry>,
    pub outbox: Outbox,
}

impl Handler for DatasetEventHandler {
    type Item = DatasetEvent;

    async fn handle(&self, events: Vec<DatasetEvent>) -> anyhow::Result<()> {
        let mut change = Change::begin(&self.runtime.database).await?;
        for event in &events {
            let snapshot = match &event.change {
                DatasetChange::Published { dataset } => Some(dataset),
                DatasetChange::Deleted => None,
            };
            apply_version(
                &self.runtime,
                &self.outbox,
                &mut change,
                event.dataset_id,
                event.source_version,
                snapshot,
            )
            .await?;
        }
        self.registry.commit(change).await?;
        Ok(())
    }
}

/// Puts the dataset's groups on a version of it, or detaches them. If the plant has changed, the
/// calculator is told to compute their runs since then again.
pub async fn apply_version(
    runtime: &Runtime,
    outbox: &Outbox,
    change: &mut Change,
    id: DatasetId,
    version: i32,
    snapshot: Option<&DatasetSnapshot>,
) -> anyhow::Result<()> {
    let known =
        store::groups::dataset(change, id).await?.map(|known| known.earlier).unwrap_or_default();
    let renewed = store::groups::follow_dataset(change, id, version, snapshot).await?;
    let changes = snapshot.iter().flat_map(|snapshot| &snapshot.earlier);
    let Some(from) =
        changes.filter(|earlier| !known.contains(earlier)).map(|earlier| earlier.until).min()
    else {
        return Ok(());
    };
    for (group, configuration) in renewed {
        let event = GroupAttachedEvent {
            attachment_id: runtime.clock.new_id(),
            group,
            configuration,
            timestamp: runtime.clock.now(),
            changed_from: Some(from),
        };
        outbox.add(&mut change.transaction, &event).await?;
    }
    Ok(())
}
