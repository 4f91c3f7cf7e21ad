//! Tests of reminders, escalation and muting.

use harness::text;
use serde_json::json;

use super::{alerts_of, dryer_with_rule, exhaust, rule, too_hot};
use crate::{column, workspace};

#[tokio::test]
async fn an_alert_reminds_and_escalates_to_another_channel_unless_it_is_acknowledged() {
    let api = workspace().await;
    let (first_line, _) = api.webhook(&["AlertReminded"]).await;
    let (second_line, _) = api.webhook(&["AlertEscalated"]).await;
    let taken = api.dryer().await;
    let idle = api.dryer().await;
    let ignored = api.dryer().await;
    let mut reminding = too_hot();
    reminding["remindEverySeconds"] = json!(1);
    reminding["escalateAfterSeconds"] = json!(1);
    let mut rules = Vec::new();
    for unit in [&taken, &idle] {
        rules.push((rule(unit, too_hot()).await, &unit.group));
        unit.send(&exhaust(-1, 210.0)).await;
    }
    let alert = api.wait_for(&format!("alerts?groupId={}", taken.group), 1).await.remove(0);
    let acknowledgement = format!("alerts/{}/acknowledgement", text(&alert["id"]));
    let acknowledged = api.post(&acknowledgement, &json!({})).await.expect(200);
    assert_eq!(api.post(&acknowledgement, &json!({})).await.expect(200), acknowledged);
    idle.save(&json!({"fuelFlow": 0, "wetFeed": 0, "exhaustTemp": 205})).await;
    assert_eq!(column(&alerts_of(&idle).await, "/state"), json!(["firing"]));
    for (id, group) in rules {
        reminding["name"] = json!("R");
        reminding["groupId"] = json!(group);
        api.update(&format!("alert-rules/{id}"), &reminding).await;
    }

    rule(&ignored, reminding).await;
    ignored.send(&exhaust(0, 210.0)).await;
    let reminders = first_line.events(3).await;
    assert!(
        reminders.iter().all(|event| event["data"]["groupId"] == ignored.group.as_str()),
        "{reminders:?}"
    );
    assert_eq!(column(&second_line.events(1).await, "/data/groupId"), json!([ignored.group]));
}

#[tokio::test]
async fn a_muted_rule_records_its_alerts_and_announces_the_one_that_outlasts_the_mute() {
    let (unit, rule, receiver) = dryer_with_rule(too_hot()).await;
    let mute = format!("alert-rules/{rule}/mute");
    unit.api.post(&mute, &json!({"forSeconds": 3600})).await.expect(200);
    unit.save(&json!([exhaust(-3, 210.0), exhaust(-2, 130.0), exhaust(-1, 220.0)])).await;
    assert_eq!(column(&alerts_of(&unit).await, "/announcedAt"), json!([null, null]));

    unit.api.post(&mute, &json!({"forSeconds": 1})).await.expect(200);
    let events = receiver.events(2).await;
    let own: Vec<_> =
        events.into_iter().filter(|event| event["data"]["ruleId"] == rule.as_str()).collect();
    assert_eq!(column(&own, "/type"), json!(["AlertRaised"]));
    assert_eq!(column(&own, "/data/value"), json!([220.0]));
}
