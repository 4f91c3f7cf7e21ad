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

#[tokio::test]
async fn what_a_meter_counts_through_a_gap_is_lost_and_saved_like_the_rest() {
    let mut years = Vec::new();
    for gap in [0..0, 30..90] {
        let api = workspace().await;
        let group =
            json!({"bindings": {"fuelFlow": {"counter": {"windowSeconds": 1800}}, "wetFeed": {}}});
        let unit = api.unit(&harness::dryer_dataset(), group).await;
        let row = |step: i64| json!({"time": time(900 * step), "fuelFlow": 5000 + 20 * step, "wetFeed": 2000});
        unit.save(&(0..=480).filter(|step| !gap.contains(&(step / 4))).map(row).collect()).await;
        years.push(figures(&api).await);
        // The last total ends the history, so nothing is used that was not bought.
        let after = unit.summary(&crate::between(120 * HOUR, 144 * HOUR)).await;
        assert_eq!([&after["inputKwh"], &after["usefulKwh"]], [0.0, 0.0]);
    }
    for part in ["bought", "lost", "saving"] {
        let whole = number(&years[0][part]["kwh"]);
        assert_near(&years[1][part]["kwh"], whole, 0.01 * whole);
    }
}

#[tokio::test]
async fn a_logger_s_gap_puts_the_figures_in_doubt() {
    let api = workspace().await;
    let hours = (0..96).filter(|hour| !(24..48).contains(hour));
    api.dryer().await.save(&hours.map(|hour| reading(hour * HOUR, 80.0)).collect()).await;
    let doubt = "there is no data for 25.0 % of the time, which counts as standing still";
    assert_eq!(figures(&api).await["doubts"], json!([doubt]));
}
