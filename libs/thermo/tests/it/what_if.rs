//! Tests that a scenario is refused if it cannot be compared with its run.

use serde_json::{Value, json};
use thermo::Refusal;
use thermo::insight::Scenario;

use crate::{Case, assert_near, boiler, burner, dryer, electric_kiln, map};

/// The kW that are saved.
fn saved(case: &Case, changes: Value) -> Result<f64, Refusal> {
    let before = Scenario::of(case.parameters());
    let after = before.changed(&case.1, &map(changes))?;
    let kwh = |scenario: &Scenario| scenario.consumption().expect("an ok balance").kwh();
    Ok(kwh(&before) - kwh(&after))
}

#[track_caller]
fn assert_refused(case: &Case, changes: Value, field: &str, cause: &str) {
    let refusal = saved(case, changes).expect_err("a refusal");
    assert_eq!(refusal.field, field, "{refusal}");
    assert!(refusal.cause.contains(cause), "{refusal}");
}

fn preheated() -> Case {
    boiler().with(json!({"airTemp": 100, "exhaustAt": "beforeRecuperator"}))
}

#[test]
fn an_input_that_is_taken_away_saves_nothing() {
    let case = preheated().with(json!({"blowdown": 3, "exhaustCO": 500, "wallArea": 80,
        "wallTemp": 60, "windSpeed": 3, "fuelHhv": 51_000, "electricPower": 20, "biogenicCarbon": 5}));
    for name in case.1.0.keys() {
        assert_refused(&case, json!({name: null}), name, "taking it away");
    }
    let unused_in_its_place = json!({"exhaustO2": null, "airFlow": 9000});
    let solved = boiler().with(json!({"fuelFlow": null, "exhaustO2Wet": 2}));
    assert_refused(&solved, unused_in_its_place, "exhaustO2", "taking it away");
    assert_near(saved(&boiler(), json!({"wallLoss": null})).ok(), 0.0, 1e-5);
}

#[test]
fn a_loss_that_drops_out_is_no_saving() {
    let analyser_off = json!({"ambientTemp": 25, "exhaustO2": 0});
    assert_refused(&boiler(), analyser_off, "exhaustO2", "dryGas unknown");
    assert_refused(&preheated(), json!({"exhaustAt": "afterRecuperator"}), "exhaustAt", "probe");
    let without_exhaust = preheated().with(json!({"exhaustTemp": null}));
    assert_refused(&without_exhaust, json!({"exhaustO2": 9}), "exhaustO2", "lacks exhaustTemp");
}

#[test]
fn a_loss_that_the_run_lacked_is_no_cost() {
    let without = |case: Case, input: &str| case.with(json!({input: null}));
    let unvented = electric_kiln().with(json!({"electricPower": 1200, "airFlow": null}));
    for (case, changes, field) in [
        (
            without(boiler(), "exhaustTemp"),
            json!({"ambientTemp": 5, "exhaustTemp": 150}),
            "exhaustTemp",
        ),
        (without(boiler(), "exhaustO2"), json!({"exhaustO2": 2}), "exhaustO2"),
        (without(unvented.clone(), "exhaustTemp"), json!({"exhaustTemp": 90}), "exhaustTemp"),
        (unvented, json!({"airFlow": 9000}), "airFlow"),
        (boiler(), json!({"exhaustO2": 2, "wallLoss": 40}), "wallLoss"),
        (boiler(), json!({"blowdown": 2}), "blowdown"),
        (boiler(), json!({"exhaustCO": 400}), "exhaustCO"),
        (dryer(), json!({"coolingFlow": 900, "coolingTempRise": 10}), "coolingFlow"),
    ] {
        assert_refused(&case, changes, field, "the run");
    }
}

#[test]
fn another_method_is_not_compared() {
    let solved = boiler().with(json!({"fuelFlow": null}));
    assert_refused(&solved, json!({"fuelFlow": 520}), "fuelFlow", "method");
    let load = json!({"steamFlow": 9000, "steamPressure": 1000, "feedwaterTemp": 105});
    assert_refused(&burner(), load, "steamFlow", "method");
}

#[test]
fn a_lab_value_does_not_outlast_its_fuel_or_hide_a_change() {
    let case = boiler().with(json!({"fuelHhv": 51_000}));
    assert_refused(&case, json!({"fuel": "hydrogen"}), "fuelHhv", "run's fuel");
    assert_refused(&case, json!({"fuelLhv": 46_000}), "fuelLhv", "fuelHhv wins");
    assert!(saved(&case, json!({"fuelLhv": "10 kWh/Nm3", "fuelHhv": null})).is_ok());
}

#[test]
fn a_real_change_still_counts() {
    // Nothing is unaccounted, so a kW that is not lost saves a kW over the combustion efficiency.
    let case =
        boiler().with(json!({"fuelFlow": null, "wallArea": 80, "wallTemp": 60, "blowdown": 3}));
    let report = case.report();
    let worth = |loss: &str| report.losses[loss] / report.combustion_efficiency.unwrap();
    let insulated = json!({"wallArea": null, "wallTemp": null, "wallLoss": 0});
    assert_near(saved(&case, insulated).ok(), worth("wall"), 1e-6);
    assert_near(saved(&case, json!({"blowdown": 0})).ok(), worth("blowdown"), 1e-6);

    let wet = boiler().with(json!({"exhaustO2": null, "exhaustO2Wet": 5}));
    for (case, changes) in [
        (wet, json!({"exhaustO2": 2, "exhaustO2Wet": null})),
        (boiler(), json!({"exhaustTemp": 45})),
        (boiler(), json!({"airTemp": 80, "exhaustAt": "beforeRecuperator"})),
    ] {
        assert!(saved(&case, changes).unwrap() > 50.0);
    }
}

#[test]
fn a_second_source_stays_as_it_is_while_the_fuel_is_solved_for() {
    let case = dryer().with(json!({"fuelFlow": null, "electricPower": 100}));
    let changes = map(json!({"exhaustTemp": 110}));
    let after = Scenario::of(case.parameters()).changed(&case.1, &changes).unwrap();
    assert_eq!((after.solved, after.consumption().unwrap().electric_kwh), (None, 100.0));
}
