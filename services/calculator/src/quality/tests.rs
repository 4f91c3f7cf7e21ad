//! Simulated plants, with the faults that sensors have and with sound data that looks like them.

use contracts::{KeyName, Timestamp, Value};
use domain::RunBody;
use serde_json::json;
use thermo::{Doubt, Input, Status, Warning};

use crate::OfflineJoin;
use crate::inputs::boiler;

const GAS: usize = 0;
const STEAM: usize = 1;
const STACK: usize = 2;
const OXYGEN: usize = 3;
const KEYS: [&str; 6] = ["fuelFlow", "steamFlow", "exhaustTemp", "exhaustO2", "B", "C"];
type Row = [f64; 6];

/// A steam boiler whose load wanders, every five minutes. Its efficiency is about 0.8.
fn sound(step: usize) -> Row {
    let noise = |seed: f64| ((step as f64 + 1.0) * seed).sin();
    let load = 1.0 + 0.3 * (step as f64 / 20.0).sin();
    let stack = 190.0 + 20.0 * load + noise(3.7);
    let [gas, steam] = [300.0 * load + noise(12.9), 5500.0 * load + 20.0 * noise(7.3)];
    [gas, steam, stack, 3.5 + 0.2 * noise(5.1), stack + 2.0, stack + 4.0]
}

fn all_measured() -> serde_json::Value {
    json!({"fuelFlow": {}, "steamFlow": {}, "exhaustTemp": {}, "exhaustO2": {}})
}

fn without_fuel_meter() -> serde_json::Value {
    json!({"steamFlow": {}, "exhaustTemp": {}, "exhaustO2": {}})
}

/// The runs of 12 hours, in which `fault` changes the rows. NaN is a value that is marked as bad.
fn runs(bindings: serde_json::Value, fault: impl Fn(usize, &mut Row)) -> Vec<RunBody> {
    let mut join = OfflineJoin::new(&boiler(bindings), &KEYS.map(KeyName::from)).unwrap();
    let run = |step: usize| {
        let mut row = sound(step);
        fault(step, &mut row);
        let value = |number: f64| {
            if number.is_nan() { Value::Text("Bad".into()) } else { Value::Number(number) }
        };
        let at = Timestamp::YEAR_2000.plus_seconds(300 * step as i64);
        join.run(at, [(0..).zip(row.map(value)).collect()]).unwrap()
    };
    (0..144).map(run).collect()
}

/// The steps that have this doubt. No step may have another.
#[track_caller]
fn doubted(runs: &[RunBody], input: Input, doubt: Doubt) -> Vec<usize> {
    let has_it = |(step, run): &(usize, &RunBody)| {
        let doubts: Vec<_> = run.balance.doubts().collect();
        assert!(doubts.iter().all(|(_, other)| *other == doubt), "{step}: {doubts:?}");
        assert_eq!(
            run.balance.status == Status::Implausible,
            !doubts.is_empty() && !doubt.is_absence(),
            "{step}"
        );
        doubts.contains(&(input, doubt))
    };
    runs.iter().enumerate().filter(has_it).map(|(step, _)| step).collect()
}

#[track_caller]
fn assert_all_ok(runs: &[RunBody]) {
    for (step, run) in runs.iter().enumerate() {
        assert_eq!(run.balance.status, Status::Ok, "{step}: {:?}", run.balance.warnings);
    }
}

fn efficiency(runs: &[RunBody]) -> f64 {
    let loads = runs.iter().filter_map(|run| run.balance.load());
    let (useful, bought) =
        loads.fold((0.0, 0.0), |sum, load| (sum.0 + load.useful, sum.1 + load.bought));
    useful / bought
}

fn at_steps(steps: std::ops::Range<usize>, key: usize, value: f64) -> impl Fn(usize, &mut Row) {
    move |step, row| {
        if steps.contains(&step) {
            row[key] = value;
        }
    }
}

#[test]
fn a_fault_code_is_doubted_for_as_long_as_it_lasts() {
    for code in [65_535.0, 32_767.0, 6553.5, 9999.0, 99_999.0] {
        let runs = runs(all_measured(), at_steps(40..100, GAS, code));
        assert_eq!(
            doubted(&runs, Input::FuelFlow, Doubt::FaultCode),
            Vec::from_iter(40..100),
            "{code}"
        );
        assert!(!runs[40].balance.knows_bought() && runs[40].balance.bought() == 0.0);
        assert_eq!(
            runs[40].numbers().find(|(input, _)| *input == Input::FuelFlow).unwrap().1,
            code
        );
    }
}

#[test]
fn a_spike_of_any_number_is_doubted_on_either_side_of_the_balance() {
    let of_gas = runs(all_measured(), at_steps(60..61, GAS, 4321.0));
    assert_eq!(doubted(&of_gas, Input::FuelFlow, Doubt::Spike), [60]);
    for bindings in [all_measured(), without_fuel_meter()] {
        let of_steam = runs(bindings, at_steps(60..61, STEAM, 81_234.0));
        assert_eq!(doubted(&of_steam, Input::SteamFlow, Doubt::Spike), [60]);
    }
    let of_stack = runs(without_fuel_meter(), at_steps(60..61, STACK, 712.0));
    assert_eq!(doubted(&of_stack, Input::ExhaustTemp, Doubt::Spike), [60]);
}

#[test]
fn a_real_step_a_setpoint_and_a_true_9999_are_believed() {
    assert_all_ok(&runs(all_measured(), |step, row| {
        if step != 30 && !(60..90).contains(&step) {
            row[GAS] /= 8.0;
            row[STEAM] /= 8.0;
        }
    }));
    assert_all_ok(&runs(all_measured(), at_steps(20..144, STACK, 210.0)));
    assert_all_ok(&runs(all_measured(), |step, row| {
        row[GAS] *= 1.6;
        row[STEAM] = if step == 50 { 9999.0 } else { row[STEAM] * 1.6 };
    }));
    assert_all_ok(&runs(all_measured(), |_, row| *row = sound(0)));
}

#[test]
fn a_cold_start_is_no_spike_and_its_fuel_counts() {
    let runs = runs(all_measured(), |step, row| match step {
        ..60 => *row = [0.02 + step as f64 / 1e4, 0.3 + step as f64 / 1e3, 21.0, 20.9, 0.0, 0.0],
        60..66 => row[STEAM] = 0.3,
        _ => {}
    });
    assert!(runs[..60].iter().all(|run| run.balance.status == Status::Idle));
    assert!(
        runs[60..].iter().all(|run| run.balance.knows_bought() && run.balance.bought() > 1000.0)
    );
}

#[test]
fn noise_around_zero_is_idle() {
    let runs = runs(all_measured(), |step, row| {
        if (30..120).contains(&step) {
            let noise = |seed: f64| (step as f64 * seed).sin();
            *row = [0.4 * noise(2.3), 9.0 * noise(1.7), 60.0, 19.0, 0.0, 0.0];
        }
    });
    assert!(
        runs[30..120]
            .iter()
            .all(|run| run.balance.status == Status::Idle && run.balance.load().is_none())
    );
}

#[test]
fn a_frozen_device_is_doubted_after_two_hours() {
    let runs = runs(all_measured(), |step, row| {
        *row = sound(if step < 120 { step.min(40) } else { step })
    });
    assert_eq!(doubted(&runs, Input::FuelFlow, Doubt::Frozen), Vec::from_iter(64..120));
}

#[test]
fn a_stuck_flow_is_doubted_once_the_balance_no_longer_closes() {
    let runs = runs(all_measured(), at_steps(31..144, GAS, sound(31)[GAS]));
    let steps = doubted(&runs, Input::FuelFlow, Doubt::Stuck);
    assert!(Vec::from_iter(60..125).iter().all(|step| steps.contains(step)), "{steps:?}");
}

#[test]
fn a_fuel_meter_that_fails_to_zero_is_not_taken_for_an_idle_unit() {
    let runs = runs(all_measured(), at_steps(40..100, GAS, 0.0));
    assert_eq!(doubted(&runs, Input::FuelFlow, Doubt::ZeroWhileFiring), Vec::from_iter(46..100));
}

#[test]
fn a_cold_stack_is_doubted_unless_it_is_trusted() {
    let cold = |step: usize, row: &mut Row| row[STACK] = 24.0 + step as f64 / 100.0;
    assert_eq!(
        doubted(&runs(without_fuel_meter(), cold), Input::ExhaustTemp, Doubt::TooCold).len(),
        144
    );
    let mut trusting = without_fuel_meter();
    trusting["exhaustTemp"] = json!({"trusted": true});
    assert_all_ok(&runs(trusting, cold));

    // With a fuel meter the stack only tells the losses apart.
    let metered = runs(all_measured(), cold);
    assert_eq!(efficiency(&metered), efficiency(&runs(all_measured(), |_, _| {})));
}

#[test]
fn a_mean_goes_on_without_its_dead_probe() {
    let mut bindings = without_fuel_meter();
    bindings["exhaustTemp"] = json!({"from": ["exhaustTemp", "B", "C"], "combine": "mean"});
    let right = efficiency(&runs(bindings.clone(), |_, _| {}));
    for value in [-127.0, 3276.7, 850.0, 0.0, 23.4, f64::NAN] {
        let runs = runs(bindings.clone(), at_steps(20..100, STACK, value));
        assert_all_ok(&runs);
        assert!((efficiency(&runs) - right).abs() < 1e-3, "{value}");
        assert!(matches!(
            runs[90].balance.warnings[..],
            [.., Warning::LeftOutOfMean(Input::ExhaustTemp, 0, _)]
        ));
    }
}

#[test]
fn a_bad_mark_makes_its_input_missing() {
    let runs = runs(all_measured(), at_steps(10..12, OXYGEN, f64::NAN));
    assert_eq!(doubted(&runs, Input::ExhaustO2, Doubt::MarkedBad), [10, 11]);
    assert_eq!(runs[10].balance.status, Status::Incomplete);
}

#[test]
fn a_burner_that_cycles_keeps_its_efficiency_and_a_wrong_unit_does_not_pass_for_it() {
    let right = efficiency(&runs(all_measured(), |_, _| {})[6..]);
    for low in [0.0, 0.4] {
        let runs = runs(all_measured(), |step, row| {
            row[GAS] *= if step % 6 < 3 { 2.0 - low } else { low }
        });
        assert!(runs[6..].iter().all(|run| run.balance.load().is_some()));
        assert!(runs[9].balance.draws_on_stored_heat() && runs[9].balance.efficiency().is_none());
        assert!((efficiency(&runs[6..]) - right).abs() < 0.005, "{low}");
    }
    let in_pounds = runs(all_measured(), |_, row| row[STEAM] *= 2.2046);
    assert!(in_pounds.iter().all(|run| run.balance.status == Status::Implausible));
}

#[test]
fn a_start_from_cold_up_to_a_setpoint_is_believed() {
    for setpoint in [180.0, 850.0] {
        let runs = runs(all_measured(), |step, row| {
            row[STACK] = if step < 20 { 22.0 + step as f64 / 10.0 } else { setpoint };
            row[GAS] *= f64::from(u8::from(step >= 20));
            row[STEAM] *= f64::from(u8::from(step >= 20));
        });
        assert!(runs.iter().all(|run| run.balance.doubts().next().is_none()), "{setpoint}");
    }
}

#[test]
fn a_start_from_standby_counts_where_only_the_fuel_is_measured() {
    let runs =
        runs(json!({"fuelFlow": {}}), |step, row| row[GAS] /= if step < 60 { 100.0 } else { 1.0 });
    assert!(runs.iter().all(|run| run.balance.knows_bought()));
}

#[test]
fn a_load_that_fails_to_zero_is_doubted_and_a_boiler_on_standby_is_not() {
    let failed = runs(all_measured(), at_steps(40..100, STEAM, 0.0));
    assert_eq!(doubted(&failed, Input::SteamFlow, Doubt::ZeroWhileFiring), Vec::from_iter(49..100));
    let standby = runs(all_measured(), |step, row| {
        row[STEAM] = 0.0;
        row[GAS] *= f64::from(u8::from(step % 8 < 2));
    });
    assert!(standby.iter().all(|run| run.balance.doubts().next().is_none()));
}
