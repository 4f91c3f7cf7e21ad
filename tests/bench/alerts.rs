//! How soon an alert is told, and what rules cost.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use harness::{Unit, Up, dryer_values, text};
use serde_json::json;

use crate::DEVICES;

const READINGS_A_SECOND: u32 = 1000;
const SECONDS: u32 = 20;
/// Each group's limit is crossed once in so many of its readings, and cleared halfway.
const CYCLE: u32 = 80;

/// A threshold, a rule on bad data and one on silence. None of them fires under the ingest load.
pub async fn watch(unit: &Unit) {
    for mut rule in [
        json!({"metric": "inputs.exhaustTemp", "above": 200}),
        json!({"statuses": ["incomplete", "implausible"]}),
        json!({"silentForSeconds": 600}),
    ] {
        (rule["name"], rule["groupId"]) = (json!("Watch"), json!(unit.group));
        unit.api.create("alert-rules", &rule).await;
    }
}

/// From the 202 of each reading that raises an alert until its webhook arrives, in seconds.
pub async fn delays() -> Vec<f64> {
    let up = Up::start(&[]).await;
    let ((receiver, _), mut units) = (up.api.webhook(&["AlertRaised"]).await, Vec::new());
    for _ in 0..DEVICES {
        units.push(up.api.dryer().await);
        watch(&units[units.len() - 1]).await;
    }
    let (mut pace, mut sent) =
        (tokio::time::interval(Duration::from_secs(1) / READINGS_A_SECOND), Vec::new());
    let began = Instant::now();
    for number in 0..READINGS_A_SECOND * SECONDS {
        pace.tick().await;
        let device = number % DEVICES as u32;
        let (unit, phase) =
            (units[device as usize].clone(), (number / DEVICES as u32 + device) % CYCLE);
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
        .has(DEVICES * (READINGS_A_SECOND * SECONDS / DEVICES as u32 / CYCLE) as usize)
        .await;
    let delay = |call: &harness::Received| {
        assert_eq!(text(&call.json()["type"]), "AlertRaised");
        call.at
            .saturating_duration_since(accepted[&call.json()["data"]["value"].to_string()])
            .as_secs_f64()
    };
    raised.iter().map(delay).collect()
}
