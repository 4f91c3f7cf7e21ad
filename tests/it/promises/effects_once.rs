//! Promise 2: at least once, with effects once.

use futures_util::future::join_all;
use harness::{Answer, Cluster, Signal, TableLock, dryer_values, text};
use reqwest::Method;
use serde_json::json;

use super::{SAVE_RUN, WITHOUT_RUNS};
use crate::{column, reading, wait_for_runs, workspace};

#[tokio::test]
async fn a_worker_that_dies_at_any_step_loses_nothing() {
    let mut cluster = Cluster::new().await;
    let front = cluster.serve(&["accounts", "datasets", "ingest", "gateway"]).await;
    let unit = front.api.dryer().await;
    unit.send(&reading(0, 80.0)).await;

    let mut calculator = cluster.serve(&["calculator"]).await;
    let lock = TableLock::take(&cluster.servers, "calculator.readings").await;
    unit.send(&reading(1000, 81.0)).await;
    lock.wait_until_blocking().await;
    calculator.process.stop(Signal::KILL).await;

    // After its commit, and before its runs are published.
    let mut calculator = cluster.serve(&["calculator"]).await;
    calculator.broker.hold_from("SaveRunCommand");
    drop(lock);
    calculator.broker.wait_until_holding().await;
    calculator.process.stop(Signal::KILL).await;
    calculator.broker.cut();

    let mut saver = cluster.serve(&["runs"]).await;
    let lock = TableLock::take(&cluster.servers, "runs.receipts").await;
    let _calculator = cluster.serve(&["calculator"]).await;
    lock.wait_until_blocking().await;
    saver.process.stop(Signal::KILL).await;
    drop(lock);

    let reader = cluster.serve(&["gateway", "runs"]).await;
    let unit = unit.via(&reader.api);
    wait_for_runs(&unit, "/inputs/fuelFlow", &json!([80.0, 81.0])).await;
    cluster.assert_nothing_parked().await;
}

#[tokio::test]
async fn an_older_revision_that_comes_later_changes_nothing() {
    let mut cluster = Cluster::new().await;
    let front = cluster.serve(WITHOUT_RUNS).await;
    let unit = front.api.dryer().await;
    let log_id = unit.send(&reading(0, 80.0)).await;
    let (properties, overtaken) = cluster.servers.take(SAVE_RUN).await;

    let saver = cluster.serve(&["gateway", "runs"]).await;
    let unit = unit.via(&saver.api);
    unit.save(&reading(0, 90.0)).await;
    cluster.servers.publish(SAVE_RUN, properties, &overtaken).await;
    unit.receipt(&log_id, "saved").await;
    assert_eq!(column(&unit.runs().await, "/inputs/fuelFlow"), json!([90.0]));
}

#[tokio::test]
async fn repeats_make_one_run() {
    let unit = workspace().await.dryer().await;
    let repeated = reading(0, 80.0);
    join_all((0..8).map(|_| unit.save(&repeated))).await;
    assert_eq!(unit.runs().await.len(), 1);

    let untimed = async |key: &str| {
        let request = unit.sensor.request(Method::POST, "telemetry").header("Idempotency-Key", key);
        let answer = Answer::of(request.json(&dryer_values(80.0))).await.expect(202);
        unit.receipt(text(&answer["logId"]), "saved").await["runId"].clone()
    };
    let mut run_ids = join_all((0..4).map(|_| untimed("first"))).await;
    run_ids.push(untimed("first").await);
    assert!(run_ids.iter().all(|id| *id == run_ids[0]));
    assert_ne!(untimed("second").await, run_ids[0]);
    let request = unit.sensor.request(Method::POST, "telemetry").header("Idempotency-Key", "first");
    let other_values = request.json(&dryer_values(81.0));
    unit.receipt(text(&Answer::of(other_values).await.expect(202)["logId"]), "saved").await;
    assert_eq!(unit.runs().await.len(), 4);
}
