//! Which keys or columns measure which inputs.

use contracts::{Binding, Bindings, Keys};
use notation::word;
use serde_json::{Value, json};
use thermo::{CalculationType, Input, InputSet, Quantity, Unit};

use super::constants::accuracy_field;
use super::sections;
use crate::failure::{Failure, Reply};
use crate::view::{Field, Fieldset, Form};
use crate::visit::Typed;

/// The id of the list that suggests keys.
pub const KEYS: &str = "keys";
/// Before the unit of a meter's total.
const TOTAL: &str = "total:";
const COMBINATIONS: [(&str, &str); 2] = [("mean", "Mean of a; b"), ("sum", "Sum of a; b")];

fn text(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

/// The choice that stands for the binding's unit, however that was spelled.
fn chosen_unit(quantity: Quantity, binding: &Binding) -> Option<String> {
    let typed = binding.unit.as_deref();
    if binding.counter.is_none() {
        return typed
            .map_or(quantity.units().next().copied(), |typed| quantity.unit(typed).ok())
            .map(|unit| unit.name().to_owned());
    }
    let amount = quantity
        .amounts()
        .iter()
        .find(|amount| typed.is_none_or(|typed| quantity.hourly(typed) == quantity.hourly(amount)));
    amount.map(|amount| format!("{TOTAL}{amount}"))
}

fn row(input: Input, binding: Option<&Binding>) -> Field {
    let (quantity, label) = (input.declaration().quantity, input.label());
    let name = |part: &str| format!("bindings.{}.{part}", input.name());
    let rates = quantity.units().map(Unit::name).map(|unit| (unit.to_owned(), unit.to_owned()));
    let totals = quantity
        .amounts()
        .iter()
        .map(|amount| (format!("{TOTAL}{amount}"), format!("{amount}, a meter's total")));
    // Any other unit is the user's to say: a guess would give a plausible, wrong balance.
    let usual = (quantity == Quantity::Percentage).then(|| "%".to_owned());
    let unit = binding.and_then(|binding| chosen_unit(quantity, binding)).or(usual);
    let keys = binding.map(|binding| binding.keys(input.name())).unwrap_or_default();
    let combine = binding.and_then(|binding| binding.combine).filter(|_| keys.len() > 1).map(word);
    Field::text(name("from"), &label)
        .suggesting(KEYS)
        .holding(keys.join("; "))
        .with(
            Field::select(name("unit"), format!("Unit of {label}"), rates.chain(totals))
                .or_none("Unit")
                .holding(text(unit)),
        )
        .with(
            Field::select(name("combine"), format!("Combination of {label}"), COMBINATIONS)
                .or_none("One key")
                .holding(text(combine)),
        )
        .with(
            Field::number(name("scale"), format!("Scale of {label}"))
                .hint("Scale")
                .holding(text(binding.and_then(|binding| binding.scale))),
        )
        .with(accuracy_field(
            name("accuracy"),
            format!("Accuracy of {label}"),
            input,
            binding.and_then(|binding| binding.accuracy.as_ref()),
        ))
}

fn details(input: Input, binding: Option<&Binding>) -> Field {
    let (label, name) = (input.label(), |part: &str| format!("bindings.{}.{part}", input.name()));
    let is_optional =
        binding.and_then(|binding| binding.optional).filter(|optional| *optional).map(|_| "on");
    let field = Field::number(name("maxAgeSeconds"), &label)
        .hint("Fresh for, in seconds")
        .holding(text(binding.and_then(|binding| binding.max_age_seconds)));
    let field = field.with(Field::check(name("optional"), "Optional").holding(text(is_optional)));
    if input.declaration().quantity.amounts().is_empty() {
        return field;
    }
    let counter = binding.and_then(|binding| binding.counter).unwrap_or_default();
    let parts = [
        ("modulus", "Meter wraps at", counter.modulus),
        ("maxRate", "Most an hour", counter.max_rate),
        ("windowSeconds", "Window, in seconds", counter.window_seconds.map(f64::from)),
    ];
    parts.into_iter().fold(field, |field, (part, hint, value)| {
        field.with(
            Field::number(name(&format!("counter.{part}")), format!("{hint}: {label}"))
                .hint(hint)
                .holding(text(value)),
        )
    })
}

/// Adds a row for each input that the type can measure, and for any that is bound all the same.
pub fn add_rows(
    form: Form,
    unit_type: CalculationType,
    bindings: &Bindings,
    typed: &Typed,
) -> Form {
    let is_bound = |input: &Input| {
        bindings.contains_key(input.name())
            || !typed.get(&format!("bindings.{}.from", input.name())).is_empty()
    };
    let rows = |inputs: &[Input]| {
        inputs
            .iter()
            .filter(|input| input.is_number())
            .map(|input| row(*input, bindings.get(input.name())))
            .collect()
    };
    let sets = sections(unit_type).map(|section| Fieldset {
        legend: section.title.to_owned(),
        is_open: section.is_usual || section.inputs.iter().any(is_bound),
        fields: rows(&section.inputs),
    });
    let bound: Vec<_> = Input::ALL.iter().copied().filter(is_bound).collect();
    let foreign: Vec<_> = bound
        .iter()
        .copied()
        .filter(|input| !InputSet::taken_by(unit_type).contains(*input))
        .collect();
    let fields = bound.iter().map(|input| details(*input, bindings.get(input.name()))).collect();
    form.classed("rows").and(sets).and([
        Fieldset {
            legend: "Not taken by this type of unit".to_owned(),
            is_open: true,
            fields: rows(&foreign),
        },
        Fieldset { legend: "Slow sources and meters".to_owned(), is_open: false, fields },
    ])
}

/// From what the form read. A row without a key is not bound.
pub fn bindings(typed: &Value) -> Reply<Bindings> {
    let mut bindings = Bindings::new();
    for (name, row) in typed["bindings"].as_object().into_iter().flatten() {
        let Some(keys) = row["from"].as_str() else { continue };
        let unit = row["unit"].as_str().ok_or_else(|| {
            Failure::invalid(
                &format!("bindings.{name}.unit"),
                "choose the unit that it is measured in",
            )
        })?;
        let mut binding = row.clone();
        binding["unit"] = json!(unit.trim_start_matches(TOTAL));
        binding["optional"] = json!(row["optional"].as_bool().filter(|optional| *optional));
        binding["counter"] = if unit.starts_with(TOTAL) {
            row.get("counter").cloned().unwrap_or(json!({}))
        } else {
            Value::Null
        };
        if row.get("combine").is_some() {
            binding["from"] = json!(Keys::Several(
                keys.split(';')
                    .map(str::trim)
                    .filter(|key| !key.is_empty())
                    .map(str::to_owned)
                    .collect()
            ));
        } else if keys.contains("; ") {
            return Err(Failure::invalid(
                &format!("bindings.{name}.combine"),
                "choose the mean or the sum of these keys",
            ));
        }
        let binding = serde_json::from_value(binding).map_err(|_| {
            Failure::invalid(&format!("bindings.{name}.maxAgeSeconds"), "give whole seconds")
        })?;
        bindings.insert(name.clone(), binding);
    }
    Ok(bindings)
}

pub fn max_age_field(seconds: i32) -> Field {
    Field::number("maxAgeSeconds", "Fresh for, in seconds").holding(seconds).required().help("How long a value and its run hold. It must reach from one reading to the next, or the time between them counts as a gap.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bindings_come_back_from_their_form_as_they_were() {
        let stored = json!({
            "fuelFlow": {"from": "gas{meter,at=2}", "unit": "Nm³", "counter": {"modulus": 65536.0, "windowSeconds": 60}},
            "exhaustTemp": {"from": ["TT 1", "TT 2"], "unit": "°F", "combine": "mean", "scale": 0.1, "accuracy": "2 K"},
            "moistureIn": {"from": "lab", "unit": "%db", "maxAgeSeconds": 18000, "optional": true},
        });
        let form = add_rows(
            Form::new("save", "", Vec::new()),
            CalculationType::DrumDryer,
            &serde_json::from_value(stored.clone()).unwrap(),
            &Typed::default(),
        );
        let read = form.read(&form.untouched()).and_then(|typed| bindings(&typed));
        assert_eq!(read.ok().map(|bindings| json!(bindings)), Some(stored));
    }
}
