//! A balance with some inputs changed, whose heat source is adjusted to supply the new load.

use super::comparable::{check_inputs, difference};
use crate::Input::{self, *};
use crate::{Balance, InputSet, Item, Method, ParameterMap, Parameters, Refusal, Status, model};

/// The sources that can be turned up or down. The first that a unit has is used.
const ADJUSTABLE: [Input; 5] = [FuelFlow, HeatingSteamFlow, HeatInput, ElectricPower, AirFlow];

pub struct Scenario {
    pub parameters: Parameters,
    pub balance: Balance,
    /// The source that was solved for, where the model does not do that by itself.
    pub solved: Option<Input>,
}

impl Scenario {
    pub fn of(parameters: Parameters) -> Self {
        Self { balance: parameters.balance(), parameters, solved: None }
    }

    /// The scenario after `changes` to a run's `inputs`. They are typed as in a dataset. Null takes
    /// away an input that another replaces. A change after which the balances cannot be compared is
    /// refused.
    pub fn changed(&self, inputs: &ParameterMap, changes: &ParameterMap) -> Result<Self, Refusal> {
        let after = self.with_changes(inputs, changes)?;
        let set = given_in(changes);
        check_inputs(self, &after, set)?;
        let Some(cause) = difference(self, &after) else { return Ok(after) };
        let is_to_blame = |input: &Input| {
            let mut others = changes.clone();
            others.0.remove(input.name());
            self.with_changes(inputs, &others)
                .is_ok_and(|without| difference(self, &without).as_ref() != Some(&cause))
        };
        let blamed = set.iter().find(is_to_blame).or(set.iter().next());
        Err(Refusal::new(blamed.map_or("", Input::name), cause))
    }

    fn with_changes(&self, inputs: &ParameterMap, changes: &ParameterMap) -> Result<Self, Refusal> {
        let mut typed = inputs.clone();
        typed.0.extend(changes.0.clone());
        let changed = Parameters::parse(self.parameters.calculation_type, &typed)?;
        Ok(self.with_source_solved(changed, given_in(changes)))
    }

    /// Solves for the source, unless it is among those `fixed`. What was unaccounted stays the same
    /// share of the bought heat, since it is a meter's error or a loss that is not modelled.
    pub fn with_source_solved(&self, changed: Parameters, fixed: InputSet) -> Self {
        let changed = changed.to_canonical();
        // Air is a source only where it is bought hot.
        let is_source = |input: &Input| {
            changed.given.contains(*input)
                && (*input != AirFlow || self.balance.items.get(Item::AirPreheat).is_some())
        };
        let source =
            ADJUSTABLE.into_iter().find(is_source).filter(|source| !fixed.contains(*source));
        if let Some(source) = source
            && let Some(flow) = self.flow_for(&changed, source)
        {
            return Self { solved: Some(source), ..Self::of(changed.with(source, flow)) };
        }
        Self::of(changed)
    }

    fn flow_for(&self, changed: &Parameters, source: Input) -> Option<f64> {
        let before = &self.balance;
        let method = self.balance.method?;
        // The model solves for the fuel by itself, and any flow of a second source would close it.
        if method == Method::Losses {
            return None;
        }
        let into_process = |balance: &Balance| {
            Some(balance.combustion_efficiency? * balance.items.get(Item::Fuel)?)
        };
        let residual = |trial: &Parameters| {
            let after = trial.balance();
            // A balance with too little fuel is implausible, but its residual still guides the search.
            let is_whole = after.method == Some(method)
                && after.missing.is_empty()
                && after.status != Status::Idle;
            match method {
                _ if !is_whole => None,
                Method::Combustion => Some(into_process(&after)? - into_process(before)?),
                _ => Some(
                    after.items.remainder()
                        - before.unaccounted()? / before.bought() * after.bought(),
                ),
            }
        };
        let heating_value = |parameters| {
            model::fuel_of(parameters).filter(|_| source == FuelFlow).map_or(1.0, |fuel| fuel.hhv)
        };
        let guess =
            changed.number(source)? * heating_value(&self.parameters) / heating_value(changed);
        changed.solve(source, guess, residual).filter(|flow| *flow > 0.0)
    }
}

fn given_in(changes: &ParameterMap) -> InputSet {
    let given = changes.0.iter().filter(|(_, value)| !value.is_null());
    given.filter_map(|(name, _)| Input::named(name).ok()).collect()
}
