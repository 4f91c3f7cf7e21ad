//! The values of a unit's inputs: a dataset's constants, or changes to a run.

use notation::{Units, input_value, tidy, typed_number};
use serde_json::{Map, Value, json};
use thermo::{
    CalculationType, Input, InputSet, PRESETS, ParameterMap, Quantity, ULTIMATE_PARTS, Unit,
    gas_species,
};

use super::sections;
use crate::failure::{Failure, Reply};
use crate::view::{Field, Fieldset};

/// Typed to take an input away from a run.
pub const TAKEN_AWAY: &str = "none";
const PROBE_PLACES: [(&str, &str); 2] = [
    ("beforeRecuperator", "Before the recuperator"),
    ("afterRecuperator", "After the recuperator"),
];
/// What a typed fuel has beside its analysis.
const FUEL_NUMBERS: [(&str, &str, Quantity); 3] = [
    ("hhv", "Higher heating value", Quantity::HeatingValue),
    ("lhv", "Or lower heating value", Quantity::HeatingValue),
    ("density", "Density of the liquid", Quantity::Density),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The fields hold the values.
    Dataset,
    /// The fields are empty, and hint at the values.
    Changes,
}

pub struct Constants<'a> {
    pub unit_type: CalculationType,
    pub values: &'a ParameterMap,
    pub units: Units,
    pub purpose: Purpose,
}

impl Constants<'_> {
    /// `name` is below `parameters`, and its unit is beside it.
    fn amount(
        &self,
        name: &str,
        label: String,
        quantity: Quantity,
        stored: Option<&Value>,
    ) -> Field {
        let as_typed = stored
            .filter(|_| self.purpose == Purpose::Dataset)
            .and_then(|stored| quantity.typed(stored).ok());
        let unit = as_typed.map_or(self.units.of(quantity), |(_, unit)| unit);
        let names = quantity.units().map(|unit| (unit.name(), unit.name()));
        let unit = Field::select(
            format!("units.{}", name.replace('.', "-")),
            format!("Unit of {label}"),
            names,
        )
        .holding(unit.name());
        Field::text(format!("parameters.{name}"), label)
            .holding(as_typed.map(|(value, _)| tidy(value).to_string()).unwrap_or_default())
            .with(unit)
    }

    fn field(&self, input: Input) -> Field {
        let (declaration, stored) = (input.declaration(), self.values.0.get(input.name()));
        let word = stored
            .and_then(Value::as_str)
            .filter(|_| self.purpose == Purpose::Dataset)
            .unwrap_or_default();
        let none = |label| if self.purpose == Purpose::Dataset { label } else { "As it is" };
        let field = match input {
            Input::Fuel => {
                Field::select("fuel", "Fuel", PRESETS.iter().map(|(name, _)| (*name, *name)))
                    .or_none(none("By its analysis below, or none"))
                    .holding(word)
            }
            Input::ExhaustAt => {
                Field::select("parameters.exhaustAt", "Exhaust probe", PROBE_PLACES)
                    .or_none(none("No heated air"))
                    .holding(word)
            }
            _ => self.amount(input.name(), input.label(), declaration.quantity, stored),
        };
        match (self.purpose, declaration.fallback_text()) {
            (Purpose::Changes, _) => field.help(
                stored
                    .map(|value| format!("Now {}", input_value(input.name(), value, self.units)))
                    .unwrap_or_default(),
            ),
            (Purpose::Dataset, Some(fallback)) => {
                field.help(format!("{} By default {fallback}.", declaration.help))
            }
            (Purpose::Dataset, None) => field.help(declaration.help),
        }
    }

    fn analyses(&self) -> [Fieldset; 2] {
        let fuel = self
            .values
            .0
            .get("fuel")
            .filter(|_| self.purpose == Purpose::Dataset)
            .unwrap_or(&Value::Null);
        let set = |form: &str, legend: &str, parts: Vec<&str>| {
            let share = |part: &str| {
                let stored = Quantity::Percentage
                    .typed(&fuel[form][part])
                    .map(|(value, unit)| tidy(unit.apply(value)).to_string());
                Field::number(format!("parameters.fuel.{form}.{part}"), part)
                    .holding(stored.unwrap_or_default())
            };
            Fieldset {
                legend: legend.to_owned(),
                is_open: fuel.get(form).is_some(),
                fields: parts.into_iter().map(share).collect(),
            }
        };
        let mut ultimate = set(
            "ultimate",
            "A solid or liquid fuel's analysis, in mass % as fired",
            ULTIMATE_PARTS.into(),
        );
        ultimate.fields.extend(FUEL_NUMBERS.map(|(part, label, quantity)| {
            self.amount(&format!("fuel.{part}"), label.to_owned(), quantity, fuel.get(part))
        }));
        [ultimate, set("gas", "A gas's analysis, in mole %", gas_species().collect())]
    }

    pub fn fieldsets(&self) -> Vec<Fieldset> {
        let mut sets = Vec::new();
        for section in sections(self.unit_type) {
            let has_value =
                section.inputs.iter().any(|input| self.values.0.contains_key(input.name()));
            let fields = section.inputs.iter().map(|input| self.field(*input)).collect();
            sets.push(Fieldset {
                legend: section.title.to_owned(),
                is_open: has_value || section.is_usual,
                fields,
            });
            if section.inputs.contains(&Input::Fuel) {
                sets.extend(self.analyses());
            }
        }
        sets
    }

    /// For those that have a value, or an accuracy already. A fuel's is that of its heating value.
    pub fn accuracies(&self, stated: &ParameterMap) -> Fieldset {
        let has = |name: &str| {
            self.values.0.contains_key(name)
                || stated.0.contains_key(name)
                || (name == "fuelHhv" && self.values.0.contains_key("fuel"))
        };
        let inputs = InputSet::taken_by(self.unit_type)
            .iter()
            .filter(|input| input.is_number() && has(input.name()));
        let fields = inputs
            .map(|input| {
                accuracy_field(
                    format!("accuracies.{}", input.name()),
                    input.label(),
                    input,
                    stated.0.get(input.name()),
                )
            })
            .collect();
        Fieldset {
            legend: "How far each may be off, 19 times in 20".to_owned(),
            is_open: !stated.0.is_empty(),
            fields,
        }
    }
}

pub fn accuracy_field(name: String, label: String, input: Input, stated: Option<&Value>) -> Field {
    let example = match input.declaration().quantity {
        Quantity::Temperature | Quantity::TemperatureRise => "± 2 K",
        Quantity::Percentage | Quantity::Moisture => "± 0.2 points",
        Quantity::Ratio => "± 5 % of reading",
        _ => "± 1.5 %",
    };
    let stated = stated.map(|stated| stated.as_str().map_or(stated.to_string(), str::to_owned));
    Field::text(name, label).hint(format!("e.g. {example}")).holding(stated.unwrap_or_default())
}

/// The API's `parameters`, from what the form read.
pub fn parameters(typed: &Value) -> Reply<Map<String, Value>> {
    let amount = |name: &str, text: &str, quantity: Quantity| {
        let number = typed_number(text)
            .map_err(|cause| Failure::invalid(&format!("parameters.{name}"), cause))?;
        let unit = typed["units"][name.replace('.', "-")]
            .as_str()
            .filter(|unit| Some(*unit) != quantity.units().next().map(Unit::name));
        Reply::Ok(unit.map_or(json!(number), |unit| json!(format!("{number} {unit}"))))
    };
    let mut parameters = typed["parameters"].as_object().cloned().unwrap_or_default();
    for (name, value) in &mut parameters {
        match (Input::named(name)?, value.as_str()) {
            (Input::Fuel, _) => {
                for (part, _, quantity) in FUEL_NUMBERS {
                    if let Some(text) = value[part].as_str() {
                        value[part] = amount(&format!("fuel.{part}"), text, quantity)?;
                    }
                }
            }
            (_, Some(TAKEN_AWAY)) => *value = Value::Null,
            (input, Some(text)) if input.is_number() => {
                *value = amount(name, text, input.declaration().quantity)?
            }
            _ => {}
        }
    }
    let analysis = parameters.get("fuel").unwrap_or(&Value::Null);
    if [&typed["fuel"], &analysis["gas"], &analysis["ultimate"]]
        .iter()
        .filter(|form| !form.is_null())
        .count()
        > 1
    {
        return Err(Failure::invalid(
            "fuel",
            "give a preset or one analysis, and empty the others",
        ));
    }
    if analysis["ultimate"].is_null() != (analysis["hhv"].is_null() && analysis["lhv"].is_null()) {
        return Err(Failure::invalid(
            "parameters.fuel.hhv",
            "a solid or liquid fuel needs both its analysis and its heating value",
        ));
    }
    if !typed["fuel"].is_null() && !analysis["density"].is_null() {
        return Err(Failure::invalid(
            "parameters.fuel.density",
            "give a preset's density as Fuel density, under Fuel quality",
        ));
    }
    parameters.extend(typed.get("fuel").map(|preset| ("fuel".to_owned(), preset.clone())));
    Ok(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::Form;

    #[test]
    fn a_fuel_by_volume_comes_back_from_its_form_as_it_was() {
        let stored = json!({
            "fuel": {"ultimate": {"C": 86.5, "H": 13.5}, "lhv": "36 MJ/L", "density": "0.845 kg/L"},
            "fuelFlow": "900 kW LHV",
            "fuelDensity": "7.1 lb/gal",
        });
        let constants = Constants {
            unit_type: CalculationType::Boiler,
            values: &serde_json::from_value(stored.clone()).unwrap(),
            units: Units::Si,
            purpose: Purpose::Dataset,
        };
        let form = Form::new("save", "", Vec::new()).and(constants.fieldsets());
        let read = form.read(&form.untouched()).and_then(|typed| parameters(&typed));
        assert_eq!(read.ok().map(Value::Object), Some(stored));
    }
}
