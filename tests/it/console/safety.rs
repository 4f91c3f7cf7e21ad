use harness::{Answer, Servers, dryer_dataset, dryer_values, text};
use reqwest::Method;
use serde_json::json;

use super::{NO_ERRORS, signed_in};
use crate::workspace;

const MARKUP: &str = "</script><b id=\"ours\">'$(x)</b>";

#[tokio::test]
async fn users_text_stays_text_on_every_page_that_shows_it() {
    let (api, browser) = signed_in("admin").await;
    let mut dataset = dryer_dataset();
    (dataset["name"], dataset["comment"]) = (json!(MARKUP), json!(MARKUP));
    let unit = api.unit(&dataset, json!({})).await;
    let group = json!({"name": MARKUP, "datasetId": unit.dataset, "bindings": {"fuelFlow": {}, "exhaustO2": {"from": MARKUP, "optional": true}}});
    api.put(&format!("groups/{}", unit.group), &group).await.expect(200);
    api.webhook(&["AlertRaised"]).await;
    let rule = api.create("alert-rules", &json!({"name": MARKUP, "groupId": unit.group, "metric": "inputs.fuelFlow", "above": 1})).await;
    let run = text(&unit.save(&json!({"values": dryer_values(80.0)})).await["runId"]).to_owned();
    let [alert, delivery] =
        [api.has("alerts", 1).await, api.has("deliveries?event=AlertRaised", 1).await]
            .map(|items| text(&items[0]["id"]).to_owned());
    api.create(&format!("alerts/{alert}/comments"), &json!({"text": MARKUP})).await;

    let of_unit =
        ["", "/runs", "/setup", "/devices"].map(|tab| format!("/units/{}{tab}", unit.group));
    let of_one = [
        ("runs", &run),
        ("datasets", &unit.dataset),
        ("alerts", &alert),
        ("rules", &rule),
        ("deliveries", &delivery),
    ]
    .map(|(kind, id)| format!("/{kind}/{id}"));
    for path in ["/", "/alerts", "/rules", "/deliveries"]
        .map(str::to_owned)
        .into_iter()
        .chain(of_unit)
        .chain(of_one)
    {
        browser.open(&path).await;
        browser.sees(MARKUP).await;
        browser.charts().await;
        assert_eq!(
            browser.script("document.querySelector('#ours') === null").await,
            true,
            "{path}"
        );
    }
    assert_eq!(browser.errors().await, NO_ERRORS);

    browser.script("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'}))").await;
    assert_eq!(browser.script("'ran' in window").await, false);
    assert!(browser.errors().await.concat().contains("Content Security Policy"));
}

#[tokio::test]
async fn a_form_needs_our_own_page_and_the_role_that_the_api_asks_for() {
    let (administrator, api) = (Servers::shared().await.1, workspace().await);
    let foreign = workspace().await.dryer().await;
    let (engineer, viewer) = (
        administrator.person(&api, "engineer", "Engineer").await,
        administrator.person(&api, "viewer", "Viewer").await,
    );
    let browse = |session: &str, method, path: &str| {
        api.with_token("")
            .request(method, path)
            .header("cookie", format!("{}={session}", contracts::SESSION_COOKIE))
    };
    let save = async |session: &str, (header, value): (&str, &str)| {
        Answer::of(
            browse(session, Method::POST, "/prices")
                .header(header, value)
                .body("do=save&currency=EUR"),
        )
        .await
        .status
    };
    assert_eq!(save(&engineer.api.token, ("sec-fetch-site", "cross-site")).await, 403);
    assert_eq!(save(&engineer.api.token, ("origin", "http://127.0.0.1:1")).await, 403);
    assert_eq!(save(&viewer.api.token, ("sec-fetch-site", "same-origin")).await, 403);
    assert_eq!(api.get("prices").await.body["currency"], json!(null));
    assert_eq!(save(&engineer.api.token, ("sec-fetch-site", "same-origin")).await, 200);
    assert_eq!(api.get("prices").await.body["currency"], "EUR");

    for (path, status) in [
        (format!("/units/{}", foreign.group), 404),
        ("/units/1".into(), 404),
        ("/operations".into(), 403),
        ("/deliveries".into(), 403),
    ] {
        assert_eq!(
            Answer::of(browse(&viewer.api.token, Method::GET, &path)).await.status,
            status,
            "{path}"
        );
    }
}
