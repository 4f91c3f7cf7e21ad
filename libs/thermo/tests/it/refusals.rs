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
    assert_refused(
        boiler(),
        json!({"steamPressure": "10 bar"}),
        "steamPressure",
        "bara (absolute) or barg",
    );
    assert_refused(
        boiler(),
        json!({"steamPressure": "150 psi"}),
        "steamPressure",
        "psia (absolute) or psig",
    );
    assert_refused(
        boiler(),
        json!({"steamFlow": "9 ton/h"}),
        "steamFlow",
        "t/h (1,000 kg) or ston/h",
    );
    assert_refused(boiler(), json!({"fuelFlow": "700 m³/h"}), "fuelFlow", "Nm3/h");
    assert_refused(boiler(), json!({"wallLoss": "5 mW"}), "wallLoss", "W or MW");
    assert_refused(boiler(), json!({"steamFlow": "1,250 kg/h"}), "steamFlow", "decimal point");
    assert_refused(boiler(), json!({"steamFlow": "20 degC"}), "steamFlow", "kg/h");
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
