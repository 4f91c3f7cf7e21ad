//! Tests of the pages for alerts, notifications and tokens.

use harness::{Receiver, dryer_values, text};
use serde_json::json;

use super::{NO_ERRORS, signed_in, switch_units};
use crate::{assert_near, number};

#[tokio::test]
async fn an_alert_goes_from_its_rule_through_a_failed_delivery_to_its_acknowledgement() {
    let (api, browser) = signed_in("admin").await;
    let unit = api.dryer().await;
    let receiver = Receiver::start().await;
    receiver.answer(400);
    browser.open("/channels").await;
    browser.press("Webhook").await;
    browser.fill(&[("name", "Hook"), ("url", &receiver.url)]).await;
    browser.press("Save the channel").await;
    browser.sees("whsec_").await;
    browser.press("Who is told").await;
    browser.press("Add").await;
    browser.sees("Done.").await;
    switch_units(&browser, "US").await;
    browser.open("/rules").await;
    browser.press("A figure past a limit").await;
    browser.fill(&[("name", "Hot"), ("metric", "inputs.exhaustTemp"), ("above", "248")]).await;
    browser.press("Save the rule").await;
    browser.sees("Exhaust temp above 248 °F").await;
    assert_near(&api.all("alert-rules", 10).await[0]["above"], 120.0, 0.0);

    browser.press("A sensor is doubted or missing").await;
    browser.fill(&[("name", "Stack probe"), ("sensors", "exhaustTemp")]).await;
    browser.press("Save the rule").await;
    browser.sees("Exhaust temp is doubted or missing").await;

    browser.open("/").await;
    browser.sees("no readings yet").await;
    unit.save(&json!({"values": dryer_values(80.0)})).await;
    browser.sees(&format!("{:.1} %", 100.0 * number(&unit.latest().await["efficiency"]))).await;
    browser.sees("1 open alert").await;

    browser.press("Alerts").await;
    browser.press("Hot").await;
    browser.sees("failed").await;
    browser.press("Acknowledge").await;
    browser.sees("Acknowledged by Member").await;
    browser.fill(&[("text", "Damper opened")]).await;
    browser.press("Comment").await;
    browser.sees("Member · ").await;
    let alert = api.all("alerts", 10).await.remove(0);
    assert_eq!(
        api.all(&format!("alerts/{}/comments", text(&alert["id"])), 10).await[0]["text"],
        "Damper opened"
    );

    receiver.answer(200);
    browser.press("AlertRaised").await;
    browser.press("Replay").await;
    browser.sees("delivered").await;
    assert_eq!(receiver.received().len(), 2);
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn an_admin_makes_and_revokes_a_token_and_signs_out() {
    let (api, browser) = signed_in("admin").await;
    browser.open("/members").await;
    browser.fill(&[("name", "Dashboard")]).await;
    browser.press("Make a token").await;
    let program = api.with_token(&browser.text_of(".copy pre").await);
    program.read("groups").await;
    browser.press("Revoke").await;
    browser.sees("Done.").await;
    program.wait_for_status("groups", 401).await;

    browser.open("/account").await;
    browser.press("Sign out").await;
    browser.sees("I forgot my password").await;
    browser.open("/members").await;
    assert_eq!(browser.path().await, "/sign-in");
}
