//! Tests of alerts across crashes, outages and overtaken runs.

use harness::{ALL_ROLES, Cluster, Signal};
use serde_json::json;

use super::{alerts_of, exhaust, rule, too_hot};
use crate::column;

#[tokio::test]
async fn a_rule_s_state_survives_a_crash_and_what_waited_meanwhile_still_pages() {
    let (mut cluster, mut node) = Cluster::whole().await;
    let firing = node.api.dryer().await;
    let pending = node.api.dryer().await;
    let (receiver, _) = node.api.webhook(&["AlertResolved"]).await;
    let mut slow = too_hot();
    slow["forSeconds"] = json!(100);
    let began = exhaust(-200, 210.0);
    for (unit, condition) in [(&firing, too_hot()), (&pending, slow)] {
        rule(unit, condition).await;
        unit.save(&began).await;
    }
    assert_eq!((alerts_of(&firing).await.len(), alerts_of(&pending).await.len()), (1, 0));
    node.process.stop(Signal::KILL).await;

    let _without_alerts = cluster
        .serve_again(&["gateway", "accounts", "datasets", "ingest", "calculator", "runs"])
        .await;
    for unit in [&firing, &pending] {
        unit.save(&json!([exhaust(-50, 210.0), exhaust(-40, 130.0)])).await;
    }
    let node = cluster.serve(ALL_ROLES).await;
    assert_eq!(
        column(&receiver.events(2).await, "/data/since"),
        json!([began["timestamp"], began["timestamp"]])
    );
    assert_eq!(node.api.all("alerts?state=resolved", 10).await.len(), 2);
    cluster.assert_nothing_parked().await;
}

#[tokio::test]
async fn runs_are_still_saved_once_an_outage_of_alerts_has_filled_its_queue() {
    let mut cluster = Cluster::new().await;
    cluster.reserve("alerts");
    let mut node =
        cluster.serve(&["gateway", "accounts", "datasets", "ingest", "calculator", "runs"]).await;
    let queue = contracts::OBSERVATIONS.name;
    let policy =
        ["set_policy", "-p", &cluster.vhost, "full", &format!("^{queue}$"), r#"{"max-length": 1}"#];
    cluster.servers.rabbitmqctl(&policy).await;
    let unit = node.api.dryer().await;
    for second in -10..0 {
        unit.save(&exhaust(second, 130.0)).await;
    }
    node.process.wait_for_output("the queue is full").await;
    assert_eq!(unit.runs().await.len(), 10);
}

#[tokio::test]
async fn a_breach_that_one_calculator_hands_on_after_another_s_later_run_still_raises_its_alert() {
    let mut cluster = Cluster::new().await;
    let slow = cluster
        .serve(&["gateway", "accounts", "datasets", "ingest", "runs", "alerts", "dispatcher"])
        .await;
    let api = &slow.api;
    let slow = cluster.serve(&["calculator"]).await;
    let unit = api.dryer().await;
    let (receiver, _) = api.webhook(&["AlertRaised", "AlertResolved"]).await;
    rule(&unit, too_hot()).await;
    unit.save(&exhaust(-30, 130.0)).await;

    slow.broker.hold_from("SaveRunCommand");
    unit.send(&exhaust(-20, 210.0)).await;
    slow.broker.wait_until_holding().await;
    let _fast = cluster.serve(&["calculator"]).await;
    // The broker takes the calculators in turn, so one of these goes to the second.
    for second in [-11, -10] {
        unit.send(&exhaust(second, 130.0)).await;
    }
    let has_overtaken = async || unit.runs().await.len() > 1;
    harness::until("a later run is saved", has_overtaken).await;
    slow.broker.release().await;
    assert_eq!(column(&receiver.events(2).await, "/type"), json!(["AlertRaised", "AlertResolved"]));
}
