//! Tests of summaries and their buckets.

use harness::dryer_dataset;
use serde_json::{Value, json};

use crate::{assert_near, between, column, new_unit, number, reading, time};

fn fuel(run: &Value) -> f64 {
    number(&run["result"]["input"]["fuel"])
}

#[tokio::test]
async fn a_run_holds_until_the_next_or_its_maximum_age_and_gaps_stay_gaps() {
    let mut dataset = dryer_dataset();
    dataset["parameters"]["idleBelow"] = json!(100);
    let unit = new_unit(&dataset, json!({"bindings": {"fuelFlow": {}}})).await;
    let readings =
        json!([reading(0, 70.0), reading(100, 120.0), reading(1000, 5.0), reading(1200, 80.0)]);
    unit.save(&readings).await;
    let runs = unit.runs().await;
    assert_eq!(runs[2]["status"], "idle");

    let summary = unit.summary(&between(40, 1250)).await;
    let hours = [60.0, 300.0, 200.0, 50.0].map(|seconds| seconds / 3600.0);
    let total = |which: &[usize], kilowatts: &dyn Fn(&Value) -> f64| {
        which.iter().map(|run| kilowatts(&runs[*run]) * hours[*run]).sum::<f64>()
    };
    let ok = &[0, 1, 3];
    let all = &[0, 1, 2, 3];
    let useful = total(ok, &|run| number(&run["efficiency"]) * fuel(run));
    assert_eq!(summary["runs"], 3);
    assert_near(&summary["coverage"], 610.0 / 1210.0, 1e-12);
    assert_near(&summary["inputKwh"], total(all, &fuel), 1e-9);
    assert_near(&summary["usefulKwh"], useful, 1e-9);
    assert_near(&summary["efficiency"], useful / total(ok, &fuel), 1e-12);
    assert_near(&summary["overallEfficiency"], useful / total(all, &fuel), 1e-12);
    assert_near(
        &summary["lossesKwh"]["dryGas"],
        total(ok, &|run| number(&run["result"]["losses"]["dryGas"])),
        1e-9,
    );

    let everything = unit.summary("").await;
    assert_eq!(everything["runs"], json!(4));
    assert_eq!(everything["from"], json!(time(0)));
    assert_eq!(everything["to"], json!(time(1500)));
    assert_near(&everything["coverage"], 900.0 / 1500.0, 1e-12);
}

#[tokio::test]
async fn inferred_fuel_stands_apart_and_combustion_efficiency_is_weighted_by_fuel() {
    let bindings = json!({"fuelFlow": {"optional": true}, "exhaustTemp": {}});
    let unit =
        new_unit(&dryer_dataset(), json!({"maxAgeSeconds": 360, "bindings": bindings})).await;
    unit.save(&json!([reading(0, 150.0), {"time": time(1000), "exhaustTemp": 90}])).await;
    let runs = unit.runs().await;
    let summary = unit.summary("").await;
    assert_near(&summary["meteredKwh"], fuel(&runs[0]) / 10.0, 1e-9);
    assert_near(&summary["inferredKwh"], fuel(&runs[1]) / 10.0, 1e-9);
    let kept: f64 =
        runs.iter().map(|run| number(&run["result"]["combustionEfficiency"]) * fuel(run)).sum();
    assert_near(&summary["combustionEfficiency"], kept / runs.iter().map(fuel).sum::<f64>(), 1e-12);
}

#[tokio::test]
async fn without_a_load_or_a_fuel_meter_there_is_only_combustion_efficiency_by_time() {
    let boiler = json!({"name": "B", "calculationType": "Boiler", "parameters": {"fuel": "methane", "ambientTemp": 20, "exhaustO2": 3}});
    let unit = new_unit(&boiler, json!({"bindings": {"exhaustTemp": {}}})).await;
    assert_eq!(unit.summary("").await["runs"], 0);
    let readings =
        json!([{"time": time(0), "exhaustTemp": 150}, {"time": time(100), "exhaustTemp": 250}]);
    unit.save(&readings).await;
    let runs = unit.runs().await;
    let summary = unit.summary("").await;
    assert_eq!((&summary["efficiency"], &summary["inputKwh"]), (&json!(null), &json!(0.0)));
    assert_near(
        &summary["combustionEfficiency"],
        0.25 * number(&runs[0]["efficiency"]) + 0.75 * number(&runs[1]["efficiency"]),
        1e-12,
    );
}

#[tokio::test]
async fn buckets_follow_the_group_s_zone_and_take_in_late_readings() {
    let group =
        json!({"timeZone": "Europe/Berlin", "maxAgeSeconds": 3600, "bindings": {"fuelFlow": {}}});
    let unit = new_unit(&dryer_dataset(), group).await;
    // From 00:30 on 25 October, local time. The clocks go back on the 26th.
    let start = (30 + 31 + 31 + 30 + 24) * 86_400 - 5400;
    let hourly = |hour: i64| reading(start + 3600 * hour, 80.0);
    unit.save(&(0..190).filter(|hour| *hour != 30).map(hourly).collect()).await;
    let kilowatts = fuel(&unit.latest().await);
    let buckets =
        async |query: &str| unit.summary(query).await["buckets"].as_array().unwrap().clone();

    let days = buckets("bucket=day").await;
    assert_eq!(
        column(&days[..3], "/to"),
        json!(["2025-10-25T22:00:00Z", "2025-10-26T23:00:00Z", "2025-10-27T23:00:00Z"])
    );
    assert_near(&days[1]["coverage"], 24.0 / 25.0, 1e-12);
    unit.save(&hourly(30)).await;
    let days = buckets("bucket=day").await;
    assert_eq!(column(&days[..3], "/runs"), json!([24, 25, 24]));
    for (day, hours) in days.iter().zip([23.5, 25.0, 24.0]) {
        assert_near(&day["inputKwh"], hours * kilowatts, 1e-6);
    }

    let months = buckets("bucket=month&from=2025-09-30T00:00:00Z").await;
    assert_eq!(
        column(&months, "/from"),
        json!(["2025-09-30T00:00:00Z", "2025-09-30T22:00:00Z", "2025-10-31T23:00:00Z"])
    );
    assert_eq!(column(&months, "/runs"), json!([0, 169, 21]));
    assert_eq!(months[0]["efficiency"], json!(null));
    assert_eq!(
        buckets("bucket=hour&from=2025-10-25T22:00:00Z&to=2025-10-26T23:00:00Z").await.len(),
        25
    );
    let path = format!(
        "groups/{}/summary?bucket=hour&from=2000-01-01T00:00:00Z&to=2026-01-01T00:00:00Z",
        unit.group
    );
    unit.api.get(&path).await.expect_problem(422, "over 20000");
}
