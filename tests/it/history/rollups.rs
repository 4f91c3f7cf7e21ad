//! Tests that what comes from the rollups is what the runs give, also after late data.

use harness::{Unit, text};
use serde_json::{Value, json};

use super::batches::{charge, cycle, kiln};
use crate::{
    DAY, HOUR, assert_alike, assert_near, between, number, reading, shared_servers, workspace,
};

async fn wait_for_rollups(unit: &Unit, condition: &str, count: i64) {
    let stored = format!(
        "SELECT count(*) FROM runs.digests JOIN runs.groups ON key = group_key WHERE id = '{}' AND {condition} AND depends_until <= changed_from",
        unit.group
    );
    shared_servers().await.wait_for_count("the rollups are stored", &stored, count).await;
}

/// Checks each day against its two halves, which are too short for a rollup. Returns the days' useful heat.
async fn useful_by_day(unit: &Unit, days: i64) -> Vec<f64> {
    let whole = unit.summary(&format!("{}&bucket=day", between(0, days * DAY))).await;
    let mut useful = Vec::new();
    for (day, bucket) in (0..days).zip(whole["buckets"].as_array().expect("buckets")) {
        let half = async |half: i64| {
            unit.summary(&between(half * 12 * HOUR, (half + 1) * 12 * HOUR)).await
        };
        let halves = [half(2 * day).await, half(2 * day + 1).await];
        for figure in ["inputKwh", "usefulKwh", "loadUnknownKwh", "runs"] {
            assert_near(
                &bucket[figure],
                halves.iter().map(|half| number(&half[figure])).sum(),
                0.01,
            );
        }
        useful.push(number(&bucket["usefulKwh"]));
    }
    useful
}

#[tokio::test]
async fn a_kiln_s_stored_days_follow_a_late_note_and_a_later_batch_that_takes_it() {
    let unit = kiln(&workspace().await, json!({})).await;
    let cycles = [("A", 20 * HOUR), ("B", 2 * DAY), ("C", 3 * DAY), ("D", 4 * DAY)];
    unit.save(&cycles.into_iter().flat_map(|(name, start)| cycle(name, start)).collect()).await;
    let lab = unit.another_device().await;
    assert_eq!(useful_by_day(&unit, 3).await, [0.0; 3]);
    wait_for_rollups(&unit, "NOT is_month", 3).await;

    lab.save(&charge("A", 9 * DAY)).await;
    let with_note = useful_by_day(&unit, 3).await;
    assert!(with_note[0] > 0.0 && with_note[1] > 0.0, "{with_note:?}");

    unit.save(&cycle("A", 10 * DAY).into()).await;
    assert_eq!(useful_by_day(&unit, 3).await, [0.0; 3]);
}

#[tokio::test]
async fn days_are_summed_up_unasked_and_their_hours_follow_a_late_reading() {
    let unit = workspace().await.dryer().await;
    let fuel_flow = |row: i64| 80.0 + (row % 13) as f64 / 10.0;
    unit.save(&(0..5100).map(|row| reading(60 * row, fuel_flow(row))).collect()).await;
    wait_for_rollups(&unit, "NOT is_month", 4).await;

    let hours = async |path: &str, from: i64, to: i64| {
        unit.read(&format!("{path}&{}", between(from, to))).await
    };
    let check = async || {
        let stored = hours("summary?bucket=hour", 0, 3 * DAY).await;
        let read = hours("summary?bucket=hour", 12 * HOUR, DAY + 6 * HOUR).await;
        assert_alike(
            &Value::from(&stored["buckets"].as_array().unwrap()[12..30]),
            &read["buckets"],
        );
        let stored =
            hours("trend?points=100", 0, 3 * DAY).await["series"]["boughtKw"]["mean"].take();
        let read = hours("trend?points=20", 12 * HOUR, DAY + 6 * HOUR).await["series"]["boughtKw"]
            ["mean"]
            .take();
        assert_alike(&Value::from(&stored.as_array().unwrap()[12..30]), &read);
        read
    };
    let before = check().await;
    unit.save(&reading(DAY - 30, 95.0)).await;
    assert_ne!(check().await[11], before[11]);

    // A reading that is only appended outdates no day that has ended.
    unit.save(&reading(60 * 5100, 80.0)).await;
    wait_for_rollups(&unit, "NOT is_month", 3).await;
}

#[tokio::test]
async fn stored_months_are_the_sums_of_their_days_also_after_a_change() {
    let unit = workspace().await.dryer().await;
    let fuel_flow = |row: i64| 80.0 + (row % 13) as f64 / 10.0;
    // From the end of May until the start of September.
    unit.save(&(-30..2300).map(|row| reading(HOUR * row, fuel_flow(row))).collect()).await;
    let range = between(-DAY / 2, 94 * DAY + HOUR);
    let check = async || {
        let [months, days] = [
            unit.summary(&format!("{range}&bucket=month")).await,
            unit.summary(&format!("{range}&bucket=day")).await,
        ];
        let days = days["buckets"].as_array().expect("buckets");
        for month in months["buckets"].as_array().expect("buckets") {
            let span = text(&month["from"])..text(&month["to"]);
            let own = days.iter().filter(|day| span.contains(&text(&day["from"])));
            for figure in ["inputKwh", "usefulKwh", "runs"] {
                assert_near(
                    &month[figure],
                    own.clone().map(|day| number(&day[figure])).sum(),
                    1e-6,
                );
            }
        }
        assert_eq!(unit.summary(&format!("{range}&bucket=month")).await, months);
        number(&months["buckets"][2]["inputKwh"])
    };
    let july = check().await;
    wait_for_rollups(&unit, "is_month", 3).await;

    unit.save(&reading(45 * DAY + HOUR / 2, 95.0)).await;
    assert!(check().await > july);
    wait_for_rollups(&unit, "is_month", 3).await;

    let mut group = unit.api.read(&format!("groups/{}", unit.group)).await;
    group["timeZone"] = json!("America/Chicago");
    unit.api.update(&format!("groups/{}", unit.group), &group).await;
    check().await;
    wait_for_rollups(&unit, "is_month", 6).await;
}
