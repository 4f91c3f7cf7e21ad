//! Promise 6: arrival order does not matter.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use harness::{ALL_ROLES, Cluster, dryer_dataset, until};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::{column, new_unit, reading, time, wait_for_runs, workspace};

/// Each key, its maximum age and its mean interval in seconds. Each has a device of its own.
const SOURCES: [(&str, i64, i64); 3] =
    [("fuelFlow", 20, 3), ("exhaustTemp", 20, 9), ("moistureIn", 400, 300)];
const SECONDS: i64 = 1500;

#[derive(Clone, Debug)]
struct Sent {
    source: usize,
    second: i64,
    value: f64,
}

/// Readings in any order, some of them twice.
fn any_history() -> impl Strategy<Value = Vec<Sent>> {
    let of_source = |source: usize| {
        let values =
            prop::collection::vec((0..SECONDS, 40..60_i32), (SECONDS / SOURCES[source].2) as usize);
        values.prop_map(move |values| {
            let sent = |(second, value): (i64, i32)| Sent { source, second, value: value.into() };
            Vec::from_iter(BTreeMap::from_iter(values).into_iter().map(sent))
        })
    };
    let with_repeats = |all: Vec<Sent>| [all.iter().step_by(9).cloned().collect(), all].concat();
    [0, 1, 2].map(of_source).prop_map(move |sources| with_repeats(sources.concat())).prop_shuffle()
}

/// The rule itself: at each time, the latest value of each key that is not too old.
fn expected_inputs(history: &[Sent]) -> Vec<Value> {
    let by_source: BTreeMap<_, _> =
        history.iter().map(|sent| ((sent.source, sent.second), sent.value)).collect();
    let times: BTreeMap<_, _> =
        history.iter().map(|sent| (sent.second, time(sent.second))).collect();
    let at = |(second, timestamp): (i64, String)| {
        let latest = |source: usize| {
            let fresh = (source, second - SOURCES[source].1)..=(source, second);
            by_source.range(fresh).last().map(|(_, value)| *value)
        };
        json!([timestamp, latest(0), latest(1), latest(2)])
    };
    times.into_iter().map(at).collect()
}

#[tokio::test]
async fn any_order_any_repeats_and_two_of_each_worker_end_in_the_same_runs() {
    let mut cluster = Cluster::new().await;
    let node = cluster.serve(ALL_ROLES).await;
    let _second = cluster.serve(&["calculator", "runs"]).await;
    let bindings: BTreeMap<_, _> =
        SOURCES.iter().map(|(key, max_age, _)| (*key, json!({"maxAgeSeconds": max_age}))).collect();
    let mut seeded = TestRunner::deterministic();
    // Requests of one reading, of a few, and of enough to take the bulk lane.
    for request_size in [1, 7, 400] {
        let history = any_history().new_tree(&mut seeded).unwrap().current();
        let unit = node.api.unit(&dryer_dataset(), json!({"bindings": bindings})).await;
        let devices = [unit.clone(), unit.another_device().await, unit.another_device().await];
        let senders = devices.iter().enumerate().map(async |(source, device)| {
            let own: Vec<_> = history.iter().filter(|sent| sent.source == source).collect();
            let mut log_id = String::new();
            for request in own.chunks(request_size) {
                log_id = device.send(&request.iter().map(|sent| json!({"time": time(sent.second), SOURCES[source].0: sent.value})).collect()).await;
            }
            device.receipt(&log_id, "saved").await;
        });
        join_all(senders).await;

        let expected = expected_inputs(&history);
        let inputs = |run: &Value| {
            let [fuel, exhaust, moisture] = SOURCES.map(|(key, ..)| &run["inputs"][key]);
            json!([run["timestamp"], fuel, exhaust, moisture])
        };
        until("the runs follow the rule", async || {
            unit.runs().await.iter().map(inputs).eq(expected.iter().cloned())
        })
        .await;
    }
    cluster.assert_nothing_parked().await;
}

#[tokio::test]
async fn a_late_lab_value_revises_hours_of_runs_up_to_the_next_one() {
    let bindings = json!({"fuelFlow": {}, "moistureIn": {"from": "lab", "maxAgeSeconds": 86_400}});
    let unit = new_unit(&dryer_dataset(), json!({"bindings": bindings})).await;
    unit.save(&(0..30_000).map(|second| reading(second, 80.0)).collect()).await;
    unit.save(&json!({"time": time(29_000), "lab": 48})).await;
    unit.save(&json!({"time": time(10), "lab": 52})).await;
    // This one must look far back for the lab value before it.
    unit.save(&json!({"time": time(7000), "fuelFlow": 81})).await;

    let expected: Value = (0..30_000)
        .map(|second| json!((second >= 10).then_some(if second < 29_000 { 52.0 } else { 48.0 })))
        .collect();
    until("the revision reaches the next lab value", async || {
        let last = format!("runs?groupId={}&from={}&limit=1", unit.group, time(28_999));
        unit.api.get(&last).await.body["items"][0]["inputs"]["moistureIn"] == 52.0
    })
    .await;
    assert!(column(&unit.runs().await, "/inputs/moistureIn") == expected);
}

#[tokio::test]
async fn a_revised_run_stays_under_its_own_configuration() {
    let api = workspace().await;
    let unit = api.dryer().await;
    unit.save(&json!([reading(0, 80.0), {"time": time(20), "wetFeed": 1900}])).await;
    let mut edited = dryer_dataset();
    edited["parameters"]["ambientTemp"] = json!(5);
    unit.update_dataset(&edited).await;
    let mut seconds = 1000..;
    until("new readings use the edit", async || {
        unit.save(&reading(seconds.next().unwrap(), 80.0)).await;
        unit.latest().await["datasetVersion"] == 2
    })
    .await;

    unit.save(&json!([reading(0, 80.0), {"time": time(10), "fuelFlow": 90}])).await;
    let runs = &unit.runs().await[..3];
    assert_eq!(column(runs, "/inputs/fuelFlow"), json!([80.0, 90.0, 90.0]));
    assert_eq!(column(runs, "/inputs/ambientTemp"), json!([15.0, 5.0, 15.0]));
}

#[tokio::test]
async fn a_long_revision_and_scattered_late_readings_finish_on_the_bulk_lane() {
    let (_cluster, node) = Cluster::whole().await;
    let bindings = json!({"moistureIn": {"maxAgeSeconds": 86_400}});
    let unit = node.api.unit(&dryer_dataset(), json!({"bindings": bindings})).await;
    let note = "n".repeat(400);
    unit.save(&(0..2000).map(|second| json!({"time": time(second), "note": note})).collect()).await;

    node.broker.hold_from("heatbalance-telemetry-bulk-queue");
    let log_id = unit
        .send(&json!([{"time": time(0), "moistureIn": 51}, {"time": time(1900), "moistureIn": 52}]))
        .await;
    node.broker.wait_until_holding().await;
    node.broker.open();
    unit.receipt(&log_id, "saved").await;
    let expected: Value =
        (0..2000).map(|second| json!(if second < 1900 { 51.0 } else { 52.0 })).collect();
    wait_for_runs(&unit, "/inputs/moistureIn", &expected).await;
}
