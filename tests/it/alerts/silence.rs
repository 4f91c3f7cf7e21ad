//! Tests of rules on silent devices.

use harness::{ALL_ROLES, Cluster, Signal, Unit, dryer_values, text, until};
use serde_json::json;
use tokio::task::JoinHandle;

use super::{dryer_with_rule, rule};
use crate::{column, from_now};

/// Has every device send twice a second, until the task is aborted.
fn keep_sending(units: Vec<Unit>) -> JoinHandle<()> {
    tokio::spawn(async move {
        let mut pace = tokio::time::interval(std::time::Duration::from_millis(500));
        loop {
            pace.tick().await;
            let send = |unit: &Unit| {
                let request = unit.sensor.request(reqwest::Method::POST, "telemetry");
                request.json(&dryer_values(80.0)).send()
            };
            futures_util::future::join_all(units.iter().map(send)).await;
        }
    })
}

#[tokio::test]
async fn a_silent_device_is_named_until_it_sends_or_is_deleted() {
    let (unit, _, receiver) = dryer_with_rule(json!({"silentForSeconds": 2})).await;
    let raised = receiver.events(1).await.remove(0);
    assert_eq!(raised["data"]["deviceId"], unit.device.as_str());
    assert!(text(&raised["text"]).contains("Nothing has come from PLC"), "{raised}");
    let later = unit.another_device().await;
    assert_eq!(receiver.events(2).await[1]["data"]["deviceId"], later.device.as_str());
    unit.api.remove(&format!("devices/{}", later.device)).await;
    assert_eq!(receiver.events(3).await[2]["data"]["summary"], "The device was deleted");
    let sending = keep_sending(vec![unit]);
    assert_eq!(receiver.events(4).await[3]["data"]["summary"], "PLC is sending again");
    sending.abort();
}

#[tokio::test]
async fn a_device_that_sends_no_bound_key_is_silent() {
    let (unit, _, receiver) = dryer_with_rule(json!({"silentForSeconds": 2})).await;
    until("the device counts as silent", async || {
        unit.send(&json!({"heartbeat": 1})).await;
        !unit.api.all(&format!("alerts?groupId={}", unit.group), 1).await.is_empty()
    })
    .await;
    let sending = keep_sending(vec![unit]);
    assert_eq!(receiver.events(2).await[1]["data"]["summary"], "PLC is sending again");
    sending.abort();
}

#[tokio::test]
async fn after_an_outage_and_a_backlog_only_the_device_that_stopped_sending_is_silent() {
    const LIMIT: i64 = 8;
    let (mut cluster, mut node) = Cluster::whole().await;
    let mut units = vec![node.api.dryer().await];
    for _ in 1..100 {
        units.push(units[0].another_device().await);
    }
    let (receiver, _) = node.api.webhook(&["AlertRaised"]).await;
    let sending = keep_sending(units.clone());
    rule(&units[0], json!({"silentForSeconds": LIMIT})).await;
    units[0].save(&dryer_values(80.0)).await;
    node.process.stop(Signal::KILL).await;
    sending.abort();
    let back_at = from_now(LIMIT + 2);
    until("it has been down for longer than the limit", async || from_now(0) > back_at).await;

    // Nothing is computed or judged yet, for longer than the limit again.
    let gone = units.remove(57);
    let front = ["gateway", "accounts", "datasets", "ingest", "dispatcher"];
    let _front = cluster.serve_again(&front).await;
    let sending = keep_sending(units);
    let drain_at = from_now(LIMIT + 2);
    until("a backlog has built up", async || from_now(0) > drain_at).await;
    let rest = cluster.serve(ALL_ROLES).await;

    receiver.wait_for(1).await;
    let caught_up =
        format!("SELECT count(*) FROM alerts.progress WHERE listened_until > '{}'", from_now(0));
    cluster.servers.wait_for_count("the backlog has drained", &caught_up, 1).await;
    assert_eq!(column(&rest.api.all("alerts", 200).await, "/deviceId"), json!([gone.device]));
    sending.abort();
}
