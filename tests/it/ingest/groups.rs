//! Tests of groups, their bindings and their devices.

use harness::{dryer_dataset, text};
use serde_json::json;

use crate::{assert_near, column, new_unit, reading, time, workspace};

#[tokio::test]
async fn bindings_rename_convert_combine_and_scale() {
    let bindings = json!({
        "exhaustTemp": {"from": "TT-204", "unit": "degF"},
        "exhaustO2": {"from": ["O2_A", "O2_B"], "combine": "mean", "optional": true},
        "wetFeed": {"from": ["belt 1", "belt 2"], "combine": "sum", "unit": "t/h", "scale": 0.5}});
    let unit = new_unit(&dryer_dataset(), json!({"maxAgeSeconds": 60, "bindings": bindings})).await;
    unit.save(&json!([
        {"time": time(0), "TT-204": 266, "O2_A": 14, "O2_B": 15, "belt 1": 1, "belt 2": 3},
        {"time": time(61), "TT-204": 266, "O2_A": 14, "O2_B": "Bad", "belt 1": 1, "belt 2": 3},
        {"time": time(122), "TT-204": 266, "belt 1": 1, "belt 2": 3},
        {"time": time(183), "TT-204": 266, "belt 1": 1},
    ]))
    .await;
    let runs = unit.runs().await;
    assert_near(&runs[0]["inputs"]["exhaustTemp"], 130.0, 1e-9);
    // The dataset has constants for both, which a bound input never falls back to.
    assert_eq!(column(&runs, "/inputs/exhaustO2"), json!([14.5, 14.0, null, null]));
    assert_eq!(column(&runs, "/inputs/wetFeed"), json!([2000.0, 2000.0, 2000.0, null]));
    assert_eq!(column(&runs, "/status"), json!(["ok", "ok", "ok", "incomplete"]));
    assert_eq!(runs[3]["result"]["missing"], json!(["wetFeed"]));
}

#[tokio::test]
async fn a_constant_gauge_pressure_follows_the_measured_barometer() {
    let boiler = json!({"name": "B", "calculationType": "Boiler", "parameters": {"steamPressure": "10 barg"}});
    let unit = new_unit(&boiler, json!({"bindings": {"airPressure": {}}})).await;
    unit.save(&json!({"airPressure": 80})).await;
    assert_eq!(
        unit.latest().await["inputs"],
        json!({"airPressure": 80.0, "steamPressure": 1080.0})
    );
}

#[tokio::test]
async fn a_bad_group_is_refused_with_its_field() {
    let api = workspace().await;
    let dataset = api.create("datasets", &dryer_dataset()).await;
    let faults = [
        (
            "bindings",
            json!({"wetFed": {}}),
            "bindings.wetFed: unknown input; did you mean wetFeed?",
        ),
        (
            "bindings",
            json!({"steamFlow": {}}),
            "bindings.steamFlow: the type DrumDryer does not take",
        ),
        (
            "bindings",
            json!({"wallLoss": {}}),
            "bindings.wallLoss: wallLoss and wallArea contradict",
        ),
        ("bindings", json!({"fuelFlow": {"unit": "m3/h"}}), "bindings.fuelFlow.unit"),
        ("bindings", json!({"wetFeed": {"from": ["a", "b"]}}), "bindings.wetFeed.combine"),
        ("bindings", json!({"wetFeed": {"form": "a"}}), "bindings.wetFeed.form: unknown field"),
        ("bindings", json!({"fuel": {}}), "bindings.fuel: not a number"),
        ("timeZone", json!("Mars/Olympus"), "timeZone"),
        ("maxAgeSeconds", json!(0), "maxAgeSeconds"),
        ("datasetId", json!(null), "datasetId: is required"),
    ];
    for (field, value, detail) in faults {
        let mut group = json!({"name": "G", "datasetId": dataset});
        group[field] = value;
        api.post("groups", &group).await.expect_problem(422, detail);
    }
    assert_eq!(api.all("groups", 10).await.len(), 0);
}

#[tokio::test]
async fn a_detached_group_keeps_its_runs_and_its_new_readings() {
    let api = workspace().await;
    let unit = api.dryer().await;
    let path = format!("groups/{}", unit.group);
    unit.save(&reading(0, 80.0)).await;
    let before = unit.runs().await;

    api.remove(&format!("datasets/{}", unit.dataset)).await;
    api.wait_for_field(&path, "status", "detached").await;
    let log_id = unit.send(&reading(1000, 81.0)).await;
    unit.receipt(&log_id, "held").await;
    assert_eq!(unit.runs().await, before);

    let mut group = api.read(&path).await;
    group["datasetId"] = json!(api.create("datasets", &dryer_dataset()).await);
    assert_eq!(api.update(&path, &group).await["status"], "active");
    unit.save(&json!({"time": time(1010), "wetFeed": 1900})).await;
    assert_eq!(unit.latest().await["inputs"]["fuelFlow"], 81.0);
}

#[tokio::test]
async fn a_replaced_or_deleted_token_stops_working_and_the_runs_stay() {
    let api = workspace().await;
    let unit = api.dryer().await;
    unit.save(&reading(0, 80.0)).await;
    let renewed =
        api.post(&format!("devices/{}/token", unit.device), &json!(null)).await.expect(201);
    let renewed = api.with_token(text(&renewed["token"]));
    unit.sensor.send_until_status(&reading(0, 80.0), 401).await;
    renewed.submit("telemetry", &reading(0, 80.0)).await;

    api.remove(&format!("groups/{}", unit.group)).await;
    renewed.send_until_status(&reading(0, 80.0), 401).await;
    api.get(&format!("devices/{}", unit.device)).await.expect(404);
    assert_eq!(unit.runs().await.len(), 1);
}

#[tokio::test]
async fn a_group_that_cannot_be_loaded_stops_only_its_own_devices() {
    let (mut cluster, mut node) = harness::Cluster::whole().await;
    let sound = node.api.dryer().await;
    let without_zone = node.api.dryer().await;
    let damaged = node.api.dryer().await;
    node.process.stop(harness::Signal::KILL).await;
    let damage = format!(
        "UPDATE ingest.groups SET time_zone = 'Mars/Olympus' WHERE id = '{}';
         UPDATE ingest.configurations SET bindings = '7' WHERE group_id = '{}'",
        without_zone.group, damaged.group
    );
    cluster.servers.sql(&damage).await;

    let _node = cluster.serve_again(harness::ALL_ROLES).await;
    let reading = crate::reading(0, 80.0);
    sound.save(&reading).await;
    for unit in [without_zone, damaged] {
        unit.sensor.post("telemetry", &reading).await.expect_problem(503, "cannot be read");
    }
}
