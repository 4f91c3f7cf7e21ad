//! A configuration, made ready to turn values into runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clients::IngestClient;
use contracts::{ConfigurationKey, Timestamp};
use domain::{BoundInput, Configuration};
use platform::Cache;
use thermo::{InputSet, Parameters};

use crate::measurement::is_flow;

pub struct Plan {
    pub bound: Vec<BoundInput>,
    /// `None` for a detached group.
    pub constants: Option<Parameters>,
    /// The inputs that differ from run to run.
    pub varying: InputSet,
    pub in_batches: bool,
    pub max_age_seconds: i32,
    pub follows_pace: bool,
    pub has_counters: bool,
    /// The measured inputs that are so much an hour.
    pub flows: InputSet,
    /// For the times before each change of the plant, oldest first: until when, and what holds.
    pub earlier: Vec<(Timestamp, ConfigurationKey, Arc<Plan>)>,
}

impl Plan {
    pub fn new(configuration: &Configuration) -> anyhow::Result<Self> {
        let (bound, constants) = configuration.parse()?;
        let varying = constants
            .as_ref()
            .map(|constants| BoundInput::varying(&bound, constants))
            .unwrap_or_default();
        let in_batches =
            constants.as_ref().is_some_and(|constants| constants.works_in_batches(varying));
        Ok(Self {
            has_counters: bound.iter().any(|binding| binding.counter.is_some()),
            flows: bound
                .iter()
                .map(|binding| binding.input)
                .filter(|input| is_flow(*input))
                .collect(),
            bound,
            constants,
            varying,
            in_batches,
            max_age_seconds: configuration.max_age_seconds,
            follows_pace: configuration.follows_pace,
            earlier: Vec::new(),
        })
    }

    /// The configuration that a reading of that time takes in place of this one.
    pub fn earlier_key(&self, at: Timestamp) -> Option<ConfigurationKey> {
        self.earlier.iter().find(|(until, ..)| at < *until).map(|(_, key, _)| *key)
    }
}

pub type PlansByKey = BTreeMap<ConfigurationKey, Arc<Plan>>;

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
