//! Tests that forms, alerts and exports are in the user's units of measure.

use harness::{dryer_dataset, text, until};
use serde_json::json;

use super::{NO_ERRORS, open, signed_in, switch_units};
use crate::{HOUR, assert_contains, assert_lacks, assert_near, between, column, reading};

#[tokio::test]
async fn a_limit_in_fahrenheit_is_kept_as_typed_and_its_alert_outlasts_a_new_severity() {
    let (api, browser) = signed_in("admin").await;
    let unit =
        api.unit(&dryer_dataset(), json!({"bindings": {"exhaustTemp": {"unit": "°F"}}})).await;
    let (receiver, _) = api.webhook(&["AlertRaised", "AlertResolved"]).await;
    switch_units(&browser, "US").await;
    browser.open("/rules?kind=limit").await;
    let figures = browser.texts_of("[name=metric] option").await;
    assert!(figures.len() < 30 && !figures.concat().contains("Steam"), "{figures:?}");
    browser.fill(&[("name", "Hot"), ("metric", "inputs.exhaustTemp"), ("above", "400")]).await;
    browser.press("Save the rule").await;
    browser.sees("Exhaust temp above 400 °F").await;

    for fahrenheit in [400, 410] {
        unit.save(&json!({"values": {"exhaustTemp": fahrenheit}})).await;
    }
    let alert = api.wait_for("alerts", 1).await.remove(0);
    assert_eq!(alert["summary"], "Exhaust temp is 410 °F, above 400 °F");
    assert_contains(&receiver.events(1).await[0].to_string(), "above 400 °F");

    switch_units(&browser, "SI").await;
    browser.press("Hot").await;
    assert_eq!(browser.value_of("above").await, "400");
    browser.fill(&[("severity", "critical")]).await;
    browser.press("Save the rule").await;
    browser.sees("Done.").await;
    let path = format!("alerts/{}", text(&alert["id"]));
    assert_eq!(api.read(&path).await["resolvedAt"], json!(null));
    unit.save(&json!({"values": {"exhaustTemp": 400}})).await;
    until("the alert ends at its limit", async || !api.read(&path).await["resolvedAt"].is_null())
        .await;
    assert_eq!(column(&receiver.events(2).await, "/type"), json!(["AlertRaised", "AlertResolved"]));
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_form_is_read_in_the_units_that_it_was_shown_in() {
    let (api, browser) = signed_in("engineer").await;
    api.dryer().await;
    browser.open("/rules?kind=limit").await;
    browser.fill(&[("name", "Hot"), ("metric", "inputs.exhaustTemp"), ("above", "200")]).await;
    let other_tab = "fetch('/units-of-measure', {method: 'POST', body: new URLSearchParams({do: 'us'})}).then((answer) => answer.ok)";
    assert_eq!(browser.script(other_tab).await, true);
    browser.press("Save the rule").await;
    browser.sees("Exhaust temp above 200 °C").await;
    assert_eq!(browser.text_of(".switch [aria-pressed=true]").await, "US");
    assert_near(&api.all("alert-rules", 10).await[0]["above"], 200.0, 0.0);
}

#[tokio::test]
async fn an_export_and_the_assumptions_are_in_the_chosen_units_and_the_unit_s_zone() {
    let (api, browser) = signed_in("viewer").await;
    let group =
        json!({"timeZone": "America/Chicago", "bindings": {"fuelFlow": {}, "exhaustTemp": {}}});
    let unit = api.unit(&dryer_dataset(), group).await;
    unit.save(&json!([reading(12 * HOUR, 80.0), reading(13 * HOUR, 80.0)])).await;
    switch_units(&browser, "US").await;
    open(&browser, &unit, &format!("?{}", between(5 * HOUR, 29 * HOUR))).await;
    let download = "fetch([...document.links].find((link) => link.text === 'Runs as CSV')).then(async (answer) => [answer.headers.get('content-disposition'), await answer.text()])";
    let file = browser.script(download).await;
    assert_contains(text(&file[0]), "Unit runs in US units 2025-06-01 to 2025-06-01.csv");
    let row = crate::history::export::rows(text(&file[1])).remove(0);
    assert_eq!(row["timestamp"], "2025-06-01T07:00:00-05:00");
    assert_eq!(row["Exhaust temp [°F]"], "266");

    for link in ["Open this run", "Savings"] {
        open(&browser, &unit, "").await;
        browser.press(link).await;
        browser.sees("°F").await;
        assert_lacks(&browser.text_of("main").await, "°C");
    }
}

#[tokio::test]
async fn a_new_severity_changes_neither_the_limit_nor_the_units_of_a_rule_from_the_api() {
    let (api, browser) = signed_in("engineer").await;
    let group = api.dryer().await.group;
    let rule = json!({"name": "Hot", "groupId": group, "metric": "inputs.exhaustTemp", "above": 204.4444444});
    let rule = api.create("alert-rules", &rule).await;
    for (units, severity) in [("SI", "critical"), ("US", "info")] {
        switch_units(&browser, units).await;
        browser.open(&format!("/rules/{rule}")).await;
        browser.fill(&[("severity", severity)]).await;
        browser.press("Save the rule").await;
        browser.sees("Done.").await;
        let stored = api.read(&format!("alert-rules/{rule}")).await;
        assert_eq!(
            json!([stored["above"], stored["units"], stored["severity"]]),
            json!([204.4444444, null, severity])
        );
    }
}
