//! One balance, against parsing its reading.

use std::hint::black_box;

use criterion::Criterion;
use harness::dryer_dataset;
use serde_json::Value;
use thermo::{CalculationType, Parameters, Status};

use crate::table::Table;
use crate::table::Target::AtMost;

const READING: &str = r#"{"timestamp":1735689600000,"values":{"fuelFlow":80.25,"wetFeed":2010.52,"moistureIn":50.13,"moistureOut":10.21,"materialTempOut":70.34,"exhaustTemp":130.45,"exhaustO2":15.05,"ambientTemp":15.31}}"#;

pub fn against_parsing(table: &mut Table) {
    let parse = || serde_json::from_str::<Value>(black_box(READING)).expect("JSON");
    let mut inputs = dryer_dataset()["parameters"].take();
    for (key, value) in parse()["values"].as_object().expect("values") {
        inputs[key] = value.clone();
    }
    let inputs = serde_json::from_value(inputs).expect("a map");
    let parameters = Parameters::parse(CalculationType::DrumDryer, &inputs).expect("sound inputs");
    assert_eq!(parameters.balance().status, Status::Ok);

    let folder = tempfile::tempdir().expect("a temporary folder");
    Criterion::default()
        .output_directory(folder.path())
        .bench_function("balance", |timer| timer.iter(|| black_box(&parameters).balance()))
        .bench_function("parse", |timer| timer.iter(parse));
    let nanoseconds = ["balance", "parse"].map(|name| {
        let file = std::fs::read(folder.path().join(name).join("new/estimates.json"));
        let estimates: Value = serde_json::from_slice(&file.expect("estimates")).expect("JSON");
        estimates["median"]["point_estimate"].as_f64().expect("a time")
    });
    table.ratio("One balance", "Parsing its reading", &[nanoseconds], " ns", AtMost(0.25));
}
