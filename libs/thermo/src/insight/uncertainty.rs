//! The inputs' accuracies, carried through the model to first order.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::accuracy::COVERAGE;
use super::{Accuracies, Closure};
use crate::{Input, Parameters};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Uncertainty {
    pub efficiency: f64,
    /// Half the width of the 95 % interval. Null if no input that affects it states an accuracy.
    pub plus_minus: Option<f64>,
    /// What each input adds to the uncertainty, the largest first.
    pub contributions: Vec<Contribution>,
    /// Inputs that affect the efficiency and state no accuracy. They count as exact.
    pub unstated: Vec<String>,
    /// Whether the balance closes. It needs the bought heat, the load, the exhaust and an accuracy.
    pub closure: Option<Closure>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Contribution {
    pub input: String,
    /// The input's accuracy, in its canonical unit.
    pub accuracy: f64,
    /// What an error of that size does to the efficiency.
    pub effect: f64,
    /// The input's share of the efficiency's variance.
    pub share: f64,
}

/// An input that states its accuracy.
#[derive(Clone, Copy)]
pub(super) struct StatedInput {
    pub input: Input,
    pub value: f64,
    pub accuracy: f64,
}

impl StatedInput {
    /// What an error of the whole accuracy does to `figure`.
    pub fn effect(
        &self,
        parameters: &Parameters,
        figure: impl Fn(&Parameters) -> Option<f64>,
    ) -> f64 {
        parameters.slope(self.input, self.accuracy / COVERAGE, figure).unwrap_or(0.0)
            * self.accuracy
    }
}

/// The given inputs that move `figure`, and are not among `stated`.
pub(super) fn unstated(
    parameters: &Parameters,
    stated: &[StatedInput],
    figure: impl Fn(&Parameters) -> Option<f64> + Copy,
) -> Vec<String> {
    let size = figure(parameters).unwrap_or(0.0).abs();
    let has_effect = |(input, value): &(Input, f64)| {
        let step = 1e-3 * value.abs().max(1e-3);
        let is_stated = stated.iter().any(|stated| stated.input == *input);
        !is_stated
            && parameters
                .slope(*input, step, figure)
                .is_some_and(|slope| (slope * step).abs() > 1e-10 * size.max(1.0))
    };
    let given = parameters.canonical(parameters.given).into_iter();
    given.filter(has_effect).map(|(input, _)| input.name().to_owned()).collect()
}

pub(super) fn efficiency(parameters: &Parameters) -> Option<f64> {
    parameters.balance().efficiency()
}

impl Uncertainty {
    /// The uncertainty of the efficiency, or `None` for a balance that has none.
    pub fn of(parameters: &Parameters, accuracies: &Accuracies) -> Option<Self> {
        let parameters = &parameters.to_canonical();
        let state = |(input, accuracy): &(Input, super::Accuracy)| {
            let value = parameters.effective(*input)?;
            Some(StatedInput { input: *input, value, accuracy: accuracy.at(value) })
        };
        let stated: Vec<_> = accuracies.0.iter().filter_map(state).collect();
        let mut effects: Vec<_> =
            stated.iter().map(|stated| (stated, stated.effect(parameters, efficiency))).collect();
        effects.retain(|(_, effect)| effect.abs() > 1e-12);
        effects.sort_by(|(_, one), (_, other)| other.abs().total_cmp(&one.abs()));
        let variance: f64 = effects.iter().map(|(_, effect)| effect * effect).sum();
        let contribution = |(stated, effect): (&StatedInput, f64)| Contribution {
            input: stated.input.name().to_owned(),
            accuracy: stated.accuracy,
            effect,
            share: effect * effect / variance,
        };
        Some(Self {
            efficiency: efficiency(parameters)?,
            plus_minus: (variance > 0.0).then(|| variance.sqrt()),
            contributions: effects.into_iter().map(contribution).collect(),
            unstated: unstated(parameters, &stated, efficiency),
            closure: Closure::test(parameters, &stated),
        })
    }
}
