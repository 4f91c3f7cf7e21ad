//! Tests of the Import tab with files that need a choice, and with a connection that fails.

use harness::dryer_dataset;
use serde_json::json;

use super::{NO_ERRORS, choose_file, open, recorded_browser, signed_in};
use crate::{assert_contains, assert_lacks, assert_near, new_member, workspace};

#[tokio::test]
async fn a_file_s_encoding_and_date_order_are_chosen_in_place_and_its_meter_is_previewed() {
    let (api, browser) = signed_in("engineer").await;
    let unit = api.unit(&dryer_dataset(), json!({"timeZone": "UTC"})).await;
    let folder = tempfile::tempdir().unwrap();
    let rows = (0..5).map(|hour| format!("01/02/2025 1{hour}:00;{};130\n", 5000 + 90 * hour));
    // "Zähler" and "°C" in Windows-1252.
    let file =
        [b"Zeit;Z\xe4hler;Abgastemperatur [\xb0C]\n", String::from_iter(rows).as_bytes()].concat();
    open(&browser, &unit, "/import").await;
    choose_file(&browser, &folder, "messwerte.csv", file).await;
    for (field, choice) in [("charset", "windows-1252"), ("dateOrder", "dmy")] {
        assert_lacks(&browser.error_at(field).await, "?");
        browser.fill(&[(field, choice)]).await;
        browser.press("Read it again").await;
    }
    browser.sees("5 readings from 2025-02-01 10:00:00").await;
    assert_eq!(browser.value_of("bindings.exhaustTemp.from").await, "Abgastemperatur [°C]");
    assert_contains(&browser.text_of(".headings").await, "Unit");

    browser
        .fill(&[("bindings.fuelFlow.from", "Zähler"), ("bindings.fuelFlow.unit", "total:kg")])
        .await;
    browser.press("Preview").await;
    browser.sees("A meter counts with its rise").await;
    let is_in_view = "(({top}) => top >= 0 && top < innerHeight)(document.querySelector('.import .figures').getBoundingClientRect())";
    assert_eq!(browser.script(is_in_view).await, true);
    let previewed = browser.text_of(".import .figures").await;
    browser.click("button[value=import]").await;
    let run = api.wait_for(&format!("runs?groupId={}", unit.group), 5).await.remove(2);
    assert_near(&run["inputs"]["fuelFlow"], 90.0, 1e-9);
    assert_contains(&previewed, &notation::percent(run["efficiency"].as_f64()));
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn typed_bindings_outlast_an_error_and_a_cut_connection() {
    let api = workspace().await;
    let mut dataset = dryer_dataset();
    dataset["parameters"].as_object_mut().unwrap().remove("fuelFlow");
    let unit = api.unit(&dataset, json!({"timeZone": "UTC"})).await;
    let (browser, relay) = recorded_browser(new_member(&api, "engineer", "Importer").await).await;
    let folder = tempfile::tempdir().unwrap();
    open(&browser, &unit, "/import").await;
    choose_file(&browser, &folder, "a.csv", "time,TT17\n2025-06-01 10:00,130\n").await;
    browser
        .fill(&[("bindings.exhaustTemp.from", "TT17"), ("bindings.exhaustTemp.unit", "°C")])
        .await;

    relay.cut();
    browser.press("Preview").await;
    browser.sees("What you typed is still here").await;
    relay.open();
    browser.fill(&[("timeZone", "Mars")]).await;
    browser.press("Preview").await;
    browser.error_at("timeZone").await;
    browser.fill(&[("timeZone", "")]).await;
    browser.press("Read it again").await;
    browser.press("Preview").await;
    browser.sees("Preview: the balance at").await;
    assert_eq!(browser.value_of("bindings.exhaustTemp.from").await, "TT17");
    assert_contains(&browser.text_of(".import .figures").await, "nferred");
}
