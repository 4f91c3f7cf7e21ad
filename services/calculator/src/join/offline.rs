//! The join without a database, for the command line and for tests.

use std::sync::Arc;

use contracts::{KeyIndex, KeyName, Timestamp, Value};
use domain::{Configuration, RunBody};

use super::{GroupState, Join};
use crate::inputs::{CompiledConfig, Moment, Reading};

/// Computes the runs of one device's readings, which must come in time order.
pub struct OfflineJoin {
    join: Join,
}

impl OfflineJoin {
    /// Starts a join. The values of a reading refer to `keys` by position.
    pub fn new(configuration: &Configuration, keys: &[KeyName]) -> anyhow::Result<Self> {
        let config = CompiledConfig::new(configuration)?;
        let mut join = Join::default();
        let mut state = GroupState::default();
        state.record_bindings(&config);
        join.add_config(0, Arc::new(config));
        join.keys.indices(keys);
        join.bind_keys(&state);
        Ok(Self { join })
    }

    /// Computes the run of one time from its `rows`. A later row's values win.
    pub fn run(
        &mut self,
        at: Timestamp,
        rows: impl IntoIterator<Item = Vec<(KeyIndex, Value)>>,
    ) -> Option<RunBody> {
        let mut readings =
            (0..).zip(rows).map(|(delay, values)| Reading { delay, device: 1, values });
        let mut moment = Moment::new(at, 0, readings.next()?);
        readings.for_each(|reading| moment.add(reading));
        self.join.take(&moment);
        self.join.run(&moment, 0).map(|run| run.body)
    }
}
