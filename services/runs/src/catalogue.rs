//! What the runs of each configuration share, copied from ingest before the first is saved.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use contracts::{BoundInput, Caller, Configuration, ConfigurationKey, DatasetId};
use parking_lot::Mutex;
use platform::http::Peer;
use sqlx::PgPool;
use thermo::{CalculationType, ParameterMap, Parameters};

use crate::store;

/// Past this the cache starts again from the table.
const MAX_CACHED: usize = 30_000;

pub struct Setup {
    pub dataset_id: DatasetId,
    pub dataset_version: i32,
    pub calculation_type: CalculationType,
    pub constants: ParameterMap,
    pub max_age_seconds: i32,
}

impl Setup {
    fn of(configuration: &Configuration) -> anyhow::Result<Self> {
        let dataset = configuration.dataset.as_ref().context("a detached group has no runs")?;
        let parameters = Parameters::parse(dataset.calculation_type, &dataset.parameters)?;
        let bound = BoundInput::all(&configuration.bindings, configuration.max_age_seconds)?;
        let varying = BoundInput::varying(&bound, &parameters).names();
        let mut constants = parameters.canonical_map(&dataset.parameters);
        constants.0.retain(|name, _| !varying.contains(&name.as_str()));
        Ok(Self {
            dataset_id: dataset.id,
            dataset_version: dataset.version,
            calculation_type: dataset.calculation_type,
            constants,
            max_age_seconds: configuration.max_age_seconds,
        })
    }
}

pub struct Catalogue {
    pool: PgPool,
    ingest: Peer,
    cached: Mutex<HashMap<ConfigurationKey, Arc<Setup>>>,
}

impl Catalogue {
    pub fn new(pool: PgPool, ingest: Peer) -> Self {
        Self { pool, ingest, cached: Mutex::default() }
    }

    pub async fn get(&self, key: ConfigurationKey) -> anyhow::Result<Arc<Setup>> {
        if let Some(setup) = self.cached.lock().get(&key) {
            return Ok(setup.clone());
        }
        let setup = Arc::new(match store::setup(&self.pool, key).await? {
            Some(setup) => setup,
            None => self.copy_from_ingest(key).await?,
        });
        let mut cached = self.cached.lock();
        if cached.len() >= MAX_CACHED {
            cached.clear();
        }
        cached.insert(key, setup.clone());
        Ok(setup)
    }

    async fn copy_from_ingest(&self, key: ConfigurationKey) -> anyhow::Result<Setup> {
        let configuration = self.ingest.get(Caller::Service, &Configuration::path(key)).await?;
        let configuration: Configuration =
            configuration.with_context(|| format!("there is no configuration {key}"))?;
        let setup = Setup::of(&configuration)?;
        store::insert_setup(&self.pool, key, configuration.group.key, &setup).await?;
        Ok(setup)
    }
}
