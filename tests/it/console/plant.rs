//! Tests of the plant's page, which ranks the units by money.

use harness::{Api, Browser, Unit, dryer_dataset, text, until};
use serde_json::{Value, json};

use super::{NO_ERRORS, signed_in};
use crate::{HOUR, assert_contains, time};

/// A boiler that has burnt `fuel_flow` for a day.
async fn boiler(api: &Api, name: &str, fuel_flow: f64, exhaust_temp: f64, o2: f64) -> Unit {
    let parameters = json!({"fuel": "natural-gas", "steamPressure": "10 barg", "feedwaterTemp": 105,
        "ambientTemp": 20, "exhaustTemp": exhaust_temp, "exhaustO2": o2});
    let dataset = json!({"name": name, "calculationType": "Boiler", "parameters": parameters});
    let unit = api.unit(&dataset, json!({"bindings": {"fuelFlow": {}, "steamFlow": {}}})).await;
    let mut group = super::stored_group(&unit).await;
    group["name"] = json!(name);
    api.update(&format!("groups/{}", unit.group), &group).await;
    let steam_flow = fuel_flow * if exhaust_temp > 200.0 { 15.5 } else { 18.5 };
    let row = |hour: i64| json!({"time": time(hour * HOUR), "fuelFlow": fuel_flow, "steamFlow": steam_flow});
    unit.save(&(0..24).map(row).collect::<Value>()).await;
    unit
}

async fn shows(browser: &Browser, names: &[&str]) {
    until(&format!("the cards are {names:?}"), async || {
        browser.texts_of(".card h3").await == names
    })
    .await;
}

#[tokio::test]
async fn units_are_ranked_by_money_and_a_new_price_shows_at_once() {
    let (api, browser) = signed_in("viewer").await;
    boiler(&api, "A small one", 20.0, 300.0, 8.0).await;
    boiler(&api, "Large and tuned", 1000.0, 120.0, 2.0).await;
    boiler(&api, "Wasteful", 700.0, 300.0, 8.0).await;
    browser.open("/").await;
    shows(&browser, &["Wasteful", "Large and tuned", "A small one"]).await;
    browser.sees("which show energy in place of money: 3").await;

    api.update("prices", &json!({"currency": "EUR", "fuelPerKwh": 0.05})).await;
    browser.fill(&[("order", "cost")]).await;
    browser.press("Show").await;
    shows(&browser, &["Large and tuned", "Wasteful", "A small one"]).await;
    let costs = api.all("yearly-costs", 10).await;
    let cost = notation::money(costs[1]["figures"]["bought"]["cost"].as_f64(), Some("EUR"));
    assert_contains(&browser.text_of(".card .amounts").await, &cost);
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_unit_whose_balance_does_not_close_has_its_figures_marked() {
    let (api, browser) = signed_in("viewer").await;
    let unit = boiler(&api, "Boiler", 1000.0, 120.0, 2.0).await;
    let row = |hour: i64| json!({"time": time(hour * HOUR), "fuelFlow": 1000, "steamFlow": 9000});
    unit.save(&(24..200).map(row).collect::<Value>()).await;
    browser.open("/").await;
    browser.sees("figures in doubt").await;
    browser.sees("The balance does not show where").await;
    browser.sees("1 in doubt").await;
}

#[tokio::test]
async fn a_large_plant_is_paged_and_searched() {
    let (api, browser) = signed_in("viewer").await;
    let dataset = api.create("datasets", &dryer_dataset()).await;
    for number in 1..=26 {
        api.create("groups", &json!({"name": format!("Dryer {number:02}"), "datasetId": dataset}))
            .await;
    }
    browser.open("/").await;
    assert_eq!(browser.texts_of(".card").await.len(), 24);
    browser.press("Next").await;
    shows(&browser, &["Dryer 25", "Dryer 26"]).await;
    browser.fill(&[("search", "07 DRÝ")]).await;
    browser.press("Show").await;
    shows(&browser, &["Dryer 07"]).await;
    browser.press("Dryer 07").await;
    browser.press("Mail me its alerts").await;
    browser.sees("Done.").await;
    assert_eq!(text(&browser.script("document.title").await), "Dryer 07 · HeatBalance");
}
