//! Tests that each document reaches the real adapter exactly once, as the adapter's log shows.

use harness::{Adapter, Cluster, Node, Proxy, Signal, TableLock, text, until};
use serde_json::{Value, json};

use super::{WITHOUT_SENDER, order};
use crate::column;

const STATEMENTS: &str = "heatbalance-statement-queue";
const POST: &str = "POST /v1/outbound";

pub async fn start() -> (Cluster, Node, Node) {
    let mut cluster = Cluster::new().await;
    cluster.reserve("sender");
    let front = cluster.serve(WITHOUT_SENDER).await;
    let sender = cluster.serve_again(&["sender"]).await;
    (cluster, front, sender)
}

fn sorted(ids: Value) -> Vec<String> {
    let mut ids: Vec<_> =
        ids.as_array().expect("ids").iter().map(|id| text(id).to_owned()).collect();
    ids.sort();
    ids
}

#[derive(Clone, Copy, Debug)]
enum Moment {
    /// The post is on record as begun, and the adapter will never see it.
    BeforeThePost,
    /// It is under way, and reaches the adapter after its worker has died.
    DuringThePost,
    /// The adapter has answered, and nothing of that is on record.
    BeforeTheAck,
}

#[tokio::test]
async fn with_two_workers_and_a_kill_at_each_moment_the_adapter_logs_one_exchange_for_each_document()
 {
    let (mut cluster, front, mut victim) = start().await;
    let adapter = Adapter::start("").await;
    let unit = front.api.dryer().await;
    let relay = Proxy::to(&adapter.api.url).await;
    let request = json!({"destinationId": unit.api.destination(&relay.url).await});
    let mut other = cluster.serve(&["sender"]).await;

    for (done, moment) in
        [Moment::BeforeThePost, Moment::DuringThePost, Moment::BeforeTheAck].into_iter().enumerate()
    {
        relay.hold_from(POST);
        let id = order(&unit, request.clone()).await;
        relay.wait_until_holding().await;
        if !victim.process.is_connected_to(&relay.url) {
            std::mem::swap(&mut victim, &mut other);
        }
        assert!(victim.process.is_connected_to(&relay.url));
        match moment {
            Moment::BeforeThePost => {
                victim.process.stop(Signal::KILL).await;
                relay.drop_held().await;
            }
            Moment::DuringThePost => {
                victim.process.stop(Signal::KILL).await;
                let asked = format!(
                    "SELECT count(*) FROM sender.reports WHERE id = '{id}' AND cause LIKE 'waiting to learn%'"
                );
                cluster
                    .servers
                    .wait_for_count("the other has asked, and been told 404", &asked, 1)
                    .await;
                relay.release().await;
            }
            Moment::BeforeTheAck => {
                victim.database.hold_from("");
                relay.release().await;
                until("the adapter has it", async || adapter.exchanges().len() > done).await;
                victim.process.stop(Signal::KILL).await;
                victim.database.cut();
            }
        }
        let delivered = format!(
            "SELECT count(*) FROM sender.reports WHERE id = '{id}' AND status = 'delivered'"
        );
        cluster.servers.wait_for_count("the other has finished it", &delivered, 1).await;
        assert_eq!(adapter.exchanges().len(), done + 1, "{moment:?}");
        victim = cluster.serve_in_place_of(&victim, &["sender"]).await;
    }

    for kind in ["statement", "declaration"].repeat(10) {
        order(&unit, json!({"kind": kind, "destinationId": request["destinationId"]})).await;
    }
    let reports = unit.api.wait_for("reports?status=delivered", 23).await;
    let exchanges = adapter.exchanges();
    assert_eq!(
        sorted(column(&exchanges, "/transmissionId")),
        sorted(column(&reports, "/transmissionId"))
    );
    assert_eq!(sorted(column(&exchanges, "/sha256")), sorted(column(&reports, "/sha256")));
    assert!(super::archive::verify(cluster.archive.path(), &[]).1.contains("Documents: 23."));
    cluster.assert_nothing_parked().await;
}

#[tokio::test]
async fn on_sigterm_a_started_post_finishes_and_the_rest_stays_in_its_queue() {
    let (cluster, front, mut sender) = start().await;
    let adapter = Adapter::start("").await;
    let unit = front.api.dryer().await;
    let servers = &cluster.servers;
    let relay = Proxy::to(&adapter.api.url).await;
    relay.hold_from(POST);
    let id = order(&unit, json!({"destinationId": unit.api.destination(&relay.url).await})).await;
    relay.wait_until_holding().await;
    // It then cannot end by giving up on the adapter.
    let lock = TableLock::take(servers, "sender.reports").await;
    relay.release().await;

    sender.process.signal(Signal::TERM);
    until("it stops listening", async || {
        std::net::TcpStream::connect(&sender.api.url["http://".len()..]).is_err()
    })
    .await;
    let step = json!({"reportId": id, "lane": "statement"});
    servers.publish_json(STATEMENTS, "StatementCommand", &step).await;
    servers.wait_for_queue_length(STATEMENTS, 1).await;
    assert_eq!(sender.process.status(), None, "it left before its work was done");
    drop(lock);
    assert!(sender.process.exited().await.success());
    assert_eq!(servers.count("SELECT count(*) FROM sender.reports WHERE accepted_at IS NOT NULL AND id NOT IN (SELECT id FROM sender.leases)").await, 1);
    assert_eq!((servers.waiting_messages(STATEMENTS).await, adapter.exchanges().len()), (1, 1));
}
