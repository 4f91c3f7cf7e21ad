//! Tests of timers, chained events and the event catalogue.

use std::collections::BTreeSet;

use contracts::{ALL_QUEUES, CATALOGUE, EventDefinition, EventScope};
use harness::{Answer, Cluster, Servers, Signal, text, until};
use reqwest::Method;
use serde_json::{Value, json};

use crate::notifications::{emit, register};
use crate::{REPOSITORY, column, new_member, workspace};

#[tokio::test]
async fn a_timer_is_replaced_or_cancelled_by_its_key_and_keeps_its_actor() {
    let api = workspace().await;
    let person = new_member(&api, "engineer", "Shift").await;
    register(&api, &["Due"]).await;
    let (receiver, _) = api.webhook(&["Due"]).await;
    api.post("events", &json!({"type": "Unheard"})).await.expect_problem(422, "not registered");
    api.post("events", &json!({"type": "AlertRaised"})).await.expect_problem(422, "not registered");
    api.post("event-types", &json!({"name": "alertraised"}))
        .await
        .expect_problem(422, "own events");
    let unreadable = json!({"type": "Due", "data": {"$serde_json::private::RawValue": 1}});
    api.post("events", &unreadable).await.expect(422);
    for key in ["kiln/1", "kiln 2"] {
        let body = json!({"type": "Due", "key": key, "delaySeconds": 3600, "data": {"n": 1}});
        api.submit("events", &body).await;
    }
    assert_eq!(column(&api.all("events/pending", 1).await, "/key"), json!(["kiln 2", "kiln/1"]));
    workspace().await.delete("events/pending/kiln%2F1").await.expect(404);
    api.remove("events/pending/kiln%2F1").await;

    let sooner = json!({"type": "Due", "key": "kiln 2", "delaySeconds": 1, "data": {"n": 2, "actor": "forged", "nul": "\u{0}"}});
    let request =
        person.api.request(Method::POST, "events").json(&sooner).header("user-agent", "Panel/2");
    let forged = request
        .header("sec-ch-ua-platform", "\"Android\"")
        .header("x-heatbalance-address", "192.0.2.1")
        .header("x-forwarded-for", "192.0.2.1");
    let pending = Answer::of(forged).await.expect(202);
    let fired = receiver.events(1).await.remove(0);
    assert_eq!((&fired["id"], &fired["data"]), (&pending["id"], &sooner["data"]));
    assert!(
        text(&fired["timestamp"]).parse::<contracts::Timestamp>().unwrap()
            >= text(&pending["dueAt"]).parse().unwrap()
    );
    assert_eq!(
        fired["actor"],
        json!({"userId": person.id, "address": "127.0.0.1", "agent": "Panel/2", "platform": "Android"})
    );
    assert_eq!(api.all("events/pending", 10).await.len(), 0);
    assert_eq!(api.all("deliveries?event=Due", 10).await.len(), 1);
}

#[tokio::test]
async fn an_action_chains_an_event_once_it_succeeds_and_loops_are_refused() {
    let api = workspace().await;
    register(&api, &["Ordered", "Sent", "Billed"]).await;
    let (first, one) = api.webhook(&[]).await;
    let (second, other) = api.webhook(&[]).await;
    let (end, last) = api.webhook(&["Sent"]).await;
    let chain = async |event, channel: &str, then| {
        api.post("actions", &json!({"event": event, "channelId": channel, "then": then})).await
    };
    chain("Ordered", &one, "Sent").await.expect(201);
    chain("Ordered", &other, "Sent").await.expect(201);
    chain("Sent", &one, "Billed").await.expect(201);
    chain("Billed", &last, "Ordered").await.expect_problem(422, "loop");
    chain("Billed", &last, "Billed").await.expect_problem(422, "loop");
    chain("Billed", &last, "AlertRaised").await.expect_problem(422, "then");

    first.answer(400);
    second.answer(400);
    emit(&api, "Ordered", json!({"order": 7})).await;
    api.wait_for("deliveries?status=failed", 2).await;
    assert_eq!(api.all("events/pending", 10).await.len(), 0);
    assert_eq!(api.all("deliveries?event=Sent", 10).await.len(), 0);
    first.answer(200);
    second.answer(200);
    api.submit("deliveries/replay", &json!({"event": "Ordered"})).await;
    api.wait_for("deliveries?status=delivered", 4).await;
    emit(&api, "Sent", json!({"order": "marker"})).await;
    assert_eq!(column(&end.events(2).await, "/data/order"), json!([7, "marker"]));
}

#[tokio::test]
async fn a_chained_event_that_was_cancelled_stays_so_after_a_late_success() {
    let api = workspace().await;
    register(&api, &["Ordered", "Overdue"]).await;
    let (_prompt, one) = api.webhook(&[]).await;
    let (late, other) = api.webhook(&[]).await;
    for channel in [one, other] {
        let action = json!({"event": "Ordered", "channelId": channel, "then": "Overdue", "thenDelaySeconds": 3600});
        api.create("actions", &action).await;
    }
    late.answer(400);
    emit(&api, "Ordered", json!({"order": 7})).await;
    api.wait_for("deliveries?status=failed", 1).await;
    api.wait_for("deliveries?status=delivered", 1).await;
    let pending = api.all("events/pending", 10).await;
    assert_eq!(column(&pending, "/type"), json!(["Overdue"]));
    api.remove(&format!("events/pending/{}", text(&pending[0]["key"]))).await;

    late.answer(200);
    api.submit("deliveries/replay", &json!({"event": "Ordered"})).await;
    emit(&api, "Ordered", json!({"order": 8})).await;
    api.wait_for("deliveries?status=delivered", 4).await;
    assert_eq!(column(&api.all("events/pending", 10).await, "/data/order"), json!([8]));
}

#[tokio::test]
async fn with_three_dispatchers_and_a_crash_each_timer_fires_once() {
    let (mut cluster, node) = Cluster::whole().await;
    let mut second = cluster.serve(&["dispatcher"]).await;
    let _third = cluster.serve(&["dispatcher"]).await;
    register(&node.api, &["Tick"]).await;
    let (receiver, _) = node.api.webhook(&["Tick"]).await;
    for n in 0..200 {
        let body = json!({"type": "Tick", "delaySeconds": 3600, "data": {"n": n}});
        node.api.submit("events", &body).await;
    }
    let spread = "UPDATE dispatcher.timers SET due_at = now() + (event::json->'data'->'data'->>'n')::int * interval '10 ms'";
    cluster.servers.sql(spread).await;
    receiver.wait_for(20).await;
    second.process.stop(Signal::KILL).await;

    assert_eq!(node.api.wait_for("deliveries?status=delivered", 200).await.len(), 200);
    assert_eq!(cluster.servers.count("SELECT count(*) FROM dispatcher.deliveries").await, 200);
    // What the killed one had in hand may come twice, but then with the same id.
    let arrivals: BTreeSet<_> = receiver
        .received()
        .iter()
        .map(|hook| (hook.json()["data"]["n"].as_i64(), hook.header("webhook-id").to_owned()))
        .collect();
    assert_eq!(arrivals.len(), 200);
    cluster.assert_nothing_parked().await;
}

#[tokio::test]
async fn every_event_has_a_consumer_at_work() {
    let (servers, _) = Servers::shared().await;
    for entry in CATALOGUE {
        assert!(!entry.consumers.is_empty(), "{} has no consumer", entry.name);
        assert!(entry.consumers.iter().all(|queue| ALL_QUEUES.contains(queue)), "{}", entry.name);
    }
    for queue in ALL_QUEUES {
        until(&format!("{} has a consumer", queue.name), async || {
            servers.consumers(queue.name).await > 0
        })
        .await;
    }
}

fn fields(entry: &EventDefinition) -> Vec<String> {
    json!((entry.schema)())["properties"].as_object().expect("fields").keys().cloned().collect()
}

/// `accounts::messages` looks for the values themselves, in the real messages.
#[test]
fn no_payload_has_a_field_for_a_secret_or_a_contact_detail() {
    let private = [
        "address", "code", "email", "endpoint", "hash", "key", "link", "password", "phone",
        "secret", "text", "token", "url",
    ];
    for entry in CATALOGUE {
        for field in fields(entry) {
            assert!(
                !private.iter().any(|word| field.to_lowercase().contains(word)),
                "{}.{field}",
                entry.name
            );
        }
    }
}

fn catalogue_row(entry: &EventDefinition) -> String {
    let consumer = |queue: &contracts::Queue| {
        if *queue == contracts::EVENTS { "dispatcher" } else { "alerts" }
    };
    let consumers: Vec<_> = entry.consumers.iter().map(consumer).collect();
    let fields = fields(entry);
    let ordered_by =
        fields.iter().find(|field| field.to_lowercase() == entry.ordered_by.replace('_', ""));
    let is_replicated = fields.iter().any(|field| field == "sourceVersion");
    let actions = match entry.scope {
        EventScope::Workspace => "workspace",
        EventScope::Instance => "instance",
        EventScope::Nobody => "",
    };
    format!(
        "| `{}` | {} | {} | {} | `{}` | {} | {} | {actions} | `{}` |\n",
        entry.name,
        entry.about,
        entry.producer,
        consumers.join(", "),
        ordered_by.expect("the aggregate is a field"),
        if is_replicated { "`sourceVersion`" } else { "`id`" },
        format!("{:?}", entry.class).to_lowercase(),
        fields.join("`, `")
    )
}

#[test]
fn the_manual_has_today_s_catalogue() {
    const HEAD: &str = "| Event | When | Producer | Consumers | Ordering key | Deduplication key | Data class | Actions | `data` |\n|---|---|---|---|---|---|---|---|---|\n";
    let path = format!("{REPOSITORY}/docs/events.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(HEAD).expect("the table's head");
    let after = &rest[rest.find("\n\n").expect("the table's end") + 1..];
    let current =
        format!("{before}{HEAD}{}{after}", CATALOGUE.iter().map(catalogue_row).collect::<String>());
    if std::env::var_os("REGENERATE").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(page == current, "run `make generated`");
}

#[test]
fn an_event_as_it_stands_in_a_queue_or_a_timer_opens() {
    let stored: Value = serde_json::from_str(
        r#"{"id":"00000000-0000-0000-0000-000000000001","timestamp":"2026-01-31T14:00:00Z","ownerId":null,
        "actor":{"userId":null,"address":"192.0.2.1","agent":"Panel/2","platform":null},
        "type":"UserInactive","data":{"userId":"00000000-0000-0000-0000-000000000002"}}"#,
    )
    .unwrap();
    assert_eq!(json!(serde_json::from_value::<contracts::Event>(stored.clone()).unwrap()), stored);
}
