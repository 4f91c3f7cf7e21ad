//! Tests of whether a group's bindings fit its dataset.

use domain::{Bindings, BoundInput, DEFAULT_MAX_AGE_SECONDS};
use serde_json::{Value, json};
use thermo::{CalculationType, Parameters};

/// Why these bindings, in this order, do not fit a boiler with this fuel.
fn misfit(fuel: &Value, units: &[(&str, &str)]) -> Option<String> {
    let constants = serde_json::from_value(json!({"fuel": fuel})).expect("a map");
    let constants = Parameters::parse(CalculationType::Boiler, &constants).expect("a fuel");
    let binding = |unit| serde_json::from_value(json!({"unit": unit})).expect("a binding");
    let bindings: Bindings =
        units.iter().map(|(input, unit)| ((*input).to_owned(), binding(*unit))).collect();
    let bound = BoundInput::all(&bindings, DEFAULT_MAX_AGE_SECONDS).expect("known units");
    BoundInput::check_fit(&bound, constants).err().map(|refusal| refusal.to_string())
}

#[test]
fn a_volume_needs_what_converts_it_which_may_be_a_later_binding() {
    let oil = json!({"ultimate": {"C": 87, "H": 13}, "hhv": 45_000});
    let gas = json!("natural-gas");
    let litres = [("fuelFlow", "L/h"), ("fuelDensity", "kg/L")];
    let line = [("fuelFlow", "Am3/h"), ("fuelLinePressure", "mbarg"), ("fuelLineTemp", "degC")];
    assert_eq!((misfit(&oil, &litres), misfit(&gas, &line)), (None, None));
    for (found, start, cause) in [
        (misfit(&oil, &litres[..1]), "fuelFlow:", "fuelDensity"),
        (misfit(&gas, &line[..2]), "fuelFlow:", "needs fuelLineTemp"),
        (misfit(&oil, &line), "fuelFlow:", "needs a gas"),
        (misfit(&oil, &[("fuelLhv", "MJ/Nm3")]), "fuelLhv:", "needs a gas"),
    ] {
        let found = found.expect("a refusal");
        assert!(found.starts_with(start) && found.contains(cause), "{found}");
    }
}
