//! The cache of compiled configurations.

use std::collections::BTreeSet;
use std::sync::Arc;

use clients::IngestClient;
use contracts::ConfigurationKey;
use platform::Cache;

use crate::inputs::{CompiledConfig, ConfigsByKey};
use crate::join::Join;

/// Fetches each configuration from ingest once, since configurations never change.
pub struct ConfigCache {
    ingest: IngestClient,
    fetched: Cache<ConfigurationKey, Arc<CompiledConfig>>,
}

impl ConfigCache {
    pub fn new(ingest: IngestClient) -> Self {
        Self { ingest, fetched: Cache::default() }
    }

    pub async fn get(&self, key: ConfigurationKey) -> anyhow::Result<Arc<CompiledConfig>> {
        self.fetched.get(key, self.fetch(key)).await
    }

    pub async fn get_all(&self, keys: BTreeSet<ConfigurationKey>) -> anyhow::Result<ConfigsByKey> {
        self.fetched.get_all(keys, |key| self.fetch(key)).await
    }

    /// Gives the join a configuration, unless it has it.
    pub async fn load(&self, join: &mut Join, key: ConfigurationKey) -> anyhow::Result<()> {
        if join.config(key).is_none() {
            join.add_config(key, self.get(key).await?);
        }
        Ok(())
    }

    async fn fetch(&self, key: ConfigurationKey) -> anyhow::Result<Arc<CompiledConfig>> {
        let configuration = self.ingest.configuration(key).await?;
        let mut config = CompiledConfig::new(&configuration)?;
        for (until, key) in configuration.earlier {
            let earlier = CompiledConfig::new(&self.ingest.configuration(key).await?)?;
            config.earlier.push((until, key, Arc::new(earlier)));
        }
        Ok(Arc::new(config))
    }
}
