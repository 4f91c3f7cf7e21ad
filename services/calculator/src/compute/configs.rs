//! The cache of compiled configurations.

use std::collections::BTreeSet;
use std::sync::Arc;

use clients::IngestClient;
use contracts::ConfigurationKey;
use platform::Cache;

use crate::inputs::{Plan, PlansByKey};
use crate::join::Join;

/// Configurations never change, so each is fetched from ingest once.
pub struct Plans {
    ingest: IngestClient,
    fetched: Cache<ConfigurationKey, Arc<Plan>>,
}

impl Plans {
    pub fn new(ingest: IngestClient) -> Self {
        Self { ingest, fetched: Cache::default() }
    }

    pub async fn get(&self, key: ConfigurationKey) -> anyhow::Result<Arc<Plan>> {
        self.fetched.get(key, self.fetch(key)).await
    }

    pub async fn get_all(&self, keys: BTreeSet<ConfigurationKey>) -> anyhow::Result<PlansByKey> {
        self.fetched.get_all(keys, |key| self.fetch(key)).await
    }

    /// Gives the join a configuration, unless it has it.
    pub async fn load(&self, join: &mut Join, key: ConfigurationKey) -> anyhow::Result<()> {
        if join.plan(key).is_none() {
            join.add_plan(key, self.get(key).await?);
        }
        Ok(())
    }

    async fn fetch(&self, key: ConfigurationKey) -> anyhow::Result<Arc<Plan>> {
        let configuration = self.ingest.configuration(key).await?;
        let mut plan = Plan::new(&configuration)?;
        for (until, key) in configuration.earlier {
            plan.earlier.push((
                until,
                key,
                Arc::new(Plan::new(&self.ingest.configuration(key).await?)?),
            ));
        }
        Ok(Arc::new(plan))
    }
}
