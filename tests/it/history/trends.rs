//! Tests of trends, and of the stored daily totals that trends and long summaries use.

use harness::{Unit, dryer_dataset};
use serde_json::{Value, json};

use crate::{HOUR, assert_alike, assert_near, between, column, new_unit, number, reading, time};

/// Buckets of an hour are summed from the runs themselves, and the others from stored daily totals.
async fn assert_days_follow_the_runs(unit: &Unit) -> Value {
    let range = between(HOUR, 130 * HOUR);
    let mut kept = unit.summary(&format!("{range}&bucket=day")).await;
    let mut scanned = unit.summary(&format!("{range}&bucket=hour")).await;
    kept["buckets"] = Value::Null;
    scanned["buckets"] = Value::Null;
    assert_alike(&kept, &scanned);
    kept
}

#[tokio::test]
async fn daily_totals_follow_late_readings_recomputation_and_a_new_zone() {
    let bindings = json!({"fuelFlow": {"from": "meter", "counter": {}}});
    let group = json!({"timeZone": "Asia/Kolkata", "maxAgeSeconds": 7200, "bindings": bindings});
    let unit = new_unit(&dryer_dataset(), group).await;
    let total = |hour: i64| json!({"time": time(hour * HOUR), "meter": 80 * hour + hour % 5});
    unit.save(&(0..120).filter(|hour| !(40..75).contains(hour)).map(total).collect()).await;
    let mut seen = vec![assert_days_follow_the_runs(&unit).await];

    unit.save(&json!([total(50), total(51)])).await;
    seen.push(assert_days_follow_the_runs(&unit).await);
    // It comes days after the last total, and the meter's difference is spread back over them.
    unit.save(&json!([total(200)])).await;
    seen.push(assert_days_follow_the_runs(&unit).await);
    let mut dataset = dryer_dataset();
    dataset["parameters"]["wallTemp"] = json!(90);
    unit.update_dataset(&dataset).await;
    unit.recompute(&json!({"from": time(20 * HOUR), "to": time(30 * HOUR)})).await;
    seen.push(assert_days_follow_the_runs(&unit).await);
    assert!(seen.windows(2).all(|pair| pair[0] != pair[1]), "each change shows");

    let group = json!({"name": "Unit", "datasetId": unit.dataset, "timeZone": "America/Chicago", "maxAgeSeconds": 7200, "bindings": bindings});
    unit.api.update(&format!("groups/{}", unit.group), &group).await;
    assert_alike(&assert_days_follow_the_runs(&unit).await, &seen[3]);
}

#[tokio::test]
async fn a_trend_shows_gaps_idle_time_and_the_spread_within_a_step() {
    let mut dataset = dryer_dataset();
    dataset["parameters"]["idleBelow"] = json!(100);
    let unit =
        new_unit(&dataset, json!({"maxAgeSeconds": 900, "bindings": {"fuelFlow": {}}})).await;
    unit.save(&json!([
        reading(0, 80.0),
        reading(900, 120.0),
        reading(2 * HOUR, 5.0),
        reading(50 * HOUR, 90.0)
    ]))
    .await;
    let trend = async |points: u32| {
        unit.read(&format!("trend?{}&points={points}", between(0, 72 * HOUR))).await
    };

    let hourly = trend(100).await;
    assert_eq!(hourly["stepSeconds"], json!(3600));
    assert_eq!(hourly["starts"], json!([time(0), time(2 * HOUR), time(50 * HOUR)]));
    assert_eq!(hourly["okHours"], json!([0.5, 0.0, 0.25]));
    assert_eq!(hourly["idleHours"], json!([0.0, 0.25, 0.0]));
    assert_eq!(
        hourly["series"]["inputs.fuelFlow"],
        json!({"mean": [100.0, 5.0, 90.0], "least": [80.0, 5.0, 90.0], "most": [120.0, 5.0, 90.0]})
    );
    let efficiencies = column(&unit.runs().await, "/efficiency");
    assert_near(
        &hourly["series"]["efficiency"]["mean"][0],
        0.4 * number(&efficiencies[0]) + 0.6 * number(&efficiencies[1]),
        1e-6,
    );
    assert_eq!(hourly["series"]["efficiency"]["mean"][1], Value::Null);
    assert_eq!(trend(10).await["okHours"], json!([0.5, 0.25]));
    assert_eq!(trend(1000).await["starts"].as_array().unwrap().len(), 12);
}
