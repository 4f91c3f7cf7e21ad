//! Publishes, deletes and erases datasets. Each change commits with its events.

use std::sync::Arc;

use contracts::{Actor, DatasetFacts, Fact, WorkspaceId};
use domain::{Dataset, DatasetChange, DatasetEvent};
use platform::Change;
use uuid::Uuid;

use crate::store::CHANGES;
use crate::{Datasets, store};

pub async fn publish(
    service: &Datasets,
    mut change: Change,
    dataset: &Dataset,
    actor: &Actor,
) -> anyhow::Result<()> {
    let Dataset { id, workspace_id, version, updated_at, .. } = *dataset;
    store::save_version(&mut change, dataset).await?;
    let mut transaction = change.transaction;
    let published = DatasetChange::Published { dataset: dataset.snapshot() };
    let for_ingest = DatasetEvent::new(published, dataset, updated_at);
    service.outbox.add(&mut transaction, &for_ingest).await?;
    let for_dispatcher = Fact::DatasetPublished(DatasetFacts {
        dataset_id: id,
        name: dataset.name.clone(),
        version,
        first_published_at: dataset.created_at,
    });
    service.outbox.announce(&mut transaction, Some(workspace_id), actor, for_dispatcher).await?;
    Ok(transaction.commit().await?)
}

pub async fn delete(
    service: &Datasets,
    mut change: Change,
    dataset: &Dataset,
) -> anyhow::Result<()> {
    let version = dataset.version + 1;
    let now = service.runtime.clock.now();
    store::delete(&mut change, dataset.id, version).await?;
    let event = DatasetEvent::new(DatasetChange::Deleted, dataset, now);
    service.outbox.add(&mut change.transaction, &event).await?;
    change.transaction.commit().await?;
    service.cache.remove(dataset.id, version).await;
    Ok(())
}

/// Erases a workspace's datasets. Each is deleted first, which clears the cache and ingest's replica.
pub async fn erase(service: Arc<Datasets>, workspace: WorkspaceId) -> anyhow::Result<()> {
    let pool = &service.runtime.database;
    while let Some(dataset) = store::list(pool, workspace, Uuid::nil(), 1).await?.pop() {
        delete(&service, CHANGES.begin(pool).await?, &dataset).await?;
    }
    Ok(store::erase(pool, workspace).await?)
}
