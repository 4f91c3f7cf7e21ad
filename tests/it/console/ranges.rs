//! Tests of the range picker, on each page that has one.

use harness::{Api, Browser, Unit, dryer_dataset, dryer_group, text, until};
use serde_json::{Value, json};

use super::{NO_ERRORS, choose_file, open, signed_in, switch_units};
use crate::{HOUR, assert_contains, column, number, reading, time};

/// A dryer in Chicago, with a run in each hour of 1, 2 and 3 June on its clock.
async fn three_days(api: &Api) -> Unit {
    let mut group = dryer_group();
    group["timeZone"] = json!("America/Chicago");
    let unit = api.unit(&dryer_dataset(), group).await;
    unit.save(&(5..77).map(|hour| reading(hour * HOUR, 80.0 + (hour % 7) as f64)).collect()).await;
    unit
}

async fn shown_range(browser: &Browser) -> Value {
    browser.script("['from', 'fromTime', 'to', 'toTime'].map((name) => document.querySelector(`[name=${name}]`).value)").await
}

async fn sees_bought(browser: &Browser, summary: &Value) {
    let megawatt_hours = number(&summary["inputKwh"]) / 1000.0;
    browser.sees(&format!("Bought\n{megawatt_hours:.2} MWh")).await;
}

#[tokio::test]
async fn until_includes_its_day_on_the_balance_in_the_runs_and_in_a_recomputation() {
    let (api, browser) = signed_in("engineer").await;
    let unit = three_days(&api).await;
    let second_of_june = [("from", "2025-06-02"), ("to", "2025-06-02")];
    open(&browser, &unit, "").await;
    browser.fill(&second_of_june).await;
    browser.fill(&[("fromTime", ""), ("toTime", "")]).await;
    browser.press("Show").await;
    sees_bought(&browser, &unit.summary(&crate::between(29 * HOUR, 53 * HOUR)).await).await;

    browser.press("Runs").await;
    browser.sees("2025-06-02 23:00:00").await;
    let times = browser.texts_of("tbody td:first-child").await;
    assert_eq!((times.len(), times[0].as_str()), (24, "2025-06-02 23:00:00"));
    browser.press("All").await;
    browser.sees("2025-06-03 23:00:00").await;
    browser.press("Earlier runs").await;
    browser.sees("2025-06-01 00:00:00").await;
    assert_eq!(browser.texts_of("tbody tr").await.len(), 22);

    unit.update_dataset(&dryer_dataset()).await;
    open(&browser, &unit, "/setup").await;
    browser.fill(&second_of_june).await;
    browser.press("Recompute").await;
    let versions = Value::from_iter([1, 2, 1].into_iter().flat_map(|version| [version; 24]));
    until("that day is recomputed", async || {
        column(&unit.runs().await, "/datasetVersion") == versions
    })
    .await;
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_zoom_is_written_in_the_fields_and_kept_through_a_run_and_a_bar_opens_its_day() {
    let (api, browser) = signed_in("viewer").await;
    let unit = three_days(&api).await;
    open(&browser, &unit, "?from=2025-06-01&to=2025-06-03").await;
    browser.charts().await;
    browser.drag("[data-opens] .nsewdrag", [0.4, 0.6]).await;
    let is_zoomed = async || shown_range(&browser).await[0] == "2025-06-02";
    until("the fields have the zoomed range", is_zoomed).await;
    let zoomed = shown_range(&browser).await;
    assert!(text(&zoomed[1]) < "07" && text(&zoomed[3]) > "17", "{zoomed}");

    switch_units(&browser, "US").await;
    browser.sees("MMBtu").await;
    assert_eq!(shown_range(&browser).await, zoomed);

    browser.charts().await;
    browser.drag("[data-opens] .nsewdrag", [0.5, 0.5]).await;
    browser.sees("How sure is it?").await;
    browser.click(&format!("a[href^='/units/{}?']", unit.group)).await;
    until("the range is back", async || shown_range(&browser).await == zoomed).await;

    open(&browser, &unit, "?from=2025-06-01&to=2025-06-03").await;
    browser.charts().await;
    browser.drag("[data-opens-day] .nsewdrag", [0.83, 0.83]).await;
    let day = json!(["2025-06-03", "", "2025-06-03", ""]);
    until("the bar's day is shown", async || shown_range(&browser).await == day).await;

    browser.fill(&[("to", "2025-06-01")]).await;
    browser.press("Show").await;
    assert_eq!(browser.error_at("to").await, "Until must be after “From”.");
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn the_history_of_an_import_has_its_last_row_s_energy() {
    let (api, browser) = signed_in("engineer").await;
    let unit = api.dryer().await;
    let folder = tempfile::tempdir().unwrap();
    let rows = (0..12).map(|hour| format!("{},80,2000,130\n", time(hour * HOUR)));
    open(&browser, &unit, "/import").await;
    let file = format!("time,fuelFlow,wetFeed,exhaustTemp\n{}", String::from_iter(rows));
    choose_file(&browser, &folder, "june.csv", file).await;
    browser.click("button[value=import]").await;
    browser.press("See the history").await;
    api.wait_for(&format!("runs?groupId={}", unit.group), 12).await;
    let whole = unit.summary("").await;
    let eleven_hours = unit.summary(&crate::between(0, 11 * HOUR)).await;
    assert!(number(&whole["inputKwh"]) > 1.08 * number(&eleven_hours["inputKwh"]));
    sees_bought(&browser, &whole).await;
}

#[tokio::test]
async fn drift_keeps_its_baseline_whatever_part_is_shown_and_says_what_it_has_cost() {
    let (api, browser) = signed_in("viewer").await;
    api.update("prices", &json!({"currency": "EUR", "fuelPerKwh": 0.1})).await;
    let unit =
        api.unit(&dryer_dataset(), json!({"bindings": {"fuelFlow": {}, "wetFeed": {}}})).await;
    // It burns 4 kg/h too much on 3 and 4 June.
    let hour = |hour: i64| {
        let feed = 1500 + 200 * (hour % 5);
        json!({"time": time(hour * HOUR), "wetFeed": feed, "fuelFlow": 20 + 3 * feed / 100 + 4 * (hour / 48)})
    };
    unit.save(&(0..96).map(hour).collect::<Value>()).await;
    let run = unit.latest().await;
    let kwh_in_kg = number(&run["result"]["input"]["fuel"]) / number(&run["inputs"]["fuelFlow"]);
    let sees_cost = async |hours: f64| {
        let cost = notation::money(Some(0.1 * 4.0 * hours * kwh_in_kg), Some("EUR"));
        browser.sees(&format!("That has cost\n{cost}")).await;
    };
    open(&browser, &unit, "/drift").await;
    sees_cost(48.0).await;
    let baseline = browser.text_of(".figures + p").await;
    assert_contains(&baseline, "The baseline is 2025-06-01");

    open(&browser, &unit, "/drift?from=2025-06-04&to=2025-06-04").await;
    sees_cost(24.0).await;
    assert_eq!(browser.text_of(".figures + p").await, baseline);
}

#[tokio::test]
async fn a_trend_goes_forward_through_the_hour_that_is_repeated() {
    let (api, browser) = signed_in("viewer").await;
    let mut group = dryer_group();
    group["timeZone"] = json!("Europe/Berlin");
    let unit = api.unit(&dryer_dataset(), group).await;
    let row = |step: i64| {
        let at = format!("2025-10-26T{:02}:{:02}:00Z", step / 6, 10 * (step % 6));
        json!({"timestamp": at, "values": harness::dryer_values(80.0 + step as f64)})
    };
    unit.save(&(0..18).map(row).collect()).await;
    open(&browser, &unit, "?range=all").await;
    browser.charts().await;
    let times = browser.script("document.querySelector('[data-opens] > div').data[1].x").await;
    let times = Vec::from_iter(times.as_array().unwrap().iter().filter_map(Value::as_str));
    assert!(times.len() >= 18 && times.is_sorted(), "{times:?}");

    browser.press("Runs").await;
    browser.sees("2025-10-26 02:10:00 +01:00").await;
    browser.sees("2025-10-26 02:10:00 +02:00").await;
}
