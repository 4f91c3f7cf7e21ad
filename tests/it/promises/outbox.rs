//! Promise 5: a change and its event commit together, and reach every replica.

use harness::{ALL_ROLES, Cluster, Signal, dryer_dataset, envelope, until};
use serde_json::json;

use crate::reading;

const DATASET_EVENTS: &str = "heatbalance-dataset-events";

#[tokio::test]
async fn a_change_is_refused_with_its_event_or_survives_with_it() {
    let (mut cluster, mut node) = Cluster::whole().await;
    let unit = node.api.dryer().await;
    let dataset = format!("datasets/{}", unit.dataset);
    let group = format!("groups/{}", unit.group);

    cluster
        .servers
        .sql("ALTER TABLE datasets.outbox ADD CONSTRAINT closed CHECK (false) NOT VALID")
        .await;
    node.api.delete(&dataset).await.expect(500);
    assert_eq!(node.api.all("datasets", 10).await.len(), 1);
    cluster.servers.sql("ALTER TABLE datasets.outbox DROP CONSTRAINT closed").await;

    node.broker.hold_from("DatasetDeletedEvent");
    node.api.delete(&dataset).await.expect(204);
    node.broker.wait_until_holding().await;
    node.process.stop(Signal::KILL).await;
    node.broker.cut();
    let node = cluster.serve(ALL_ROLES).await;
    until("the group is detached", async || {
        node.api.get(&group).await.body["status"] == "detached"
    })
    .await;
}

#[tokio::test]
async fn events_are_published_in_order_and_a_replica_ignores_old_ones() {
    let mut cluster = Cluster::new().await;
    let datasets = cluster.serve(&["gateway", "accounts", "datasets"]).await;
    datasets.broker.cut();
    let dataset = datasets.api.create("datasets", &dryer_dataset()).await;
    for _ in 0..3 {
        datasets.api.put(&format!("datasets/{dataset}"), &dryer_dataset()).await.expect(200);
    }
    datasets.broker.open();
    let mut events = Vec::new();
    for version in 1..=4 {
        events.push(cluster.servers.take(DATASET_EVENTS).await.1);
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&events[version - 1]).unwrap()["sourceVersion"],
            version
        );
    }

    let node = cluster.serve(&["gateway", "ingest", "calculator", "runs"]).await;
    let mut unit = node.api.dryer().await;
    let marker = node.api.dryer().await;
    unit.group = node.api.create("groups", &json!({"name": "Edited", "datasetId": dataset})).await;
    let unit = unit.another_device().await;
    cluster
        .servers
        .publish(
            DATASET_EVENTS,
            envelope("DatasetPublishedEvent", 1, "application/json"),
            &events[1],
        )
        .await;
    // Once a later event has had its effect, the old one has been handled.
    node.api.delete(&format!("datasets/{}", marker.dataset)).await.expect(204);
    until("the marker is detached", async || {
        node.api.get(&format!("groups/{}", marker.group)).await.body["status"] == "detached"
    })
    .await;
    unit.save(&reading(0, 80.0)).await;
    assert_eq!(unit.latest().await["datasetVersion"], 4);
    cluster.assert_nothing_parked().await;
}

#[tokio::test]
async fn another_replica_knows_a_new_device_at_once_and_learns_of_edits_by_itself() {
    let mut cluster = Cluster::new().await;
    let first = cluster.serve(ALL_ROLES).await;
    let second = cluster.serve(&["gateway", "ingest"]).await;
    let mut unit = first.api.dryer().await.via(&second.api);
    for second_of_june in 0..10 {
        unit = unit.via(&first.api).another_device().await.via(&second.api);
        unit.save(&reading(second_of_june, 80.0)).await;
    }

    let group =
        json!({"name": "Unit", "datasetId": unit.dataset, "bindings": {"fuelFlow": {"scale": 2}}});
    first.api.put(&format!("groups/{}", unit.group), &group).await.expect(200);
    let mut seconds = 100..;
    until("the edit applies", async || {
        unit.save(&reading(seconds.next().unwrap(), 40.0)).await;
        unit.latest().await["inputs"]["fuelFlow"] == 80.0
    })
    .await;
    first.api.delete(&format!("devices/{}", unit.device)).await.expect(204);
    until("the token is refused", async || {
        unit.sensor.post("telemetry", &reading(0, 80.0)).await.status == 401
    })
    .await;
}
