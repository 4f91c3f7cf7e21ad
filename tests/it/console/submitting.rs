//! Tests that a form acts once, and says truly what it has done.

use harness::{Browser, text};
use serde_json::json;

use super::{NO_ERRORS, open, signed_in};
use crate::{assert_contains, new_member, reading};

/// Sends the form of this action three times at once, as a browser may, and then presses its button.
async fn submit_repeatedly(browser: &Browser, action: &str) {
    let button = format!("button[name=do][value={action}]");
    let send = format!(
        "((button) => Promise.all([1, 2, 3].map(() => fetch(location.href, {{method: 'POST', redirect: 'manual', body: new URLSearchParams(new FormData(button.form, button))}}).then((answer) => answer.type))))(document.querySelector('{button}'))"
    );
    assert_eq!(browser.script(&send).await, json!(vec!["opaqueredirect"; 3]), "{action}");
    browser.script("window.confirm = () => true").await;
    browser.click(&button).await;
}

#[tokio::test]
async fn a_repeated_submission_and_a_reload_act_once() {
    let (api, browser) = signed_in("admin").await;
    let unit = api.dryer().await;
    let receiver = harness::Receiver::start().await;
    let dataset = format!("datasets/{}", unit.dataset);
    let name = [("name", "Second")];
    let forms: [(_, &[_], _, _); 7] = [
        (format!("/units/{}/devices", unit.group), &name, "add", unit.path("devices")),
        ("/members".into(), &name, "issue", "tokens".into()),
        ("/members".into(), &[("email", "new@example.com")], "invite", "invitations".into()),
        (
            "/channels?kind=webhook".into(),
            &[name[0], ("url", &receiver.url)],
            "save",
            "channels".into(),
        ),
        (format!("/{dataset}"), &[("text", "Checked")], "comment", format!("{dataset}/comments")),
        (format!("/units/{}/setup", unit.group), &[], "copy", "groups".into()),
        ("/reports".into(), &[], "order", "reports".into()),
    ];
    for (page, fields, action, list) in forms {
        let before = api.all(&list, 100).await.len();
        browser.open(&page).await;
        browser.script("document.querySelector('#copy-name')?.setAttribute('value', 'Copy')").await;
        browser.fill(fields).await;
        submit_repeatedly(&browser, action).await;
        browser.text_of(if action == "order" { "h1 + .badge" } else { ".banner" }).await;
        browser.reload().await;
        assert_eq!(api.all(&list, 100).await.len(), before + 1, "{list}");
    }
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_new_token_is_shown_once_and_outlasts_a_reload() {
    let (api, browser) = signed_in("engineer").await;
    let unit = api.dryer().await;
    open(&browser, &unit, "/devices").await;
    submit_repeatedly(&browser, "renew").await;
    let token = browser.text_of(".copy pre").await;
    browser.reload().await;
    assert_eq!(browser.texts_of(".copy").await, [""; 0]);
    api.with_token(&token).send_until_status(&reading(0, 80.0), 202).await;
}

#[tokio::test]
async fn what_cannot_happen_is_not_called_done() {
    let (api, browser) = signed_in("admin").await;
    let viewer = new_member(&api, "viewer", "Viewer").await;
    browser.open("/members").await;
    browser.fill(&[("email", &viewer.email.to_uppercase()), ("role", "engineer")]).await;
    browser.press("Invite").await;
    assert_contains(&browser.error_at("email").await, "a member already, as viewer");
    browser.fill(&[("email", "new@example.com")]).await;
    browser.press("Invite").await;
    browser.sees("no mail was sent. There is no shared mail channel").await;

    browser.open("/account").await;
    browser.fill(&[("phone", "+49 151 2345678")]).await;
    browser.press("Send me a code").await;
    assert_contains(&browser.error_at("phone").await, "no shared SMS channel");

    let run = text(&api.dryer().await.save(&reading(0, 80.0)).await["runId"]).to_owned();
    api.update("prices", &json!({"currency": "EUR", "fuelPerKwh": 0.05})).await;
    browser.open(&format!("/runs/{run}/what-if")).await;
    browser.fill(&[("hoursPerYear", "6000")]).await;
    browser.press("Compare").await;
    assert_contains(&browser.error_at("hoursPerYear").await, "the hours alone change nothing");
    for (exhaust_temp, way) in [("110", "falls"), ("150", "rises")] {
        browser.fill(&[("parameters.exhaustTemp", exhaust_temp)]).await;
        browser.press("Compare").await;
        browser.sees(&format!("Cost {way} by")).await;
        browser.sees(&format!("Fossil CO₂ {way} by")).await;
    }
}

#[tokio::test]
async fn an_error_is_beside_its_field_in_the_form_s_words() {
    let (api, browser) = signed_in("admin").await;
    api.dryer().await;
    let rule = [("name", "Low"), ("metric", "efficiency"), ("below", "60")];
    let smtp = [("name", "Mail"), ("host", "127.0.0.1"), ("from", "heat@example.com")];
    for (page, good, field, wrong, error) in [
        ("/rules?kind=limit", rule, "forSeconds", "-5", "Give 0 or more minutes, up to a year."),
        ("/rules?kind=limit", rule, "below", "600", "Below is in per cent, such as 80."),
        ("/rules?kind=limit", rule, "clearAt", "50", "Clears at must not be below the limit."),
        ("/channels?kind=smtp", smtp, "port", "99999", "Give a whole number from 0 to 65,535."),
    ] {
        browser.open(page).await;
        browser.fill(&good).await;
        browser.fill(&[(field, wrong)]).await;
        browser.click("button[value=save]").await;
        assert_eq!(browser.error_at(field).await, error);
    }
}
