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

    let block = "ALTER TABLE datasets.outbox ADD CONSTRAINT closed CHECK (false) NOT VALID";
    cluster.servers.sql(block).await;
    node.api.delete(&dataset).await.expect(500);
    assert_eq!(node.api.all("datasets", 10).await.len(), 1);
    cluster.servers.sql("ALTER TABLE datasets.outbox DROP CONSTRAINT closed").await;

    node.broker.hold_from("DatasetDeletedEvent");
    node.api.remove(&dataset).await;
    node.broker.wait_until_holding().await;
    node.process.stop(Signal::KILL).await;
    node.broker.cut();
    let node = cluster.serve(ALL_ROLES).await;
    node.api.wait_for_field(&group, "status", "detached").await;
}

#[tokio::test]
async fn events_are_published_in_order_and_a_replica_ignores_old_ones() {
    let mut cluster = Cluster::new().await;
    let datasets = cluster.serve(&["gateway", "accounts", "datasets"]).await;
    datasets.broker.cut();
    let dataset = datasets.api.create("datasets", &dryer_dataset()).await;
    for _ in 0..3 {
        datasets.api.update(&format!("datasets/{dataset}"), &dryer_dataset()).await;
    }
    datasets.broker.open();
    let mut events = Vec::new();
    for version in 1..=4 {
        events.push(cluster.servers.take(DATASET_EVENTS).await.1);
        let event: serde_json::Value = serde_json::from_slice(&events[version - 1]).unwrap();
        assert_eq!(event["sourceVersion"], version);
    }

    let node = cluster.serve(&["gateway", "ingest", "calculator", "runs"]).await;
    let mut unit = node.api.dryer().await;
    let marker = node.api.dryer().await;
    unit.group = node.api.create("groups", &json!({"name": "Edited", "datasetId": dataset})).await;
    let unit = unit.another_device().await;
    let properties = envelope("DatasetPublishedEvent", 1, "application/json");
    cluster.servers.publish(DATASET_EVENTS, properties, &events[1]).await;
    // Once a later event has had its effect, the old one has been handled.
    node.api.remove(&format!("datasets/{}", marker.dataset)).await;
    node.api.wait_for_field(&format!("groups/{}", marker.group), "status", "detached").await;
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
    first.api.update(&format!("groups/{}", unit.group), &group).await;
    let mut seconds = 100..;
    until("the edit applies", async || {
        unit.save(&reading(seconds.next().unwrap(), 40.0)).await;
        unit.latest().await["inputs"]["fuelFlow"] == 80.0
    })
    .await;
    first.api.remove(&format!("devices/{}", unit.device)).await;
    unit.sensor.send_until_status(&reading(0, 80.0), 401).await;
}

#[tokio::test]
async fn the_copies_of_datasets_and_users_catch_up_although_no_event_arrives() {
    let (_cluster, node) = Cluster::whole().await;
    let plant = node.api.new_workspace().await;
    let unit = plant.dryer().await;
    let thread = format!("datasets/{}/comments", plant.create("datasets", &dryer_dataset()).await);
    node.broker.cut();
    let person = node.api.person(&plant, "engineer", "Engineer").await;
    person.api.create(&thread, &json!({"text": "Checked"})).await;
    plant.remove(&format!("datasets/{}", unit.dataset)).await;

    plant.wait_for_field(&format!("groups/{}", unit.group), "status", "detached").await;
    let is_signed = async || plant.all(&thread, 10).await[0]["authorName"] == "Engineer";
    until("the comment has its author's name", is_signed).await;
}
