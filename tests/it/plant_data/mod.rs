//! Data as plants send it, from a simulated steam boiler: slow, cycling, faulty and corrected.

pub mod coal_boiler;
mod corrections;
mod order;
mod totals;

use harness::{Unit, eventually, text};
use serde_json::{Value, json};

use crate::{new_unit, number, time};

/// The simulation burns this fuel, so a kilogram is 15 kWh.
const KWH_IN_KG: f64 = 15.0;

fn dataset() -> Value {
    json!({"name": "Boiler", "calculationType": "Boiler", "parameters": {"fuel": "natural-gas", "fuelHhv": 54_000,
        "ambientTemp": 20, "steamPressure": 1100, "feedwaterTemp": 103, "wallLoss": 35}})
}

fn bindings() -> Value {
    json!({"fuelFlow": {"from": "Gas"}, "steamFlow": {"from": "Steam"}, "exhaustTemp": {"from": "Stack"}, "exhaustO2": {"from": "O2"}})
}

async fn boiler_with(change: impl FnOnce(&mut Value)) -> Unit {
    let mut group = json!({"timeZone": "UTC", "bindings": bindings()});
    change(&mut group);
    new_unit(&dataset(), group).await
}

async fn boiler() -> Unit {
    boiler_with(|_| {}).await
}

/// The gas flow in kg/h. It wanders, and no two values in a row are the same.
fn gas(second: i64) -> f64 {
    (3000.0 + 900.0 * (second as f64 / 20_000.0).sin() + 8.0 * (second as f64).sin()).round() / 10.0
}

fn row(second: i64) -> Value {
    let noise = (second as f64 * 1.3).sin();
    let stack = (2000.0 + 10.0 * noise).round() / 10.0;
    json!({"time": time(second), "Gas": gas(second), "Steam": (18.5 * gas(second)).round(), "Stack": stack, "O2": 3.5})
}

fn every(step: i64, range: std::ops::Range<i64>) -> impl Iterator<Item = i64> + Clone {
    range.step_by(step as usize)
}

/// The kWh that rows `step` seconds apart buy in this range.
fn bought(step: i64, range: std::ops::Range<i64>) -> f64 {
    every(step, range).map(|second| gas(second) * KWH_IN_KG * step as f64 / 3600.0).sum()
}

/// The summary, once it has this much bought energy. It must add up, whole and in each bucket.
async fn summary_of(unit: &Unit, query: &str, kwh: f64) -> Value {
    let summary = eventually(&format!("{kwh} kWh are bought"), async || {
        Some(unit.summary(query).await)
            .filter(|summary| (number(&summary["inputKwh"]) - kwh).abs() <= 1e-6 * kwh.max(1.0))
    })
    .await;
    for figures in summary["buckets"].as_array().expect("buckets").iter().chain([&summary]) {
        let losses: f64 =
            figures["lossesKwh"].as_object().expect("losses").values().map(number).sum();
        let others = ["usefulKwh", "unaccountedKwh", "loadUnknownKwh"];
        let rest: f64 = others.iter().map(|name| number(&figures[name])).sum();
        crate::assert_near(&figures["inputKwh"], losses + rest, 1e-6 * kwh.max(1.0));
    }
    summary
}

/// Sends a file, and waits until its runs are saved.
async fn import(unit: &Unit, query: &str, file: &str) {
    let accepted =
        unit.sensor.post_bytes(&format!("telemetry?{query}"), file.to_owned()).await.expect(202);
    unit.receipt(text(&accepted["logId"]), "saved").await;
}
