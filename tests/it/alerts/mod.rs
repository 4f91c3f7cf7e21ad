//! Tests of alert rules, with helpers that create rules and readings.

mod comments;
mod follow_up;
mod outages;
mod rules;
mod sensors;
mod silence;

use harness::{Receiver, Unit};
use serde_json::{Value, json};

use crate::{from_now, workspace};

pub async fn rule(unit: &Unit, mut condition: Value) -> String {
    condition["groupId"] = json!(unit.group);
    condition.as_object_mut().expect("terms").entry("name").or_insert(json!("Hot exhaust"));
    unit.api.create("alert-rules", &condition).await
}

pub fn too_hot() -> Value {
    json!({"metric": "inputs.exhaustTemp", "above": 200, "clearAt": 190})
}

/// A dryer's reading with this exhaust temperature, that many seconds from now.
pub fn exhaust(second: i64, degrees: f64) -> Value {
    json!({"timestamp": from_now(second), "values": {"fuelFlow": 110, "wetFeed": 2000, "exhaustTemp": degrees}})
}

/// A dryer with a rule, and a webhook that hears of its alerts.
async fn dryer_with_rule(condition: Value) -> (Unit, String, Receiver) {
    let unit = workspace().await.dryer().await;
    let (receiver, _) = unit.api.webhook(&["AlertRaised", "AlertResolved"]).await;
    let rule = rule(&unit, condition).await;
    (unit, rule, receiver)
}

/// The unit's alerts, oldest first, once the rules have judged all that is saved. That is so when
/// a marker unit's later alert has passed through the same queue.
async fn alerts_of(unit: &Unit) -> Vec<Value> {
    let marker = unit.api.dryer().await;
    rule(&marker, too_hot()).await;
    marker.send(&exhaust(0, 250.0)).await;
    unit.api.wait_for(&format!("alerts?groupId={}", marker.group), 1).await;
    unit.api.all(&format!("alerts?groupId={}", unit.group), 2).await.into_iter().rev().collect()
}
