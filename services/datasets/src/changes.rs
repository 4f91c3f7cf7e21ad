//! Each change commits with its events.

use std::sync::Arc;

use contracts::{Actor, DatasetFacts, Fact, WorkspaceId};
use domain::{Dataset, DatasetChange, DatasetEvent};
use sqlx::PgTransaction;
use uuid::Uuid;

use crate::{Datasets, store};

pub async fn publish(
    service: &Datasets,
    mut transaction: PgTransaction<'_>,
    change: i64,
    dataset: &Dataset,
    actor: &Actor,
) -> anyhow::Result<()> {
    let Dataset { id, workspace_id, version, updated_at, .. } = *dataset;
    store::save_version(&mut transaction, dataset, change).await?;
    let published = DatasetChange::Published { dataset: dataset.snapshot() };
    let for_groups = DatasetEvent::new(published, id, workspace_id, version, updated_at);
    service.outbox.add(&mut transaction, &for_groups).await?;
    let for_people = Fact::DatasetPublished(DatasetFacts {
        dataset_id: id,
        name: dataset.name.clone(),
        version,
        first_published_at: dataset.created_at,
    });
    service.outbox.announce(&mut transaction, Some(workspace_id), actor, for_people).await?;
    Ok(transaction.commit().await?)
}

pub async fn delete(
    service: &Datasets,
    mut transaction: PgTransaction<'_>,
    change: i64,
    dataset: &Dataset,
) -> anyhow::Result<()> {
    let (version, now) = (dataset.version + 1, service.runtime.clock.now());
    store::delete(&mut transaction, dataset.id, version, change).await?;
    let event =
        DatasetEvent::new(DatasetChange::Deleted, dataset.id, dataset.workspace_id, version, now);
    service.outbox.add(&mut transaction, &event).await?;
    transaction.commit().await?;
    service.cache.remove(dataset.id, version).await;
    Ok(())
}

/// Deletes each dataset as a user would first, which clears the cache and ingest's replica.
pub async fn erase(service: Arc<Datasets>, workspace: WorkspaceId) -> anyhow::Result<()> {
    let pool = &service.runtime.database;
    while let Some(dataset) = store::list(pool, workspace, Uuid::nil(), 1).await?.pop() {
        let mut transaction = pool.begin().await?;
        let change = store::begin_change(&mut transaction).await?;
        delete(&service, transaction, change, &dataset).await?;
    }
    Ok(store::erase(pool, workspace).await?)
}
