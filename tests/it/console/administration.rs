//! Tests of the pages for workspaces, users, the audit log and own events.

use harness::{Browser, Cluster, PASSWORD, text};
use serde_json::json;

use super::{NO_ERRORS, signed_in};
use crate::{assert_contains, assert_lacks, column};

#[tokio::test]
async fn the_instance_administrator_manages_workspaces_and_users_and_pauses_dispatch() {
    let (_cluster, node) = Cluster::whole().await;
    let api = &node.api;
    let admin = api.person(api, "admin", "Admin").await;
    api.update(&format!("users/{}", admin.id), &json!({"instanceAdmin": true})).await;
    let other = api.new_workspace().await;
    let user = api.person(&other, "viewer", "Other").await;
    other.create("invitations", &json!({"email": "theirs@example.com", "role": "viewer"})).await;
    other.create("tokens", &json!({"name": "Their dashboard", "role": "viewer"})).await;
    let browser = Browser::signed_in(&admin).await;
    browser.open("/members").await;
    for theirs in ["theirs@example.com", "Their dashboard"] {
        assert_lacks(&browser.text_of("main").await, theirs);
    }

    browser.press("Users").await;
    browser.press("Block").await;
    browser.sees("Unblock").await;
    user.api.wait_for_status("me", 401).await;
    browser.press("Unblock").await;
    browser.text_of("button[value=block]").await;
    browser.press("Password link").await;
    api.follow_link(&browser.text_of(".copy pre").await, "Other").await;

    browser.press("Workspaces").await;
    browser.press("Suspend").await;
    browser.sees("suspended").await;
    other.wait_for_status("groups", 403).await;
    browser.press("Restore").await;
    other.wait_for_status("groups", 200).await;
    browser.script("document.querySelector('#add-name').value = 'North'").await;
    browser.press("Add a workspace").await;
    browser.fill(&[("email", "north@example.com")]).await;
    browser.press("Invite").await;
    browser.sees("No mail was sent, so hand over the link below").await;
    browser.fill(&[("confirm", "South")]).await;
    browser.press("Delete the workspace").await;
    browser.error_at("confirm").await;
    browser.fill(&[("confirm", "North")]).await;
    browser.press("Delete the workspace").await;
    browser.sees("deleted; erased in").await;

    api.update("admin/dispatch", &json!({"paused": true})).await;
    let (_receiver, channel) = api.webhook(&[]).await;
    browser.open(&format!("/channels/{channel}")).await;
    browser.press("Send a test").await;
    browser.sees("has paused dispatch").await;
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_workspace_that_cannot_go_with_its_only_member_is_not_kept_in_silence() {
    let (_cluster, node) = Cluster::whole().await;
    let admin = node.api.person(&node.api, "admin", "Admin").await;
    let browser = Browser::signed_in(&admin).await;
    browser.open("/account").await;
    browser.click("details:has([name^='workspaces.']) > summary").await;
    browser.click("[name^='workspaces.']").await;
    browser
        .script(&format!("document.querySelector('#delete-password').value = '{PASSWORD}'"))
        .await;
    browser.press("Delete my account").await;
    browser.sees("holds the instance administrator's token, so it cannot be deleted").await;
    admin.api.read("me").await;
}

#[tokio::test]
async fn an_own_event_is_sent_or_cancelled_and_the_audit_log_says_by_whom() {
    let (api, browser) = signed_in("admin").await;
    browser.open("/events").await;
    browser.fill(&[("name", "ShiftEnded")]).await;
    browser.press("Add the type").await;
    browser.sees("Send one").await;
    let (receiver, _) = api.webhook(&["ShiftEnded"]).await;
    browser.fill(&[("delaySeconds", "60"), ("key", "night/1")]).await;
    browser.press("Send the event").await;
    browser.press("Cancel").await;
    browser.sees("No event is waiting").await;
    browser.fill(&[("data", r#"{"shift": "day"}"#)]).await;
    browser.press("Send the event").await;
    assert_eq!(column(&receiver.events(1).await, "/data/shift"), json!(["day"]));

    browser.open("/audit").await;
    let log = text(&browser.script("document.querySelector('table').innerText").await).to_owned();
    assert_contains(&log, "Member");
    assert_contains(&log, "Added: event type");
    assert_eq!(browser.errors().await, NO_ERRORS);
}
