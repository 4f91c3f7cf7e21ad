//! What the runs of each configuration share, copied from ingest before the first is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clients::IngestClient;
use contracts::{ConfigurationKey, GroupRef};
use domain::Run;
use platform::Cache;
use sqlx::PgPool;

use crate::model::setup::Setup;
use crate::model::stored_run::StoredRun;
use crate::store::configurations;

pub type Setups = BTreeMap<ConfigurationKey, Arc<Setup>>;

pub struct Catalogue {
    pool: PgPool,
    ingest: IngestClient,
    read: Cache<ConfigurationKey, Arc<Setup>>,
}

impl Catalogue {
    pub fn new(pool: PgPool, ingest: IngestClient) -> Self {
        Self { pool, ingest, read: Cache::default() }
    }

    pub async fn get(&self, key: ConfigurationKey) -> anyhow::Result<Arc<Setup>> {
        // Boxed, since a scan calls this for every run and nearly never gets here.
        self.read.get(key, async { Box::pin(self.load(key)).await }).await
    }

    pub async fn get_all(&self, keys: BTreeSet<ConfigurationKey>) -> anyhow::Result<Setups> {
        self.read.get_all(keys, |key| self.load(key)).await
    }

    pub async fn run(&self, group: GroupRef, stored: &StoredRun) -> anyhow::Result<Run> {
        Ok(self.get(stored.configuration).await?.run(group, stored.at, stored.open()?))
    }

    async fn load(&self, key: ConfigurationKey) -> anyhow::Result<Arc<Setup>> {
        match configurations::setup(&self.pool, key).await? {
            Some(setup) => Ok(Arc::new(setup)),
            None => self.copy_from_ingest(key).await.map(Arc::new),
        }
    }

    async fn copy_from_ingest(&self, key: ConfigurationKey) -> anyhow::Result<Setup> {
        let configuration = self.ingest.configuration(key).await?;
        let setup = Setup::of(&configuration)?;
        configurations::insert_setup(&self.pool, key, configuration.group.key, &setup).await?;
        Ok(setup)
    }
}
