//! Tests of comments and follows.

use harness::{MailServer, dryer_dataset, text, until};
use serde_json::{Value, json};

use crate::alerts::{exhaust, rule, too_hot};
use crate::{column, instance_admin, new_member, workspace};

#[tokio::test]
async fn threads_are_six_deep_signed_by_today_s_names_and_hide_a_blocked_user() {
    let operator = instance_admin().await;
    let plant = workspace().await;
    let day = operator.person(&plant, "engineer", "Day").await;
    let night = operator.person(&plant, "engineer", "Night").await;
    let thread = format!("datasets/{}/comments", plant.create("datasets", &dryer_dataset()).await);
    let first = day.api.create(&thread, &json!({"text": "1"})).await;
    day.api.create(&thread, &json!({"text": "aside"})).await;
    let mut parent = first.clone();
    for depth in 2..=6 {
        let author = if depth == 2 { &night } else { &day };
        let draft = json!({"text": depth.to_string(), "parentId": parent});
        parent = author.api.create(&thread, &draft).await;
    }
    day.api
        .post(&thread, &json!({"text": "7", "parentId": parent}))
        .await
        .expect_problem(422, "at most 6");
    let comments = plant.all(&thread, 2).await;
    assert_eq!(column(&comments, "/text"), json!(["1", "2", "3", "4", "5", "6", "aside"]));
    assert_eq!(column(&comments, "/depth"), json!([1, 2, 3, 4, 5, 6, 1]));

    let second = async |field: &str| plant.all(&thread, 10).await[1][field].clone();
    night.api.update("me", &json!({"name": "Ночная смена"})).await;
    until("the new name signs", async || second("authorName").await == "Ночная смена").await;
    night.api.put(&format!("comments/{first}"), &json!({"text": "mine now"})).await.expect(403);
    night.api.delete(&format!("comments/{first}")).await.expect(403);
    for blocked in [true, false] {
        operator.update(&format!("users/{}", night.id), &json!({"blocked": blocked})).await;
        until("the block shows", async || second("hidden").await == blocked).await;
        assert_eq!(second("text").await, if blocked { Value::Null } else { json!("2") });
        assert_eq!(second("authorName").await.is_null(), blocked);
    }
    day.api.remove(&format!("comments/{first}")).await;
    assert_eq!(column(&plant.all(&thread, 10).await[..2], "/text"), json!([null, "2"]));
}

#[tokio::test]
async fn a_comment_tells_the_owner_and_the_parent_s_author_and_never_the_writer_or_the_text() {
    let plant = workspace().await;
    let mail = MailServer::start(&[]).await;
    let owner = new_member(&plant, "engineer", "Owner").await;
    let other = new_member(&plant, "engineer", "Other").await;
    plant.create("channels", &mail.channel()).await;
    let (receiver, _) = plant.webhook(&["CommentAdded"]).await;
    let unit = owner.api.dryer().await;
    rule(&unit, too_hot()).await;
    unit.send(&exhaust(0, 210.0)).await;
    let thread = format!("alerts/{}/comments", text(&plant.wait_for("alerts", 1).await[0]["id"]));

    let question = other.api.create(&thread, &json!({"text": "Is the damper stuck?"})).await;
    let draft = json!({"text": "The damper is free", "parentId": question});
    let answer = owner.api.create(&thread, &draft).await;
    let own_reply =
        owner.api.create(&thread, &json!({"text": "The damper, again", "parentId": answer})).await;
    let both =
        other.api.create(&thread, &json!({"text": "Damper noted", "parentId": answer})).await;
    let events = receiver.events(4).await;
    for (comment, told) in [
        (question, json!([owner.id])),
        (answer, json!([other.id])),
        (own_reply, json!([])),
        (both, json!([owner.id])),
    ] {
        let mut deliveries = plant.all(&format!("deliveries?subjectId={comment}"), 10).await;
        deliveries.retain(|delivery| delivery["actionId"].is_null());
        assert_eq!(column(&deliveries, "/recipient"), told);
    }
    let sent = mail.mail(&other.email, "New comment on Unit: Hot exhaust").await;
    assert!(!format!("{events:?}{sent}").to_lowercase().contains("damper"));
}

#[tokio::test]
async fn followers_hear_of_each_version_and_of_a_unit_s_alerts_once() {
    let plant = workspace().await;
    let mail = MailServer::start(&[]).await;
    let follower = new_member(&plant, "viewer", "Follower").await;
    let leaver = new_member(&plant, "viewer", "Leaver").await;
    let channel = plant.create("channels", &mail.channel()).await;
    let (receiver, _) = plant.webhook(&["DatasetPublished"]).await;
    let unit = plant.dryer().await;
    receiver.wait_for(1).await;
    for person in [&follower, &leaver] {
        person.api.create("me/follows", &json!({"datasetId": unit.dataset})).await;
    }
    leaver.api.remove(&format!("members/{}", leaver.id)).await;
    let second = unit.update_dataset(&dryer_dataset()).await;
    let events = receiver.events(2).await;
    assert_eq!(column(&events, "/data/version"), json!([1, 2]));
    assert_eq!(events[1]["data"]["firstPublishedAt"], second["createdAt"]);
    mail.mail(&follower.email, "Drum: version 2").await;
    let skipped =
        plant.wait_for(&format!("deliveries?status=skipped&recipient={}", leaver.id), 1).await;
    assert_eq!(skipped[0]["lastError"], "the user has left the workspace");

    follower.api.create("me/follows", &json!({"groupId": unit.group})).await;
    for to in [json!("followers"), json!({"user": follower.id})] {
        let draft = json!({"event": "AlertRaised", "channelId": channel, "to": to});
        plant.create("actions", &draft).await;
    }
    rule(&unit, too_hot()).await;
    unit.send(&exhaust(0, 210.0)).await;
    mail.mail(&follower.email, "[warning] Unit: Hot exhaust").await;
    assert_eq!(plant.all("deliveries?event=AlertRaised", 10).await.len(), 1);
}
