//! Tests of the retries, order and pausing of deliveries.

use std::collections::BTreeSet;

use contracts::Timestamp;
use harness::{Cluster, Signal, eventually, text, until};
use serde_json::{Value, json};

use super::{emit, register, test_send};
use crate::alerts::{exhaust, rule, too_hot};
use crate::{column, shared_servers, workspace};

fn seconds_between(earlier: &Value, later: &Value) -> f64 {
    let time = |value: &Value| text(value).parse::<Timestamp>().expect("a time");
    time(later).seconds_since(time(earlier))
}

#[tokio::test]
async fn a_message_to_people_is_tried_seven_times_within_a_day_and_then_only_a_replay_moves_it() {
    let api = workspace().await;
    let servers = shared_servers().await;
    let receiver = harness::Receiver::start().await;
    let channel = api
        .create("channels", &json!({"name": "Chat", "kind": "slack", "url": receiver.url}))
        .await;
    receiver.answer(503);
    let id = test_send(&api, &channel, Value::Null).await;
    let old = test_send(&api, &channel, Value::Null).await;
    let set = async |id: &Value, change: &str| {
        servers
            .sql(&format!("UPDATE dispatcher.deliveries SET {change} WHERE id = '{}'", text(id)))
            .await
    };
    for attempts in 4..7 {
        let waiting = eventually("it waits", async || {
            Some(api.delivery(&id, "waiting").await)
                .filter(|waiting| waiting["attempts"] == attempts)
        })
        .await;
        let tried_at = &waiting["history"][attempts - 1]["at"];
        assert!((1800.0..1860.0).contains(&seconds_between(tried_at, &waiting["nextAttemptAt"])));
        set(&id, "due_at = now()").await;
    }
    let failed = api.delivery(&id, "failed").await;
    let history = failed["history"].as_array().unwrap();
    assert_eq!(
        column(history, "/outcome"),
        json!(["pending", "pending", "pending", "waiting", "waiting", "waiting", "failed"])
    );
    assert_eq!(failed["attempts"], json!(7));
    assert_eq!(text(&failed["lastError"]), "503 Service Unavailable");
    assert_eq!(failed["nextAttemptAt"], Value::Null);
    api.delivery(&old, "waiting").await;
    set(&old, "due_at = now(), created_at = created_at - interval '1 day'").await;
    assert_eq!(api.delivery(&old, "failed").await["attempts"], 4);

    receiver.answer(204);
    api.submit(&format!("deliveries/{}/replay", text(&id)), &json!({})).await;
    assert_eq!(api.delivery(&id, "delivered").await["attempts"], 8);
    assert_eq!(
        api.submit("deliveries/replay", &json!({"channelId": channel})).await["replayed"],
        1
    );
    assert_eq!(api.delivery(&old, "delivered").await["attempts"], 5);
}

#[tokio::test]
async fn a_webhook_is_still_tried_after_two_days() {
    let api = workspace().await;
    let (receiver, channel) = api.webhook(&[]).await;
    receiver.answer(503);
    let id = test_send(&api, &channel, Value::Null).await;
    api.delivery(&id, "waiting").await;
    receiver.answer(204);
    let age = format!(
        "UPDATE dispatcher.deliveries SET due_at = now(), created_at = created_at - interval '2 days' WHERE id = '{}'",
        text(&id)
    );
    shared_servers().await.sql(&age).await;
    api.delivery(&id, "delivered").await;
}

#[tokio::test]
async fn retry_after_pauses_the_channel_and_a_permanent_error_is_not_retried() {
    let api = workspace().await;
    let (receiver, channel) = api.webhook(&[]).await;
    let mut statuses = [429, 400].into_iter();
    receiver.answer_by(move |_| (statuses.next().unwrap_or(200), [("retry-after", "4")]));
    let first = test_send(&api, &channel, Value::Null).await;
    api.wait_for("deliveries?text=429", 1).await;
    test_send(&api, &channel, Value::Null).await;
    let failed = api.wait_for("deliveries?status=failed", 1).await;
    api.wait_for("deliveries?status=delivered", 1).await;
    let requests = receiver.received();
    assert_eq!(requests.len(), 3, "{requests:?}");
    assert!((requests[1].at - requests[0].at).as_secs() >= 4, "{requests:?}");
    assert_eq!(failed[0]["attempts"], if failed[0]["id"] == first { 2 } else { 1 });
}

#[tokio::test]
async fn a_dead_channel_delays_no_other_and_an_alert_s_end_follows_its_start() {
    let api = workspace().await;
    let servers = shared_servers().await;
    register(&api, &["Tick"]).await;
    let (dead, _) = api.webhook(&["Tick"]).await;
    let (alive, channel) = api.webhook(&["Tick", "AlertRaised", "AlertResolved"]).await;
    dead.hang();
    for n in 0..100 {
        emit(&api, "Tick", json!({"n": n})).await;
    }
    alive.wait_for(100).await;
    assert!(dead.received().len() < 50, "the live channel kept pace with the dead one");

    let unit = api.dryer().await;
    rule(&unit, too_hot()).await;
    alive.answer(500);
    unit.send(&exhaust(-1, 210.0)).await;
    api.wait_for("deliveries?event=AlertRaised&text=500", 1).await;
    let skip_ahead = format!(
        "UPDATE dispatcher.deliveries SET attempts = 3 WHERE channel_id = '{channel}' AND status = 'pending'"
    );
    servers.sql(&skip_ahead).await;
    api.wait_for("deliveries?event=AlertRaised&status=waiting", 1).await;
    let before = alive.received().len();
    alive.answer(200);
    unit.send(&exhaust(0, 130.0)).await;
    assert_eq!(
        column(&alive.events(before + 2).await[before..], "/type"),
        json!(["AlertRaised", "AlertResolved"])
    );
}

#[tokio::test]
async fn two_dispatchers_make_one_delivery_with_one_id_through_a_failure_and_a_crash() {
    let mut cluster = Cluster::new().await;
    let front =
        cluster.serve(&["accounts", "datasets", "ingest", "calculator", "runs", "alerts"]).await;
    let mut first = cluster.serve(&["dispatcher", "gateway"]).await;
    let (receiver, _) = first.api.webhook(&["AlertRaised"]).await;
    let unit = first.api.dryer().await;
    rule(&unit, too_hot()).await;
    receiver.hang();
    unit.send(&exhaust(0, 210.0)).await;
    receiver.wait_for(1).await;
    first.process.stop(Signal::KILL).await;

    let mut statuses = [500, 502].into_iter();
    receiver.answer_by(move |_| (statuses.next().unwrap_or(200), ()));
    let second = cluster.serve(&["dispatcher", "gateway"]).await;
    let _third = cluster.serve(&["dispatcher"]).await;
    let delivered = second.api.wait_for("deliveries?status=delivered", 1).await;
    let hooks = receiver.received();
    let sent =
        BTreeSet::from_iter(hooks.iter().map(|hook| (hook.header("webhook-id"), &hook.body)));
    assert_eq!(receiver.received().len(), 4);
    assert_eq!(sent.len(), 1);
    assert_eq!(second.api.all("deliveries", 10).await.len(), 1);
    assert_eq!(delivered[0]["id"], receiver.received()[0].header("webhook-id"));
    drop(front);
}

#[tokio::test]
async fn a_pause_or_a_minimum_version_stops_dispatch_and_priority_decides_afterwards() {
    let mut cluster = Cluster::new().await;
    let mut node = cluster.serve(&["gateway", "accounts", "dispatcher"]).await;
    let api = node.api.clone();
    register(&api, &["Chore", "Fire"]).await;
    let (receiver, channel) = api.webhook(&[]).await;
    for (event, priority) in [("Chore", "low"), ("Fire", "urgent")] {
        api.create("actions", &json!({"event": event, "channelId": channel, "priority": priority}))
            .await;
    }
    api.update("admin/dispatch", &json!({"paused": true})).await;
    for event in ["Chore"; 12].into_iter().chain(["Fire"; 4]) {
        emit(&api, event, json!({})).await;
    }
    api.wait_for("deliveries?status=pending", 16).await;

    api.put("admin/dispatch", &json!({"minimumVersion": "soon"}))
        .await
        .expect_problem(422, "minimumVersion");
    let settings = api.update("admin/dispatch", &json!({"minimumVersion": "99.0.0"})).await;
    assert_eq!((&settings["paused"], &settings["standingDown"]), (&json!(true), &json!(true)));
    node.process.wait_for_output("stands down").await;
    until("it has left the queue", async || {
        cluster.servers.consumers("heatbalance-dispatcher-events").await == 0
    })
    .await;
    api.update("admin/dispatch", &json!({"paused": false})).await;
    emit(&api, "Chore", json!({})).await;
    let a_while = crate::from_now(1);
    until("a worker would have acted", async || crate::from_now(0) > a_while).await;
    assert_eq!(receiver.received().len(), 0);
    assert_eq!(api.all("events/pending", 10).await.len(), 1);
    assert_eq!(api.get("/readyz").await.status, 200);

    receiver.hang();
    api.update("admin/dispatch", &json!({"minimumVersion": null})).await;
    assert_eq!(
        column(&receiver.events(4).await[..4], "/type"),
        json!(["Fire", "Fire", "Fire", "Fire"])
    );
    receiver.answer(200);
    api.wait_for("deliveries?status=delivered", 17).await;
}

#[tokio::test]
async fn a_worker_whose_lease_has_ended_before_it_sends_leaves_the_delivery_to_the_other() {
    let (mut cluster, mut first) = harness::Cluster::whole().await;
    let mut second = cluster.serve(&["dispatcher"]).await;
    let receiver = harness::Receiver::start().await;
    let draft = json!({"name": "Chat", "kind": "slack", "url": receiver.url});
    let channel = first.api.create("channels", &draft).await;
    // An attempt counts the message there, before it sends.
    let lock = harness::TableLock::take(&cluster.servers, "dispatcher.allowances").await;
    let delivery = first.api.submit(&format!("channels/{channel}/test"), &json!({})).await;
    lock.wait_until_blocking().await;

    cluster.servers.sql("DELETE FROM dispatcher.leases").await;
    let leased = "SELECT count(*) FROM dispatcher.leases WHERE ends_at > now()";
    cluster.servers.wait_for_count("the other worker has claimed it", leased, 1).await;
    drop(lock);
    first.api.delivery(&delivery["id"], "delivered").await;
    // Stopping waits for the attempts.
    for node in [&mut first, &mut second] {
        node.process.stop(harness::Signal::TERM).await;
    }
    assert_eq!(receiver.received().len(), 1);
}
