//! Keeps groups on the current version of their dataset, and detaches them when it is deleted.

use std::sync::Arc;

use contracts::{Changes, ConfigurationKey, DatasetId, GroupAttachedEvent, GroupRef, Timestamp};
use domain::{ChangedDataset, DatasetSnapshot};
use parking_lot::RwLock;
use platform::Feed;

use crate::Ingest;
use crate::store::{CHANGES, Change, advance_datasets_version, datasets_version, groups as store};

/// Keeps a copy of the datasets in this service's tables.
pub struct DatasetFeed(pub Arc<Ingest>);

impl Feed for DatasetFeed {
    type Items = Vec<ChangedDataset>;
    type Copy = ();
    const NAME: &str = "the copy of the datasets";

    async fn stored_version(&self) -> anyhow::Result<Option<i64>> {
        Ok(Some(datasets_version(self.0.pool()).await?))
    }

    async fn fetch(&self, after: i64) -> anyhow::Result<Changes<Self::Items>> {
        self.0.datasets.changes(after).await
    }

    async fn apply(
        &self,
        _: i64,
        changes: Changes<Self::Items>,
        _: &RwLock<()>,
    ) -> anyhow::Result<()> {
        let mut change = CHANGES.begin(self.0.pool()).await?;
        for ChangedDataset { id, version, snapshot } in changes.items {
            apply_version(&self.0, &mut change, id, version, snapshot.as_ref()).await?;
        }
        advance_datasets_version(&mut change, changes.version).await?;
        Ok(self.0.registry.commit(change).await?)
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
