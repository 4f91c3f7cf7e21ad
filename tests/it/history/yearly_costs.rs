//! Tests of the list of what each unit costs, loses and could save in a year.

use harness::{Answer, Api, eventually, text, until};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{HOUR, assert_near, number, reading, time, workspace};

pub async fn figures(api: &Api) -> Value {
    eventually("the figures are computed", async || {
        let mut cost = api.all("yearly-costs", 10).await.pop()?;
        (cost["pending"] == false).then(|| cost["figures"].take())
    })
    .await
}

#[tokio::test]
async fn a_unit_s_year_agrees_with_its_summary_and_savings_and_follows_a_correction() {
    let api = workspace().await;
    let unit = api.dryer().await;
    let days = |fuel_flow: f64| (0..48).map(|hour| reading(hour * HOUR, fuel_flow)).collect();
    unit.save(&days(80.0)).await;
    let unpriced = figures(&api).await;
    let summary = unit.summary("").await;
    let to_a_year = 8760.0 / 48.0;
    let bought = number(&summary["inputKwh"]) * to_a_year;
    assert_near(&unpriced["bought"]["kwh"], bought, 1e-3 * bought);
    assert_near(
        &unpriced["lost"]["kwh"],
        bought - number(&summary["usefulKwh"]) * to_a_year,
        1e-3 * bought,
    );
    assert_eq!(unpriced["bought"]["cost"], Value::Null);

    api.update("prices", &json!({"currency": "EUR", "fuelPerKwh": 0.05})).await;
    let priced = figures(&api).await;
    assert_near(&priced["bought"]["cost"], 0.05 * number(&priced["bought"]["kwh"]), 1e-3);
    let best = unit.read("savings").await["savings"][0].take();
    assert_eq!(priced["measure"], best["measure"]);
    assert_near(&priced["saving"]["cost"], number(&best["yearly"]["cost"]), 1e-3);

    unit.save(&days(88.0)).await;
    assert_near(
        &figures(&api).await["bought"]["kwh"],
        1.1 * number(&priced["bought"]["kwh"]),
        1e-3,
    );
    assert_eq!(priced["doubts"], json!([]));
    assert_eq!(workspace().await.all("yearly-costs", 10).await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_short_history_is_doubted_and_an_import_that_is_taken_back_leaves_the_figures() {
    let api = workspace().await;
    let unit = api.dryer().await;
    let file = format!(
        "time,fuelFlow,wetFeed,exhaustTemp\n{},80,2000,130\n{},80,2000,130\n",
        time(0),
        time(60)
    );
    let upload = unit
        .sensor
        .request(Method::POST, "telemetry")
        .header(contracts::Import::NAME_HEADER, "a.csv");
    let accepted = Answer::of(upload.body(file)).await.expect(202);
    unit.receipt(text(&accepted["logId"]), "saved").await;
    assert_eq!(
        figures(&api).await["doubts"],
        json!(["less than a day of data stands for a whole year"])
    );

    let import = api.wait_for(&unit.path("imports"), 1).await.remove(0);
    assert!(api.delete(&format!("imports/{}", text(&import["id"]))).await.status < 300);
    until("the unit has no figures", async || api.all("yearly-costs", 10).await.is_empty()).await;
}
