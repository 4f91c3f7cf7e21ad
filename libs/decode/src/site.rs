use contracts::{BoundInput, DEFAULT_MAX_AGE_SECONDS, DeviceSetup, KeyName, Series};
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use thermo::{Input, Unit};

/// What decoding needs to know of the sender's group.
pub struct Site {
    pub(crate) zone: Option<TimeZone>,
    /// Each `from`, with the first binding that has it.
    pub(crate) bound: IndexMap<KeyName, Bound>,
    pub(crate) in_batches: bool,
}

pub(crate) struct Bound {
    pub input: Input,
    unit: Unit,
    scale: f64,
    is_counter: bool,
}

impl Site {
    pub fn new(setup: &DeviceSetup) -> anyhow::Result<Self> {
        let mut bound = IndexMap::with_capacity(setup.bindings.len());
        for binding in BoundInput::all(&setup.bindings, DEFAULT_MAX_AGE_SECONDS)? {
            let BoundInput { input, unit, scale, counter, .. } = binding;
            for from in binding.keys {
                let is_counter = counter.is_some();
                bound.entry(from).or_insert(Bound { input, unit, scale, is_counter });
            }
        }
        Ok(Self {
            zone: setup.time_zone.as_deref().map(TimeZone::get).transpose()?,
            bound,
            in_batches: setup.in_batches,
        })
    }

    pub(crate) fn binding(&self, key: &str) -> Option<&Bound> {
        self.bound.iter().find(|(from, _)| Series::names(from, key)).map(|(_, binding)| binding)
    }

    pub(crate) fn binds(&self, key: &str) -> bool {
        self.bound.contains_key(key) || (key.ends_with('}') && self.binding(key).is_some())
    }

    /// A binding may claim one of these names, such as `Ts` for a steam temperature.
    pub(crate) fn is_time_name(&self, key: &str) -> bool {
        ["timestamp", "ts", "time"].iter().any(|name| key.eq_ignore_ascii_case(name))
            && !self.bound.contains_key(key)
    }

    /// For a cell that gives its unit: the factor to what the key's binding expects, if the unit is
    /// the binding's own or per cent.
    pub(crate) fn factor(&self, key: &str, unit: &str) -> Option<f64> {
        let binding = self.binding(key).filter(|binding| !binding.is_counter)?;
        let stated = binding.input.declaration().quantity.unit(unit).ok()?;
        (unit == "%" || stated.is_same_as(&binding.unit))
            .then(|| stated.size_in(&binding.unit) / binding.scale)
    }
}
