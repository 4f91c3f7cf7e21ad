//! Tests of forms and buttons when two people edit the same thing.

use harness::text;
use serde_json::json;

use super::NO_ERRORS;
use crate::{new_member, workspace};

#[tokio::test]
async fn a_form_does_not_overwrite_another_s_change_unasked_and_keeps_what_was_typed() {
    let api = workspace().await;
    let person = new_member(&api, "admin", "Editor").await;
    let browser = harness::Browser::signed_in(&person).await;
    let unit = api.dryer().await;
    let (_receiver, channel) = api.webhook(&[]).await;
    let rule = json!({"name": "R", "groupId": unit.group, "metric": "efficiency", "below": 0.5});
    let rule = api.create("alert-rules", &rule).await;
    let group = &unit.group;
    let dataset = &unit.dataset;
    let forms = [
        (format!("/units/{group}/setup"), format!("groups/{group}"), "name", "Save"),
        (
            format!("/datasets/{dataset}"),
            format!("datasets/{dataset}"),
            "name",
            "Save as a new version",
        ),
        (format!("/rules/{rule}"), format!("alert-rules/{rule}"), "name", "Save the rule"),
        (format!("/channels/{channel}"), format!("channels/{channel}"), "name", "Save the channel"),
        ("/prices".into(), "prices".into(), "currency", "Save"),
        ("/account".into(), "me".into(), "name", "Save"),
    ];
    for (page, path, field, save) in forms {
        let stored = async || person.api.read(&path).await;
        browser.open(&page).await;
        browser.fill(&[(field, "EUR")]).await;
        let mut theirs = stored().await;
        theirs[field] = json!("CHF");
        person.api.update(&path, &theirs).await;

        browser.press(save).await;
        browser.sees("Someone else has changed this").await;
        assert_eq!(browser.value_of(field).await, "EUR", "{page}");
        assert_eq!(stored().await[field], "CHF", "{page}");
        browser.press(save).await;
        browser.sees("Done.").await;
        assert_eq!(stored().await[field], "EUR", "{page}");
    }

    // A refusal for a typing error must not move the form on to a version that the user has not seen.
    browser.open("/prices").await;
    api.update("prices", &json!({"currency": "CHF"})).await;
    browser.fill(&[("fuelPerKwh", "dear")]).await;
    browser.press("Save").await;
    browser.text_of(".error").await;
    browser.fill(&[("fuelPerKwh", "0.05")]).await;
    browser.press("Save").await;
    browser.sees("Someone else has changed this").await;
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_button_does_not_delete_what_another_has_changed_since_the_page_was_opened() {
    let (api, browser) = super::signed_in("admin").await;
    let unit = api.dryer().await;
    let group = &unit.group;
    let (_receiver, channel) = api.webhook(&[]).await;
    let rule = json!({"name": "R", "groupId": group, "metric": "efficiency", "below": 0.5});
    let rule = api.create("alert-rules", &rule).await;
    let device = api.wait_for(&format!("groups/{group}/devices"), 1).await.remove(0);
    let buttons = [
        ("/rules".into(), format!("alert-rules/{rule}"), "Delete"),
        (format!("/channels/{channel}"), format!("channels/{channel}"), "Delete this channel"),
        (format!("/units/{group}/devices"), format!("devices/{}", text(&device["id"])), "Delete"),
        (format!("/units/{group}/setup"), format!("groups/{group}"), "Delete this unit"),
    ];
    for (page, path, delete) in buttons {
        browser.open(&page).await;
        let mut theirs = api.read(&path).await;
        theirs["name"] = json!("Theirs");
        api.update(&path, &theirs).await;

        browser.script("window.confirm = () => true").await;
        browser.press(delete).await;
        browser.sees("nothing was done").await;
        api.read(&path).await;
        browser.script("window.confirm = () => true").await;
        browser.press(delete).await;
        api.wait_for_status(&path, 404).await;
    }
}

#[tokio::test]
async fn a_role_button_does_not_overwrite_a_role_that_another_has_set() {
    let (api, browser) = super::signed_in("admin").await;
    new_member(&api, "viewer", "Newest").await;
    let members = api.read("members").await;
    let viewer = members["items"].as_array().unwrap().iter().find(|one| one["role"] == "viewer");
    let id = text(&viewer.unwrap()["id"]);
    let path = format!("members/{id}");
    browser.open("/members").await;
    api.update(&path, &json!({"role": "admin"})).await;
    browser.click(&format!("[value='{id}'] ~ [value=engineer]")).await;
    browser.sees("nothing was done").await;
    assert_eq!(api.read(&path).await["role"], "admin");
}

#[tokio::test]
async fn the_dataset_form_asks_whether_the_plant_changed_and_reads_the_unit_s_clock() {
    let (api, browser) = super::signed_in("engineer").await;
    let unit = api.unit(&harness::dryer_dataset(), json!({"timeZone": "Europe/Berlin"})).await;
    let path = format!("datasets/{}", unit.dataset);
    browser.open(&format!("/{path}")).await;
    browser.fill(&[("edit", "change")]).await;
    browser.press("Save as a new version").await;
    browser.sees("Say when the plant changed").await;
    browser.fill(&[("validFrom", "2025-06-02")]).await;
    browser.press("Save as a new version").await;
    browser.sees("2025-06-02 00:00:00").await;
    assert_eq!(api.read(&path).await["validFrom"], "2025-06-01T22:00:00Z");

    browser.press("Save as a new version").await;
    browser.sees("version 3").await;
    let corrected = api.read(&path).await;
    assert_eq!(crate::column(corrected["earlier"].as_array().unwrap(), "/version"), json!([1]));
}
