use harness::{Api, Unit, dryer_dataset, eventually, text, until};
use platform::Clock;
use serde_json::{Value, json};

use crate::batches::{charge, cycle, kiln};
use crate::{DAY, HOUR, JUNE, assert_alike, assert_near, reading, time, workspace};

/// In seconds into June 2025, on a whole hour.
fn days_ago(days: i64) -> i64 {
    (Clock::default().now().0 / 1_000_000 - JUNE) / HOUR * HOUR - days * DAY
}

async fn keep(api: &Api, days: Value) {
    let own = &api.get("workspaces").await.expect(200)["items"][0];
    let path = format!("workspaces/{}", text(&own["id"]));
    assert_eq!(
        api.put(&path, &json!({"name": "Plant", "retentionDays": days})).await.expect(200)["retentionDays"],
        days
    );
}

async fn raw_rows(unit: &Unit) -> usize {
    text(&unit.api.get(&format!("groups/{}/readings", unit.group)).await.expect(200))
        .lines()
        .count()
        - 1
}

#[tokio::test]
async fn summaries_outlive_the_runs_and_are_frozen_and_older_readings_are_rejected() {
    let (api, other) = (workspace().await, workspace().await.dryer().await);
    let bindings = json!({"fuelFlow": {"from": "meter", "counter": {}}, "exhaustTemp": {}});
    let unit = api
        .unit(&dryer_dataset(), json!({"timeZone": "Asia/Kathmandu", "bindings": bindings}))
        .await;
    let start = days_ago(33);
    // Across the horizon, with holds and a long gap that straddle quarter hours and days.
    let seconds: Vec<_> =
        (0..5 * DAY).step_by(280).filter(|second| !(DAY / 2..2 * DAY).contains(second)).collect();
    let read = |second: &i64| json!({"time": time(start + second), "meter": second / 45, "exhaustTemp": 120 + second % 17});
    unit.save(&seconds.iter().map(read).collect()).await;
    other.save(&reading(start, 80.0)).await;
    let part = format!("from={}&to={}", time(start + HOUR), time(start + 30 * HOUR));
    let period = json!({"kind": "declaration", "from": time(start), "to": time(start + 5 * DAY)});
    let declared = crate::reports::issued(&unit, period.clone()).await;
    let summaries = async || {
        json!([
            unit.summary("bucket=hour").await,
            unit.summary("bucket=day").await,
            unit.summary(&part).await
        ])
    };
    let before = summaries().await;

    api.put(
        &format!("workspaces/{}", text(&api.get("workspaces").await.body["items"][0]["id"])),
        &json!({"name": "P", "retentionDays": 0}),
    )
    .await
    .expect_problem(422, "retentionDays");
    keep(&api, json!(30)).await;
    let kept = seconds.iter().filter(|second| **second >= 3 * DAY + HOUR).count();
    let is_cut = |count: usize| (kept..kept + 3 * 13).contains(&count);
    until("old runs and readings are gone", async || {
        is_cut(unit.runs().await.len()) && is_cut(raw_rows(&unit).await)
    })
    .await;
    assert_alike(&summaries().await, &before);
    assert_alike(&crate::reports::issued(&unit, period).await["purchases"], &declared["purchases"]);
    assert_eq!((other.runs().await.len(), raw_rows(&other).await), (1, 1));

    let both =
        json!([{"time": time(start), "exhaustTemp": 1}, {"time": time(days_ago(0)), "door": 1}]);
    let answer = eventually("ingest knows", async || {
        Some(unit.sensor.post("telemetry", &both).await.expect(202))
            .filter(|answer| answer["accepted"] == 1)
    })
    .await;
    assert!(text(&answer["rejected"][0]["reason"]).contains("retention horizon"), "{answer}");

    let mut edited = dryer_dataset();
    edited["parameters"]["fuel"] = json!("propane");
    api.put(&format!("datasets/{}", unit.dataset), &edited).await.expect(200);
    unit.recompute(&json!({})).await;
    keep(&api, json!(null)).await;
    until("old readings are taken again", async || {
        unit.sensor.post("telemetry", &read(&(2 * HOUR + 7))).await.status == 202
    })
    .await;
    unit.save(&read(&(2 * HOUR + 7))).await;
    assert_alike(&unit.summary(&part).await, &before[2]);
    assert_ne!(unit.summary("").await["inputKwh"], before[0]["inputKwh"]);
}

#[tokio::test]
async fn a_batch_across_the_horizon_keeps_its_runs_and_its_charge() {
    let api = workspace().await;
    let (unit, start) = (kiln(&api, json!({})).await, days_ago(30) - 16 * HOUR);
    let notes = vec![charge("A", start - 2 * DAY), charge("B", start - DAY)];
    unit.save(&json!([cycle("A", start), cycle("B", start + 10 * HOUR), notes].concat())).await;
    let (before, path) =
        (unit.summary("bucket=hour").await, format!("groups/{}/batches", unit.group));
    let last = api.all(&path, 10).await.pop().unwrap();
    keep(&api, json!(30)).await;
    until("the first batch is gone", async || unit.runs().await.len() == 120).await;
    assert_alike(&unit.summary("bucket=hour").await, &before);
    assert!(api.all(&path, 10).await == [last] && before["efficiency"].is_number());
}

#[tokio::test]
async fn a_meter_s_gap_across_the_horizon_is_still_counted_after_a_recomputation() {
    let api = workspace().await;
    let unit = api.unit(&dryer_dataset(), json!({"bindings": {"fuelFlow": {"counter": {}}}})).await;
    let start = days_ago(33);
    let read = |hour: i64| json!({"time": time(start + hour * HOUR), "fuelFlow": 5000 + 80 * hour});
    unit.save(&(0..30).chain(120..130).map(read).collect()).await;
    keep(&api, json!(30)).await;
    until("the old ones are gone", async || {
        (unit.runs().await.len(), raw_rows(&unit).await) == (10, 10)
    })
    .await;
    unit.recompute(&json!({})).await;
    assert_near(&unit.summary("").await["counted"]["fuelFlow"], 80.0 * 129.0, 1e-6);
}

#[tokio::test]
async fn a_batch_that_never_ends_has_no_efficiency_and_does_not_stop_retention() {
    let api = workspace().await;
    let (unit, start) = (kiln(&api, json!({})).await, days_ago(150));
    unit.save(
        &(0..=150)
            .map(|day| json!({"time": time(start + day * DAY), "batch": 1, "fuelFlow": 50}))
            .collect(),
    )
    .await;
    let listed = api.all(&format!("groups/{}/batches", unit.group), 10).await;
    assert!(
        listed.len() == 2
            && listed[1]["result"]["warnings"].to_string().contains("longer than any cycle")
    );
    keep(&api, json!(30)).await;
    until("its first 100 days are gone", async || unit.runs().await.len() == 51).await;
}
