//! Tests of `heatbalance queues`.

use harness::{Cluster, Outcome, binary, text};
use serde_json::{Value, json};

use crate::column;
use crate::notifications::register;

const EVENTS: &str = "heatbalance-dispatcher-events";
const PARKED: &str = "heatbalance-dispatcher-events-error";

#[tokio::test]
async fn an_unknown_event_is_parked_and_the_operator_lists_shows_replays_and_discards() {
    let (cluster, node) = Cluster::whole().await;
    let queues = async |arguments: &[&str]| {
        let mut command = binary();
        command.arg("queues").args(arguments).args(["--url", &node.api.url]);
        let outcome = Outcome::of(command.env("HEATBALANCE_TOKEN", &node.api.token)).await;
        (outcome.succeeded, outcome.output)
    };
    register(&node.api, &["Late"]).await;
    let (receiver, _) = node.api.webhook(&["Late"]).await;
    cluster.servers.sql(r#"INSERT INTO dispatcher.timers VALUES (NULL, false, 'of a later release', now(), '{"type": "Comet"}')"#).await;
    assert!(String::from_utf8(cluster.servers.take(PARKED).await.1).unwrap().contains("Comet"));
    for n in 0..3 {
        cluster.servers.publish_json(EVENTS, "PigeonArrived", &json!({"pigeon": n})).await;
    }
    let parked = node.api.wait_for(&format!("admin/queues/{PARKED}/parked"), 3).await;
    assert_eq!(
        column(&node.api.all(&format!("admin/queues/{PARKED}/parked"), 2).await, "/id"),
        column(&parked, "/id")
    );
    // As an older worker would have left it.
    let id = node.api.workspace_id().await;
    let event = json!({"id": id, "timestamp": crate::from_now(0), "ownerId": id, "actor": {}, "type": "WorkspaceEvent", "data": {"name": "Late", "data": {}, "rootId": id}});
    cluster.servers.publish_json(PARKED, "WorkspaceEvent", &event).await;
    let late = node.api.wait_for(&format!("admin/queues/{PARKED}/parked"), 4).await.remove(3);
    let depths = node.api.all("admin/queues", 20).await;
    assert!(depths.contains(&json!({"name": PARKED, "messages": 4})), "{depths:?}");
    assert_eq!(depths.len(), 65, "{depths:?}");

    assert!(queues(&[]).await.1.contains(PARKED));
    assert_eq!(queues(&["list", EVENTS]).await.1.matches("unknown type PigeonArrived").count(), 3);
    let shown: Value =
        serde_json::from_str(&queues(&["show", EVENTS, text(&parked[1]["id"])]).await.1).unwrap();
    assert_eq!(shown["body"], r#"{"pigeon":1}"#);
    assert_eq!(
        queues(&["replay", PARKED, text(&late["id"])]).await,
        (true, "Replayed: 1\n".into())
    );
    assert_eq!(receiver.events(1).await[0]["type"], "Late");
    assert_eq!(
        queues(&["discard", PARKED, text(&parked[1]["id"])]).await,
        (true, "Discarded: 1\n".into())
    );
    assert!(!queues(&["discard", PARKED]).await.0);
    assert!(!queues(&["discard", PARKED, "nothing"]).await.0);
    assert_eq!(queues(&["discard", PARKED, "--all"]).await, (true, "Discarded: 2\n".into()));
    cluster.assert_nothing_parked().await;
}
