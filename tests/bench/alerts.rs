//! Measures how soon an alert is delivered, and how much rules slow down ingest.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use harness::{Unit, Up, dryer_values, text};
use serde_json::json;

use crate::sensors::{DEVICES, LAST_FUEL_FLOW, Sensors};
use crate::table::Table;
use crate::table::Target::{AtLeast, Under};
use crate::wrk::{BULK, SINGLE, Times, Workload};
use crate::{ROUNDS, ingest};

const READINGS_A_SECOND: u32 = 1000;
const SECONDS: u32 = 20;
/// Each group's limit is crossed once in so many of its readings, and cleared halfway.
const CYCLE: u32 = 80;

/// A threshold, a rule on bad data and one on silence. None of them fires under the ingest load.
async fn add_rules(unit: &Unit) {
    for mut rule in [
        json!({"metric": "inputs.exhaustTemp", "above": 200}),
        json!({"statuses": ["incomplete", "implausible"]}),
        json!({"silentForSeconds": 600}),
    ] {
        rule["name"] = json!("Watch");
        rule["groupId"] = json!(unit.group);
        unit.api.create("alert-rules", &rule).await;
    }
}

/// From the 202 of each reading that raises an alert until its webhook arrives, in seconds.
async fn delays() -> Vec<f64> {
    let up = Up::start(&[]).await;
    let (receiver, _) = up.api.webhook(&["AlertRaised"]).await;
    let mut units = Vec::new();
    for _ in 0..DEVICES {
        units.push(up.api.dryer().await);
        add_rules(&units[units.len() - 1]).await;
    }
    let mut pace = tokio::time::interval(Duration::from_secs(1) / READINGS_A_SECOND);
    let mut sent = Vec::new();
    let began = Instant::now();
    for number in 0..READINGS_A_SECOND * SECONDS {
        pace.tick().await;
        let device = number % DEVICES as u32;
        let unit = units[device as usize].clone();
        let phase = (number / DEVICES as u32 + device) % CYCLE;
        let mut values = dryer_values(80.0);
        // The alert's value tells which reading raised it.
        values["exhaustTemp"] =
            json!(if phase >= CYCLE / 2 { 201.0 + f64::from(number) / 1e4 } else { 130.0 });
        sent.push(tokio::spawn(async move {
            unit.send(&json!({"values": values})).await;
            (values["exhaustTemp"].to_string(), Instant::now())
        }));
    }
    let mut accepted = HashMap::new();
    for request in sent {
        accepted.extend([request.await.expect("a 202")]);
    }
    assert!(began.elapsed().as_secs_f64() < 1.05 * f64::from(SECONDS), "the load kept its pace");
    let raised = receiver
        .wait_for(DEVICES * (READINGS_A_SECOND * SECONDS / DEVICES as u32 / CYCLE) as usize)
        .await;
    let delay = |call: &harness::Received| {
        assert_eq!(text(&call.json()["type"]), "AlertRaised");
        call.at
            .saturating_duration_since(accepted[&call.json()["data"]["value"].to_string()])
            .as_secs_f64()
    };
    raised.iter().map(delay).collect()
}

/// Live readings a second, until the rules have judged the last.
async fn rate_with_rules(table: &mut Table, workload: Workload) -> f64 {
    let up = Up::start(&[]).await;
    let mut sensors = Sensors::new(&up.api, DEVICES, 1, Times::live()).await;
    for unit in &sensors.units {
        add_rules(unit).await;
    }
    let last_rule = json!({"name": "Marker", "groupId": sensors.marker.group, "metric": "inputs.fuelFlow", "above": LAST_FUEL_FLOW - 1.0});
    up.api.create("alert-rules", &last_rule).await;
    let (accepted, seconds) = sensors.send(workload).await;
    let saved_at = Instant::now();
    up.api.wait_for("alerts", 1).await;
    let rate = accepted / (seconds + saved_at.elapsed().as_secs_f64());
    sensors.count().await;
    table.record_memory(&up);
    rate
}

pub async fn delay_and_cost(table: &mut Table) {
    let mut seconds = Vec::new();
    for _ in 0..ROUNDS {
        seconds.extend(delays().await);
    }
    let work = "From a 202 to its alert's webhook at 1,000 readings a second";
    table.percentile_99(work, seconds, Under(1.0));
    for workload in [SINGLE, BULK] {
        let mut rates = Vec::new();
        for _ in 0..ROUNDS {
            let with_rules = rate_with_rules(table, workload).await;
            let without = ingest::on_an_empty_folder(table, workload, 1, Times::live()).await;
            rates.push([with_rules, without.rate]);
        }
        let work = format!("{}, live, with rules on every group", workload.name);
        table.ratio(work, "Without", &rates, "/s", AtLeast(0.85));
    }
}
