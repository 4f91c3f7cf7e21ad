//! Tests of the console's escaping, origin checks and handling of passwords.

use harness::{Answer, PASSWORD, Proxy, dryer_dataset, dryer_values, text, until};
use reqwest::Method;
use serde_json::json;

use super::{NO_ERRORS, recorded_browser, signed_in};
use crate::{new_member, shared_servers, workspace};

const MARKUP: &str = "</script><b id=\"ours\">'$(x)</b>";

#[tokio::test]
async fn users_text_stays_text_on_every_page_that_shows_it() {
    let (api, browser) = signed_in("admin").await;
    let mut dataset = dryer_dataset();
    dataset["name"] = json!(MARKUP);
    dataset["comment"] = json!(MARKUP);
    let unit = api.unit(&dataset, json!({})).await;
    let group = json!({"name": MARKUP, "datasetId": unit.dataset, "bindings": {"fuelFlow": {}, "exhaustO2": {"from": MARKUP, "optional": true}}});
    api.update(&format!("groups/{}", unit.group), &group).await;
    api.webhook(&["AlertRaised"]).await;
    let rule = api.create("alert-rules", &json!({"name": MARKUP, "groupId": unit.group, "metric": "inputs.fuelFlow", "above": 1})).await;
    let run = text(&unit.save(&json!({"values": dryer_values(80.0)})).await["runId"]).to_owned();
    let [alert, delivery] =
        [api.wait_for("alerts", 1).await, api.wait_for("deliveries?event=AlertRaised", 1).await]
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
    let lists = ["/", "/alerts", "/rules", "/deliveries", "/datasets", "/audit"].map(str::to_owned);
    for path in lists.into_iter().chain(of_unit).chain(of_one) {
        browser.open(&path).await;
        browser.sees(MARKUP).await;
        browser.charts().await;
        let is_escaped = browser.script("document.querySelector('#ours') === null").await;
        assert_eq!(is_escaped, true, "{path}");
    }
    assert_eq!(browser.errors().await, NO_ERRORS);

    browser.script("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'}))").await;
    assert_eq!(browser.script("'ran' in window").await, false);
    assert!(browser.errors().await.concat().contains("Content Security Policy"));
}

#[tokio::test]
async fn a_form_needs_our_own_page_and_the_role_that_the_api_asks_for() {
    let api = workspace().await;
    let foreign = workspace().await.dryer().await;
    let engineer = new_member(&api, "engineer", "Engineer").await;
    let viewer = new_member(&api, "viewer", "Viewer").await;
    let browse = |session: &str, method, path: &str| {
        let cookie = format!("{}={session}", contracts::SESSION_COOKIE);
        api.with_token("").request(method, path).header("cookie", cookie)
    };
    let save = async |session: &str, (header, value): (&str, &str)| {
        let request = browse(session, Method::POST, "/prices").header(header, value);
        Answer::of(request.body("do=save&currency=EUR")).await.status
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
        ("/retention".into(), 403),
        ("/audit".into(), 403),
        ("/users".into(), 403),
    ] {
        let answer = Answer::of(browse(&viewer.api.token, Method::GET, &path)).await;
        assert_eq!(answer.status, status, "{path}");
    }
}

/// The methods and addresses of the recorded requests.
fn request_lines(relay: &Proxy) -> String {
    let recorded = String::from_utf8_lossy(&relay.recorded()).into_owned();
    // A body has no line end, so the next request's first line follows it directly.
    let starts = recorded.match_indices("GET /").chain(recorded.match_indices("POST /"));
    starts.filter_map(|(start, _)| recorded[start..].lines().next()).collect()
}

#[tokio::test]
async fn an_import_whose_session_has_ended_leads_to_the_sign_in_page_and_back() {
    let api = workspace().await;
    let page = format!("/units/{}/import", api.dryer().await.group);
    let person = new_member(&api, "engineer", "Importer").await;
    let email = person.email.clone();
    let end_sessions = format!("DELETE FROM accounts.sessions WHERE user_id = '{}'", person.id);
    let (browser, relay) = recorded_browser(person).await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("readings.csv");
    std::fs::write(&file, "time,fuelFlow\n2025-06-01T00:00:00Z,80\n").unwrap();

    browser.open(&page).await;
    shared_servers().await.sql(&end_sessions).await;
    browser.choose_file(&file).await;
    until("the sign-in page is shown", async || browser.path().await == "/sign-in").await;
    browser.fill(&[("email", &email), ("password", PASSWORD)]).await;
    browser.press("Sign in").await;
    until("the import page is back", async || browser.path().await == page).await;

    let lines = request_lines(&relay);
    assert!(lines.contains("POST /sign-in") && !lines.contains("password="), "{lines}");
}

#[tokio::test]
async fn a_form_with_a_password_never_puts_it_in_an_address_whatever_inserted_it() {
    let api = workspace().await;
    let page = format!("/units/{}/import", api.dryer().await.group);
    let person = new_member(&api, "engineer", "Importer").await;
    let (browser, relay) = recorded_browser(person).await;
    let ways = [
        ("main", "querySelector('button').click()"),
        ("main", "submit()"),
        (".import .panels", "querySelector('button').click()"),
    ];
    for (number, (place, sending)) in ways.into_iter().enumerate() {
        browser.open(&page).await;
        let form = format!(
            "<form id=added action=/sign-in><input type=hidden name=way value={number}>\
             <input type=password name=password value=secret><button formmethod=get></button></form>"
        );
        let insert = format!("document.querySelector('{place}').innerHTML = '{form}'");
        browser.script(&format!("({insert}, document.querySelector('#added').{sending})")).await;
        until("the form is sent", async || relay.has_recorded(&format!("way={number}"))).await;
        until("its answer is shown", async || browser.path().await == "/sign-in").await;
    }
    let lines = request_lines(&relay);
    assert!(lines.contains("GET /sign-in?way=1") && !lines.contains("secret"), "{lines}");
}
