//! The accuracy that a user states for a constant or a sensor.

use serde_json::Value;

use crate::inputs::units::Basis;
use crate::{CalculationType, Input, InputSet, ParameterMap, Quantity, Refusal, Unit};

/// 95 % of a normal distribution lies within so many standard deviations.
pub(super) const COVERAGE: f64 = 1.959_963_984_540_054;

/// How far a value may be off, 19 times in 20.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// In the canonical unit.
    Absolute(f64),
    /// A fraction of the canonical value.
    OfReading(f64),
}

impl Accuracy {
    /// Reads `"1.5 %"`, `"2 % of reading"`, `"±3 degF"`, or a bare number in `unit`.
    pub fn parse(input: Input, typed: &Value, unit: &Unit) -> Result<Self, String> {
        let quantity = input.declaration().quantity;
        if !input.is_number() {
            return Err("only a number has an accuracy; for a fuel, give that of fuelHhv".into());
        }
        // A run keeps its fuel by mass, on which these have no effect any more.
        if matches!(input, Input::FuelDensity | Input::FuelLinePressure | Input::FuelLineTemp) {
            return Err("it only converts a volume; include it in the accuracy of fuelFlow".into());
        }
        let text = typed
            .as_str()
            .map(|text| text.trim().trim_start_matches("+/-").trim_start_matches('±').trim());
        let share = text.and_then(|text| text.strip_suffix("of reading")).map(str::trim);
        let is_in_percent = quantity.unit("%").is_ok();
        let accuracy = match (share.or(text).and_then(|text| text.strip_suffix('%')), share) {
            (Some(percent), None) if is_in_percent && quantity != Quantity::Trace => {
                let percent = percent.trim();
                return Err(format!(
                    "\"{percent} %\" is read in two ways; write \"{percent} points\" or \"{percent} % of reading\""
                ));
            }
            (Some(percent), _) => {
                Self::OfReading(Quantity::Percentage.typed(&percent.into())?.0 / 100.0)
            }
            (None, _) => {
                let in_points = text
                    .and_then(|text| text.strip_suffix("points"))
                    .map(|number| format!("{number}%"));
                let (size, stated) = quantity.typed(
                    &in_points.or(text.map(str::to_owned)).map_or(typed.clone(), Value::from),
                )?;
                let unit = if stated == Unit::CANONICAL { unit } else { &stated };
                if !matches!(unit.basis, Basis::Canonical | Basis::Gauge) {
                    return Err(format!(
                        "for a value in {}, give a share such as \"2 % of reading\"",
                        unit.name()
                    ));
                }
                Self::Absolute(size * unit.size_in(&Unit::CANONICAL))
            }
        };
        let range = input.declaration();
        match accuracy {
            Self::Absolute(size) if (0.0..=range.max - range.min).contains(&size) => Ok(accuracy),
            Self::OfReading(share) if (0.0..=1.0).contains(&share) => Ok(accuracy),
            _ => Err("is below zero, or wider than the value could be".into()),
        }
    }

    pub fn at(self, value: f64) -> f64 {
        match self {
            Self::Absolute(size) => size,
            Self::OfReading(share) => share * value.abs(),
        }
    }
}

/// The stated accuracies of inputs. Their errors are taken as independent and normal.
#[derive(Clone, Debug, Default)]
pub struct Accuracies(pub Vec<(Input, Accuracy)>);

impl Accuracies {
    /// Reads a dataset's accuracies, which go by the names of its constants.
    pub fn parse(calculation_type: CalculationType, typed: &ParameterMap) -> Result<Self, Refusal> {
        let parse = |(name, typed): (&String, &Value)| {
            let input = Input::named(name)?;
            if !InputSet::taken_by(calculation_type).contains(input) {
                return Err(crate::Conflict::NotTaken(input, calculation_type).into());
            }
            let accuracy = Accuracy::parse(input, typed, &Unit::CANONICAL);
            Ok((input, accuracy.map_err(|cause| Refusal::new(name, cause))?))
        };
        let given = typed.0.iter().filter(|(_, typed)| !typed.is_null());
        given.map(parse).collect::<Result<_, _>>().map(Self)
    }
}
