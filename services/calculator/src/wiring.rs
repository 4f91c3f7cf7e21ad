//! Which of a group's keys feed each binding of a plan, and how their values become one.

use std::sync::Arc;

use contracts::{BoundInput, Combine, KeyIndex, Series};
use thermo::{Unit, Warning};

use crate::moment::Keys;
use crate::plan::Plan;

/// A key that one of a binding's `from` names.
pub struct Source {
    pub key: KeyIndex,
    /// Which `from`.
    place: usize,
    is_exact: bool,
    /// The binding's, unless the key states its own. `None` if that one does not fit.
    unit: Option<Unit>,
}

pub struct Wiring {
    pub plan: Arc<Plan>,
    /// For each binding.
    pub sources: Vec<Vec<Source>>,
    keys_seen: usize,
}

impl Wiring {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self { sources: plan.bound.iter().map(|_| Vec::new()).collect(), plan, keys_seen: 0 }
    }

    /// Takes in the keys that are new since the last call.
    pub fn extend(&mut self, keys: &Keys) {
        for (key, name) in keys.after(std::mem::replace(&mut self.keys_seen, keys.len())) {
            for (binding, sources) in self.plan.bound.iter().zip(&mut self.sources) {
                for (place, from) in
                    binding.keys.iter().enumerate().filter(|(_, from)| Series::names(from, name))
                {
                    let quantity = binding.input.declaration().quantity;
                    let unit = Series::of(name).senml_unit().map_or(Some(binding.unit), |symbol| {
                        quantity.senml_unit(symbol, &binding.unit, binding.counter.is_some())
                    });
                    sources.push(Source { key, place, is_exact: *from == name, unit });
                }
            }
        }
    }
}

/// The key that stands for each `from` of the binding, of those that have a value, and their unit.
pub fn choose(
    binding: &BoundInput,
    sources: &[Source],
    has_value: impl Fn(KeyIndex) -> bool,
    chosen: &mut Vec<KeyIndex>,
) -> Result<Unit, Warning> {
    chosen.clear();
    let mut shared_unit: Option<Unit> = None;
    for place in 0..binding.keys.len() {
        let present =
            || sources.iter().filter(|source| source.place == place && has_value(source.key));
        let mut fitting = present().filter(|source| source.unit.is_some());
        let source = match (fitting.next(), fitting.next()) {
            (Some(only), None) => only,
            (Some(_), Some(_)) => present()
                .find(|source| source.is_exact)
                .ok_or(Warning::SeveralSeries(binding.input))?,
            (None, _) => match present().next() {
                Some(unfit) => unfit,
                None => continue,
            },
        };
        if !source.unit.is_some_and(|unit| shared_unit.get_or_insert(unit).is_same_as(&unit)) {
            return Err(Warning::StatedUnitUnfit(binding.input));
        }
        chosen.push(source.key);
    }
    Ok(shared_unit.unwrap_or(binding.unit))
}

/// The binding's value, scaled, from those of its chosen keys.
pub fn combine(binding: &BoundInput, values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    let combined = match binding.combine {
        Combine::Mean => (count > 0).then(|| sum / count as f64),
        Combine::Sum => (count == binding.keys.len()).then_some(sum),
    };
    combined.map(|value| value * binding.scale)
}
