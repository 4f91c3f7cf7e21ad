//! Promise 1: 202 means durable.

use harness::{Answer, Cluster, Signal, TableLock, Unit, Up, eventually, signal, until};
use lapin::options::QueueDeleteOptions;
use serde_json::json;

use super::{TELEMETRY, WITHOUT_CALCULATOR};
use crate::{column, reading};

async fn post(unit: &Unit) -> Answer {
    unit.sensor.post("telemetry", &reading(0, 80.0)).await
}

#[track_caller]
fn assert_told_to_retry(answer: Answer) {
    assert!(answer.header("retry-after").parse::<u32>().is_ok(), "{answer:?}");
    answer.expect_problem(503, "broker");
}

async fn first_refusal(unit: &Unit) -> Answer {
    eventually("a reading is refused", async || {
        Some(post(unit).await).filter(|answer| answer.status != 202)
    })
    .await
}

async fn accepts_again(unit: &Unit) {
    until("readings are accepted again", async || post(unit).await.status == 202).await;
}

#[tokio::test]
async fn without_a_confirm_the_answer_is_503() {
    let mut cluster = Cluster::new().await;
    let node = cluster.serve(WITHOUT_CALCULATOR).await;
    let unit = node.api.dryer().await;

    node.broker.hold_from("TelemetryReceivedEvent");
    assert_told_to_retry(post(&unit).await);
    node.broker.cut();
    assert_told_to_retry(post(&unit).await);
    node.api.wait_for_status("/readyz", 503).await;
    node.broker.open();
    accepts_again(&unit).await;

    // The broker confirms a message that no queue took.
    let channel = cluster.servers.channel().await;
    channel.queue_delete(TELEMETRY.into(), QueueDeleteOptions::default()).await.unwrap();
    assert_told_to_retry(post(&unit).await);
    accepts_again(&unit).await;

    let full = r#"{"max-length": 3}"#;
    let policy = ["set_policy", "-p", &cluster.vhost, "full", &format!("^{TELEMETRY}$"), full];
    cluster.servers.rabbitmqctl(&policy).await;
    assert_told_to_retry(first_refusal(&unit).await);
}

#[tokio::test]
async fn an_accepted_reading_outlives_every_process_and_a_full_disk_stops_intake() {
    let mut up = Up::start(&[]).await;
    let unit = up.api.dryer().await;
    let _lock = TableLock::take(&up.servers(), "calculator.groups").await;
    let log_ids = [unit.send(&reading(0, 80.0)).await, unit.send(&reading(1, 81.0)).await];
    up.process.stop(Signal::KILL).await;
    for server in ["rabbitmq", "postgres", "redis"] {
        signal(up.pid_of(server), Signal::KILL);
    }

    up.start_again(&[]).await;
    for log_id in &log_ids {
        unit.receipt(log_id, "saved").await;
    }
    assert_eq!(column(&unit.runs().await, "/inputs/fuelFlow"), json!([80.0, 81.0]));

    let servers = up.servers();
    servers.rabbitmqctl(&["eval", "2147483648 = rabbit_disk_monitor:get_disk_free_limit()."]).await;
    servers.rabbitmqctl(&["set_disk_free_limit", "1000000GB"]).await;
    assert_told_to_retry(first_refusal(&unit).await);
    servers.rabbitmqctl(&["set_disk_free_limit", "1MB"]).await;
    accepts_again(&unit).await;
}
