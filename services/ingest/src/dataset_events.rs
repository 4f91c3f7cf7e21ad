//! Keeps groups on the current version of their dataset, and detaches them when it is deleted.

use std::sync::Arc;

use bus::Handler;
use contracts::{DatasetChange, DatasetEvent};
use platform::Runtime;

use crate::registry::Registry;
use crate::store::{self, Change};

pub struct Follower {
    pub runtime: Runtime,
    pub registry: Arc<Registry>,
}

impl Handler for Follower {
    type Item = DatasetEvent;

    async fn handle(&self, events: Vec<DatasetEvent>) -> anyhow::Result<()> {
        let mut change = Change::begin(&self.runtime.database).await?;
        for event in &events {
            let snapshot = match &event.change {
                DatasetChange::Published { dataset } => Some(dataset),
                DatasetChange::Deleted => None,
            };
            store::groups::follow_dataset(
                &mut change,
                event.dataset_id,
                event.source_version,
                snapshot,
            )
            .await?;
        }
        Ok(self.registry.commit(change).await?)
    }
}
