//! A configuration, made ready to turn values into runs.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use contracts::{
    BoundInput, Caller, Combine, Configuration, ConfigurationKey, KeyIndex, RunBody, Timestamp,
    Value,
};
use parking_lot::Mutex;
use platform::http::Peer;
use thermo::{InputSet, PHYSICS_VERSION, Parameters};

use crate::memory::Sample;

/// Past this the cache starts again; most of what it holds is then outdated.
const MAX_CACHED_PLANS: usize = 30_000;

pub struct Plan {
    pub bound: Vec<BoundInput>,
    /// `None` for a detached group.
    constants: Option<Parameters>,
    /// The inputs that differ from run to run.
    varying: InputSet,
}

impl Plan {
    fn new(configuration: &Configuration) -> anyhow::Result<Self> {
        let bound = BoundInput::all(&configuration.bindings, configuration.max_age_seconds)?;
        let dataset = configuration.dataset.as_ref();
        let constants = dataset
            .map(|dataset| Parameters::parse(dataset.calculation_type, &dataset.parameters))
            .transpose()?;
        let varying = constants
            .as_ref()
            .map(|constants| BoundInput::varying(&bound, constants))
            .unwrap_or_default();
        Ok(Self { bound, constants, varying })
    }

    pub fn is_detached(&self) -> bool {
        self.constants.is_none()
    }

    /// The run at `at`. `keys` has the keys of each binding, and `latest` their values.
    pub fn run(
        &self,
        at: Timestamp,
        keys: &[Vec<KeyIndex>],
        latest: &[Option<Sample>],
    ) -> Option<RunBody> {
        let mut parameters = self.constants.clone()?;
        for (binding, keys) in self.bound.iter().zip(keys) {
            let oldest = at.minus_seconds(binding.max_age_seconds);
            let fresh = |key: &KeyIndex| {
                latest.get(*key as usize)?.filter(|sample| sample.at >= oldest)?.number
            };
            let (sum, count) = keys
                .iter()
                .filter_map(fresh)
                .fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
            let combined = match binding.combine {
                Combine::Mean => (count > 0).then(|| sum / count as f64),
                Combine::Sum => (count == keys.len()).then_some(sum),
            };
            match combined {
                Some(value) => {
                    parameters.measure(binding.input, value * binding.scale, &binding.unit)
                }
                None if binding.optional => parameters.remove(binding.input),
                None => parameters.mark_stale(binding.input),
            }
        }
        let inputs = parameters
            .canonical(self.varying)
            .into_iter()
            .map(|(input, value)| (input, Value::Number(value)));
        Some(RunBody {
            physics_version: PHYSICS_VERSION,
            inputs: inputs.collect(),
            balance: parameters.balance(),
        })
    }
}

/// Configurations never change, so each is fetched from ingest once.
pub struct Plans {
    ingest: Peer,
    cached: Mutex<HashMap<ConfigurationKey, Arc<Plan>>>,
}

impl Plans {
    pub fn new(ingest: Peer) -> Self {
        Self { ingest, cached: Mutex::default() }
    }

    pub async fn get(&self, key: ConfigurationKey) -> anyhow::Result<Arc<Plan>> {
        if let Some(plan) = self.cached.lock().get(&key) {
            return Ok(plan.clone());
        }
        let configuration = self.ingest.get(Caller::Service, &Configuration::path(key)).await?;
        let plan = Arc::new(Plan::new(
            &configuration.with_context(|| format!("there is no configuration {key}"))?,
        )?);
        let mut cached = self.cached.lock();
        if cached.len() >= MAX_CACHED_PLANS {
            cached.clear();
        }
        cached.insert(key, plan.clone());
        Ok(plan)
    }
}
