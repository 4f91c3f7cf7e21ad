//! Promise 8: stopping is orderly.

use harness::{Cluster, Signal, TableLock, until};

use super::{TELEMETRY, WITHOUT_CALCULATOR};
use crate::reading;

#[tokio::test]
async fn unstarted_messages_go_back_at_once_and_started_ones_finish() {
    let mut cluster = Cluster::new().await;
    let front = cluster.serve(WITHOUT_CALCULATOR).await;
    let mut calculator = cluster.serve(&["calculator"]).await;
    let unit = front.api.dryer().await;
    let servers = &cluster.servers;
    let lock = TableLock::take(servers, "calculator.readings").await;
    let started = unit.send(&reading(0, 80.0)).await;
    lock.wait_until_blocking().await;
    for second in 1..=5 {
        unit.send(&reading(second, 80.0)).await;
    }
    // The calculator prefetches them.
    servers.wait_for_queue_length(TELEMETRY, 0).await;

    calculator.process.signal(Signal::TERM);
    until("they are back in the queue", async || servers.waiting_messages(TELEMETRY).await >= 5)
        .await;
    assert_eq!(calculator.process.status(), None, "it left before its work was done");
    drop(lock);
    assert!(calculator.process.exited().await.success());
    unit.receipt(&started, "saved").await;
    assert_eq!((servers.waiting_messages(TELEMETRY).await, unit.runs().await.len()), (5, 1));
}

#[tokio::test]
async fn a_request_in_hand_is_answered_and_stuck_work_does_not_hold_up_the_exit() {
    let (cluster, mut node) = Cluster::whole().await;
    let unit = node.api.dryer().await;
    let stuck = TableLock::take(&cluster.servers, "calculator.readings").await;
    unit.send(&reading(0, 80.0)).await;
    stuck.wait_until_blocking().await;

    let slow = TableLock::take(&cluster.servers, "datasets.versions").await;
    let (answer, ()) = tokio::join!(node.api.get("datasets"), async {
        slow.wait_until_blocking().await;
        node.process.signal(Signal::TERM);
        until("it stops listening", async || {
            std::net::TcpStream::connect(&node.api.url["http://".len()..]).is_err()
        })
        .await;
        drop(slow);
    });
    answer.expect(200);
    assert!(node.process.exited().await.success());
    // The stuck message goes back to its queue.
    cluster.servers.wait_for_queue_length(TELEMETRY, 1).await;
}
