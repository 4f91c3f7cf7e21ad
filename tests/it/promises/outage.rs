//! Promise 4: an outage is not a failure.

use harness::{Answer, Cluster, Signal, dryer_dataset, until};
use reqwest::Method;
use serde_json::json;

use super::TELEMETRY;
use crate::reading;

#[tokio::test]
async fn readings_are_accepted_without_postgresql_and_drain_when_it_is_back() {
    let (cluster, mut node) = Cluster::whole().await;
    let unit = node.api.dryer().await;

    node.database.cut();
    // From then on, the gateway trusts no token that it checked before the outage.
    node.api.wait_for_status("/metrics", 503).await;
    node.api.read("/readyz").await;
    for token in ["hb_unknown", "hbd_unknown"] {
        node.api.with_token(token).post("telemetry", &reading(0, 80.0)).await.expect(503);
    }
    let log_ids = [unit.send(&reading(0, 80.0)).await, unit.send(&reading(1, 81.0)).await];
    node.process.wait_for_output(&format!("{TELEMETRY} is waiting")).await;
    assert_eq!(cluster.servers.waiting_messages(&format!("{TELEMETRY}-retry-2s")).await, 0);

    node.database.open();
    for log_id in &log_ids {
        unit.receipt(log_id, "saved").await;
    }
    assert!(!node.process.output().contains("will be retried"));
    cluster.assert_nothing_parked().await;
}

#[tokio::test]
async fn ingest_that_starts_without_accounts_waits_to_learn_who_is_suspended() {
    let mut cluster = Cluster::new().await;
    cluster.reserve("ingest");
    let front = cluster.serve(&["gateway", "accounts", "datasets"]).await;
    let accounts = cluster.record_calls_to("accounts").await;
    let mut ingest = cluster.serve_again(&["ingest"]).await;
    let open = front.api.dryer().await;
    let suspended = front.api.new_workspace().await.dryer().await;
    let suspension = format!("workspaces/{}/suspension", suspended.api.workspace_id().await);
    front.api.post(&suspension, &json!({})).await.expect(200);
    ingest.process.stop(Signal::KILL).await;

    accounts.cut();
    let meanwhile = async {
        until("ingest waits for accounts", async || {
            let answer = Answer::try_of(ingest.api.request(Method::GET, "/readyz")).await;
            answer.is_ok_and(|answer| answer.body.to_string().contains("closed workspaces"))
        })
        .await;
        for unit in [&suspended, &open] {
            unit.sensor.post("telemetry", &reading(0, 80.0)).await.expect(503);
        }
        accounts.open();
    };
    let (restarted, ()) = tokio::join!(cluster.serve_again(&["ingest"]), meanwhile);

    // From here on the last list holds.
    accounts.cut();
    suspended.sensor.post("telemetry", &reading(0, 80.0)).await.expect_problem(403, "suspended");
    open.send(&reading(0, 80.0)).await;
    restarted.api.read("/readyz").await;
}

#[tokio::test]
async fn without_redis_the_api_is_still_right() {
    let (_cluster, node) = Cluster::whole().await;
    // One that hangs, and one that is gone.
    for hangs in [true, false] {
        if hangs {
            node.redis.hold_from("\r\n")
        } else {
            node.redis.cut()
        }
        let unit = node.api.dryer().await;
        let path = format!("datasets/{}", unit.dataset);
        node.api.update(&path, &dryer_dataset()).await;
        let answer = node.api.get(&path).await;
        assert_eq!((answer.header("x-cache"), &answer.body["version"]), ("miss", &json!(2)));
        unit.save(&reading(0, 80.0)).await;
    }
}
