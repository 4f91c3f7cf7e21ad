//! Checks that only a workspace that floods is refused.

use harness::{Cluster, TableLock, eventually, until};
use serde_json::{Value, json};

use crate::alerts::exhaust;

#[tokio::test]
async fn while_the_calculator_is_behind_only_the_workspace_that_floods_is_refused() {
    let (cluster, node) = Cluster::whole().await;
    let flooder = node.api.dryer().await;
    let neighbour = node.api.new_workspace().await.dryer().await;
    let _lock = TableLock::take(&cluster.servers, "calculator.groups").await;
    let padding = "a long label that makes each reading large, so that few of them fill the queue";
    let flood: Value = (0..1000).map(|second| json!({"timestamp": crate::from_now(-second), "values": {"fuelFlow": 80, "note": padding}})).collect();
    let flood = flood.to_string();

    let refusal = eventually("the flood is refused", async || {
        Some(flooder.sensor.post_bytes("telemetry", flood.clone()).await)
            .filter(|answer| answer.status != 202)
    });
    let refusal = refusal.await;
    assert!(refusal.header("retry-after").parse::<u32>().is_ok());
    assert_eq!(refusal.header("connection"), "close");
    refusal.expect_problem(503, "sending faster");
    neighbour.send(&exhaust(0, 130.0)).await;

    let channel = cluster.servers.channel().await;
    channel.queue_purge("heatbalance-telemetry-queue".into(), Default::default()).await.unwrap();
    until("it is accepted again", async || {
        flooder.sensor.post_bytes("telemetry", flood.clone()).await.status == 202
    })
    .await;
}
