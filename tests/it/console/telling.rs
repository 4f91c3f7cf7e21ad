//! Tests of the pages that say who was told of an alert, and why someone was not.

use harness::{Browser, MailServer, dryer_values, text, until};
use serde_json::json;

use super::{NO_ERRORS, signed_in};
use crate::{assert_contains, assert_lacks, new_member, workspace};

#[tokio::test]
async fn the_log_names_people_and_a_replayed_raise_says_that_its_alert_has_ended() {
    let (api, browser) = signed_in("admin").await;
    let operator = new_member(&api, "viewer", "Operator").await;
    let mails = MailServer::start(&[]).await;
    let channel = api.create("channels", &mails.channel()).await;
    for to in [json!({"user": operator.id}), json!({"address": "shift@example.com"})] {
        api.create("actions", &json!({"event": "AlertRaised", "channelId": channel, "to": to}))
            .await;
    }
    let unit = api.dryer().await;
    let rule =
        json!({"name": "Much", "groupId": unit.group, "metric": "inputs.fuelFlow", "above": 90});
    let rule = api.create("alert-rules", &rule).await;
    unit.save(&json!({"values": dryer_values(95.0)})).await;
    mails.mail(&operator.email, "Much").await;

    browser.open("/alerts").await;
    browser.press("Much").await;
    browser.sees(&format!("Operator\n{}", operator.email)).await;
    unit.save(&json!({"values": dryer_values(80.0)})).await;
    browser.sees("Resolved. ").await;
    api.remove(&format!("alert-rules/{rule}")).await;
    browser.sees("Its rule has been deleted").await;
    assert_eq!(browser.texts_of("a[href^='/rules/'], [value=mute]").await, [""; 0]);

    browser.open("/deliveries").await;
    browser.fill(&[("recipient", "shift")]).await;
    browser.press("Search").await;
    until("the address is found by its start", async || {
        browser.texts_of("td[data-title=To]").await == ["shift@example.com"]
    })
    .await;
    browser.fill(&[("recipient", &operator.email.to_uppercase())]).await;
    browser.press("Search").await;
    browser.sees(&format!("Operator\n{}", operator.email)).await;
    assert_lacks(&browser.text_of("table").await, &operator.id);
    browser.press("Replay those that are failed, held or waiting").await;
    browser.sees("Nothing was replayed").await;
    browser.press("AlertRaised").await;
    browser.press("Replay").await;
    let replayed = mails.mail(&operator.email, "[since resolved]").await;
    assert_contains(&replayed.to_string(), "This alert was resolved at");
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_muted_alert_says_why_nobody_was_told() {
    let (api, browser) = signed_in("engineer").await;
    api.webhook(&["AlertRaised"]).await;
    let unit = api.dryer().await;
    let rule =
        json!({"name": "Much", "groupId": unit.group, "metric": "inputs.fuelFlow", "above": 90});
    let rule = api.create("alert-rules", &rule).await;
    api.post(&format!("alert-rules/{rule}/mute"), &json!({"forSeconds": 3600})).await.expect(200);
    unit.save(&json!({"values": dryer_values(95.0)})).await;
    browser.open(&format!("/alerts/{}", text(&api.wait_for("alerts", 1).await[0]["id"]))).await;
    browser.sees("Nobody, since its rule has been muted").await;
}

#[tokio::test]
async fn a_removed_member_s_open_page_says_so() {
    let api = workspace().await;
    let person = new_member(&api, "viewer", "Leaver").await;
    api.dryer().await;
    let browser = Browser::signed_in(&person).await;
    api.remove(&format!("members/{}", person.id)).await;
    browser.sees("You are not in that workspace").await;
    assert_lacks(&browser.text_of("body").await, "does not answer");
}

#[tokio::test]
async fn an_smtp_login_is_removed_by_emptying_its_user_name() {
    let (api, browser) = signed_in("admin").await;
    let mails = MailServer::start(&[]).await;
    let mut channel = mails.channel();
    crate::merge(&mut channel, &json!({"username": "heat", "password": "a password"}));
    let channel = api.create("channels", &channel).await;
    browser.open(&format!("/channels/{channel}")).await;
    browser.fill(&[("username", "")]).await;
    browser.press("Save the channel").await;
    browser.sees("Done.").await;
    browser.press("Send a test").await;
    browser.sees("delivered").await;
}
