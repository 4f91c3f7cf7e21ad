//! Tests of the typed parameters that are refused.

use serde_json::{Value, json};
use thermo::ParameterMap;

use crate::{Case, boiler, dryer, electric_kiln};

#[track_caller]
pub fn assert_refused(case: Case, change: Value, field: &str, cause: &str) {
    let refusal = case.with(change).parse().expect_err("a refusal");
    assert_eq!(refusal.field, field);
    assert!(refusal.cause.contains(cause), "{refusal}");
}

#[test]
fn an_unknown_name_gets_the_nearest_known_one() {
    assert_refused(dryer(), json!({"exhaustTmep": 1}), "exhaustTmep", "did you mean exhaustTemp?");
    assert_refused(dryer(), json!({"wet_feed": 1}), "wet_feed", "did you mean wetFeed?");
    assert_refused(
        dryer(),
        json!({"fuel": {"gas": {"ch4": 100}}}),
        "fuel.gas.ch4",
        "did you mean CH4?",
    );
    assert_refused(dryer(), json!({"fuel": "peat"}), "fuel", "natural-gas");
}

#[test]
fn inputs_that_do_not_belong_together_are_refused() {
    assert_refused(dryer(), json!({"steamFlow": 1}), "steamFlow", "DrumDryer does not take");
    assert_refused(electric_kiln(), json!({"airTemp": 80}), "airTemp", "does not take");
    assert_refused(electric_kiln(), json!({"batchMass": 80}), "wetFeed", "wetFeed and batchMass");
    assert_refused(dryer(), json!({"airTemp": 80, "heatInput": 5}), "airTemp", "twice");
    let oil = json!({"ultimate": {"C": 87, "H": 13}, "hhv": 45_000});
    assert_refused(dryer(), json!({"fuel": oil, "fuelFlow": "9 Nm3/h"}), "fuelFlow", "needs a gas");
}

#[test]
fn a_unit_read_in_two_ways_is_refused_with_the_choices() {
    for (input, typed, cause) in [
        ("steamPressure", "10 bar", "bara (absolute) or barg"),
        ("steamPressure", "150 psi", "psia (absolute) or psig"),
        ("steamFlow", "9 ton/h", "t/h (1,000 kg) or ston/h"),
        ("fuelFlow", "700 m³/h", "Nm3/h"),
        ("wallLoss", "5 mW", "W or MW"),
        ("steamFlow", "1,250 kg/h", "decimal point"),
        ("steamFlow", "20 degC", "kg/h"),
    ] {
        assert_refused(boiler(), json!({input: typed}), input, cause);
    }
}

#[test]
fn a_constant_outside_its_range_is_refused() {
    assert_refused(dryer(), json!({"moistureIn": 120}), "moistureIn", "0 to 99.9 %");
    assert_refused(dryer(), json!({"exhaustO2": 21.5}), "exhaustO2", "outside");
    assert_refused(boiler(), json!({"steamPressure": "-2 barg"}), "steamPressure", "outside");
    assert_refused(boiler(), json!({"fuelFlow": "1e999 kg/h"}), "fuelFlow", "outside");
}

#[test]
fn a_composition_near_100_is_normalised_and_any_other_refused() {
    let burning = |methane: f64| dryer().with(json!({"fuel": {"gas": {"CH4": methane}}}));
    assert_eq!(burning(98.0).report(), burning(102.0).report());
    assert_refused(burning(97.9), json!({}), "fuel.gas", "97.90 %");
    assert_refused(dryer(), json!({"fuel": {"gas": {"N2": 100}}}), "fuel", "not a fuel");
    assert_refused(dryer(), json!({"fuel": {"ultimate": {"C": 100}}}), "fuel.hhv", "give a number");
}

#[test]
fn an_input_typed_twice_is_refused() {
    let error = serde_json::from_str::<ParameterMap>(r#"{"wetFeed": 1, "wetFeed": 2}"#)
        .expect_err("an error");
    assert!(error.to_string().contains("wetFeed is given twice"));
}
