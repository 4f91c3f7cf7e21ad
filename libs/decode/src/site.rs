use std::collections::HashSet;

use contracts::{BoundInput, DEFAULT_MAX_AGE_SECONDS, DeviceSetup, Series};
use jiff::tz::TimeZone;

/// What decoding needs to know of the sender's group.
pub struct Site {
    pub(crate) zone: Option<TimeZone>,
    bound: Vec<BoundInput>,
    /// Each `from` of those.
    pub(crate) bound_keys: HashSet<String>,
    pub(crate) in_batches: bool,
}

impl Site {
    pub fn new(setup: &DeviceSetup) -> anyhow::Result<Self> {
        let bound = BoundInput::all(&setup.bindings, DEFAULT_MAX_AGE_SECONDS)?;
        Ok(Self {
            zone: setup.time_zone.as_deref().map(TimeZone::get).transpose()?,
            bound_keys: bound.iter().flat_map(|binding| binding.keys.clone()).collect(),
            bound,
            in_batches: setup.in_batches,
        })
    }

    pub(crate) fn binding(&self, key: &str) -> Option<&BoundInput> {
        self.bound.iter().find(|binding| binding.keys.iter().any(|from| Series::names(from, key)))
    }

    pub(crate) fn binds(&self, key: &str) -> bool {
        self.bound_keys.contains(key) || (key.ends_with('}') && self.binding(key).is_some())
    }

    /// A binding may claim one of these names, such as `Ts` for a steam temperature.
    pub(crate) fn is_time_name(&self, key: &str) -> bool {
        ["timestamp", "ts", "time"].iter().any(|name| key.eq_ignore_ascii_case(name))
            && !self.bound_keys.contains(key)
    }

    /// For a cell that gives its unit: the factor to what the key's binding expects, if the unit is
    /// the binding's own or per cent.
    pub(crate) fn factor(&self, key: &str, unit: &str) -> Option<f64> {
        let binding = self.binding(key).filter(|binding| binding.counter.is_none())?;
        let stated = binding.input.declaration().quantity.unit(unit).ok()?;
        (unit == "%" || stated.is_same_as(&binding.unit))
            .then(|| stated.size_in(&binding.unit) / binding.scale)
    }
}
