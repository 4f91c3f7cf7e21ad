//! Tests of totals with slow rows, cycling burners, amounts and meters.

use serde_json::{Value, json};

use super::{KWH_IN_KG, boiler, boiler_with, bought, every, gas, import, row, summary_of};
use crate::{DAY, HOUR, assert_near, between, number, time};

/// The efficiency of the simulated boiler.
const EFFICIENCY: f64 = 0.8044;

async fn boiler_with_meter() -> harness::Unit {
    let meter = json!({"from": "Gas", "counter": {}});
    boiler_with(|group| group["bindings"]["fuelFlow"] = meter).await
}

fn without(mut row: Value, keys: &[&str]) -> Value {
    row.as_object_mut().expect("a row").retain(|key, _| !keys.contains(&key.as_str()));
    row
}

#[tokio::test]
async fn slow_rows_count_in_full_and_a_gap_stays_unless_an_age_is_set() {
    for step in [600, HOUR, DAY] {
        let unit = boiler().await;
        let seconds = every(step, 0..30 * step).chain(every(step, 50 * step..80 * step));
        unit.save(&seconds.map(row).collect()).await;
        let kwh = bought(step, 0..30 * step) + bought(step, 50 * step..80 * step);
        let summary =
            summary_of(&unit, &format!("{}&bucket=day", between(0, 100 * step)), kwh).await;
        assert_near(&summary["coverage"], 0.6, 1e-9);
    }
    let unit = boiler_with(|group| group["maxAgeSeconds"] = json!(300)).await;
    unit.save(&every(HOUR, 0..DAY).map(row).collect()).await;
    summary_of(&unit, &between(0, DAY), bought(HOUR, 0..DAY) / 12.0).await;
}

#[tokio::test]
async fn a_day_that_was_summed_learns_the_pace_from_later_rows() {
    let unit = boiler().await;
    unit.save(&row(0)).await;
    unit.save(&row(DAY)).await;
    summary_of(&unit, &between(0, 4 * DAY), bought(DAY, 0..2 * DAY) / 288.0).await;
    unit.save(&row(2 * DAY)).await;
    summary_of(&unit, &between(0, 4 * DAY), bought(DAY, 0..3 * DAY)).await;
}

#[tokio::test]
async fn a_burner_that_goes_on_and_off_has_the_efficiency_of_its_period() {
    let unit = boiler().await;
    let cycling = |second: i64| {
        let mut row = row(second);
        row["Gas"] = json!(if second % 600 < 300 { gas(second) + gas(second + 300) } else { 0.0 });
        row
    };
    unit.save(&every(60, 0..DAY).map(cycling).collect()).await;
    let summary =
        summary_of(&unit, &format!("{}&bucket=hour", between(0, DAY)), bought(60, 0..DAY)).await;
    for figures in summary["buckets"].as_array().expect("buckets").iter().chain([&summary]) {
        assert_near(&figures["efficiency"], EFFICIENCY, 0.001);
    }
    let trend =
        unit.api.get(&format!("groups/{}/trend?{}&points=24", unit.group, between(0, DAY))).await;
    assert_near(&trend.expect(200)["series"]["efficiency"]["mean"][3], EFFICIENCY, 0.001);
    let by_minute = unit.read(&format!("trend?{}", between(0, 6 * HOUR))).await;
    for minute in 120..130 {
        assert_near(&by_minute["series"]["efficiency"]["mean"][minute], EFFICIENCY, 0.01);
    }
}

#[tokio::test]
async fn coverage_and_the_rest_tell_what_is_not_known() {
    let unit = boiler().await;
    let lacking = |second: i64| match second / DAY {
        1 => json!({"time": time(second), "Door": 1}),
        2 => without(row(second), &["Steam"]),
        3 => without(row(second), &["O2"]),
        _ => row(second),
    };
    unit.save(&every(60, 0..4 * DAY).map(lacking).collect()).await;
    // The last value before the second day holds for five minutes more.
    let kwh = bought(60, 0..DAY) + bought(60, 2 * DAY..4 * DAY) + 5.0 * bought(60, DAY - 60..DAY);
    let summary = summary_of(&unit, &format!("{}&bucket=day", between(0, 4 * DAY)), kwh).await;
    assert_near(&summary["coverage"], 0.75, 0.001);
    assert_near(&summary["loadUnknownKwh"], bought(60, 2 * DAY..3 * DAY), 1e-6);
    assert_near(&summary["buckets"][3]["efficiency"], EFFICIENCY, 0.001);
}

#[tokio::test]
async fn values_that_are_sent_on_change_hold_while_their_device_is_heard() {
    let changes = [0, 120, 5 * HOUR, 5 * HOUR + 60, 14 * HOUR, DAY];
    let held = |pair: &[i64]| gas(pair[0]) * KWH_IN_KG * (pair[1] - pair[0]) as f64 / 3600.0;
    let kwh: f64 = changes.windows(2).map(held).sum();
    let after_last = gas(DAY) * KWH_IN_KG;

    let on_change = boiler_with(|group| {
        let bindings = group["bindings"].as_object_mut().expect("bindings");
        bindings.values_mut().for_each(|binding| binding["sampling"] = json!("onChange"));
    });
    let on_change = on_change.await;
    on_change.save(&changes.into_iter().map(row).collect()).await;
    summary_of(&on_change, &between(0, 14 * DAY), kwh + after_last / 12.0).await;

    // Nor does a long age invent a week after the file's end.
    let long_age = boiler_with(|group| group["maxAgeSeconds"] = json!(7 * DAY)).await;
    long_age.save(&changes.into_iter().map(row).collect()).await;
    let summary = long_age.summary(&between(0, 14 * DAY)).await;
    assert!((kwh..kwh + 6.0 * after_last).contains(&number(&summary["inputKwh"])), "{summary}");

    // Only the fuel is sent on change, by a device that falls silent while another goes on.
    let mixed = boiler_with(|group| {
        group["bindings"]["fuelFlow"] =
            json!({"from": "Gas", "sampling": "onChange", "maxAgeSeconds": 600})
    });
    let mixed = mixed.await;
    let other = mixed.another_device().await;
    other.save(&every(300, 0..DAY).map(|second| without(row(second), &["Gas"])).collect()).await;
    mixed.save(&json!({"time": time(0), "Gas": 300})).await;
    let sign_of_life = |second| json!({"time": time(second), "Alive": 1});
    mixed.save(&every(300, 300..6 * HOUR).map(sign_of_life).collect()).await;
    summary_of(&mixed, &between(0, DAY), 300.0 * KWH_IN_KG * (6.0 + 10.0 / 60.0)).await;
}

#[tokio::test]
async fn amounts_count_once_and_in_their_own_span() {
    for (sampling, shift) in [("mean", 0), ("meanEnding", 900)] {
        let unit = boiler_with(|group| {
            group["bindings"]["fuelFlow"] =
                json!({"from": "Gas", "unit": "kg", "sampling": sampling});
            group["bindings"]["steamFlow"] =
                json!({"from": "Steam", "unit": "t", "sampling": sampling});
        });
        let unit = unit.await;
        let amounts = |second: i64| {
            let mut row = row(second);
            row["time"] = json!(time(second + shift));
            row["Gas"] = json!(gas(second) / 4.0);
            row["Steam"] = json!(number(&row["Steam"]) / 4000.0);
            row
        };
        unit.save(&every(900, 0..DAY).chain(every(900, 2 * DAY..3 * DAY)).map(amounts).collect())
            .await;
        let kwh = bought(900, 0..DAY) + bought(900, 2 * DAY..3 * DAY);
        let summary = summary_of(&unit, &format!("{}&bucket=hour", between(0, 3 * DAY)), kwh).await;
        assert_near(&summary["efficiency"], EFFICIENCY, 0.001);
        for hour in [1, 23, 48, 71] {
            let kwh = bought(900, hour * HOUR..(hour + 1) * HOUR);
            assert_near(&summary["buckets"][hour as usize]["inputKwh"], kwh, 1e-6);
        }
        assert_eq!(summary["buckets"][24]["inputKwh"], 0.0);
    }
    let unit = boiler().await;
    let path = format!("groups/{}", unit.group);
    let mut group = unit.api.read(&path).await;
    group["bindings"]["fuelFlow"]["unit"] = json!("Nm3");
    unit.api.put(&path, &group).await.expect_problem(422, "an amount, not a rate");
}

#[tokio::test]
async fn a_file_of_hours_that_end_at_their_times_is_placed_before_them() {
    let unit = boiler().await;
    let line = |second: i64| {
        format!("{},{},{},200,3.5\n", time(second + HOUR), gas(second), row(second)["Steam"])
    };
    let lines = String::from_iter(every(HOUR, 0..2 * DAY).map(line));
    let file = format!("Interval End,Gas,Steam,Stack,O2\n{lines}");
    import(&unit, "", &file).await;
    let summary =
        summary_of(&unit, &format!("{}&bucket=day", between(0, 2 * DAY)), bought(HOUR, 0..2 * DAY))
            .await;
    assert_near(&summary["buckets"][0]["inputKwh"], bought(HOUR, 0..DAY), 1e-6);
    assert_near(&summary["coverage"], 1.0, 1e-9);
}

#[tokio::test]
async fn a_meter_that_is_read_once_a_month_covers_that_month_and_gives_its_efficiency() {
    let unit = boiler_with_meter().await;
    unit.save(&every(HOUR, 0..61 * DAY).map(|second| without(row(second), &["Gas"])).collect())
        .await;
    for day in [0, 30, 61] {
        let total = 50_000.0 + bought(HOUR, 0..day * DAY) / KWH_IN_KG;
        let entry = json!({"timestamp": time(day * DAY), "values": {"Gas": total}});
        unit.api.create(&unit.path("entries"), &entry).await;
    }
    let query = format!("{}&bucket=month", between(0, 61 * DAY));
    let summary = summary_of(&unit, &query, bought(HOUR, 0..61 * DAY)).await;
    for month in summary["buckets"].as_array().expect("buckets") {
        assert_near(&month["coverage"], 1.0, 1e-9);
        assert_near(&month["efficiency"], EFFICIENCY, 0.001);
    }
    assert_eq!(unit.summary(&between(DAY, 2 * DAY)).await["efficiency"], Value::Null);
}

#[tokio::test]
async fn a_total_that_is_polled_more_often_than_it_is_updated_gives_the_right_efficiency() {
    let unit = boiler_with_meter().await;
    let polled = |second: i64| {
        let mut row = row(second);
        row["Gas"] = json!(9000.0 + bought(300, 0..second / HOUR * HOUR) / KWH_IN_KG);
        row
    };
    unit.save(&every(300, 0..3 * DAY + 1).map(polled).collect()).await;
    let summary = summary_of(&unit, &between(0, 3 * DAY), bought(300, 0..3 * DAY)).await;
    assert_near(&summary["efficiency"], EFFICIENCY, 0.012);
    assert!(unit.runs().await[24..].iter().all(|run| run["status"] == "ok"));
}

#[tokio::test]
async fn a_reading_inside_the_span_of_amounts_changes_no_total() {
    let unit = boiler_with(|group| {
        let amount = |key| json!({"from": key, "unit": "kg", "sampling": "meanEnding"});
        group["bindings"] = json!({"fuelFlow": amount("Gas"), "steamFlow": amount("Steam")});
    });
    let unit = unit.await;
    let day = |day: i64| {
        let gas = if day < 5 { 9000.0 } else { 3000.0 };
        json!({"time": time(day * DAY), "Gas": gas, "Steam": 18.5 * gas})
    };
    unit.save(&(0..8).map(day).collect()).await;
    let query = format!("{}&bucket=hour", between(4 * DAY, 4 * DAY + 2 * HOUR));
    let before = summary_of(&unit, &query, 250.0 * KWH_IN_KG).await;
    unit.save(&json!({"time": time(4 * DAY + 18 * HOUR), "Door": 1})).await;
    crate::assert_alike(&unit.summary(&query).await, &before);
    assert_near(&unit.summary(&between(4 * DAY, 5 * DAY)).await["efficiency"], EFFICIENCY, 0.001);
}

#[tokio::test]
async fn a_value_that_is_sent_on_change_holds_from_one_file_of_its_device_to_the_next() {
    let unit =
        boiler_with(|group| group["bindings"]["fuelFlow"]["sampling"] = json!("onChange")).await;
    for day in 0..3 {
        let line = |second| {
            format!("{},{},5500,200,3.5\n", time(second), if second == 0 { "300" } else { "" })
        };
        let lines = String::from_iter(every(1800, day * DAY..(day + 1) * DAY).map(line));
        import(&unit, "", &format!("Time,Gas,Steam,Stack,O2\n{lines}")).await;
    }
    let kwh = 300.0 * KWH_IN_KG * 71.0;
    summary_of(&unit, &between(0, 3 * DAY - HOUR), kwh).await;
}

#[tokio::test]
async fn a_meter_that_stalls_alone_or_with_its_gateway_keeps_the_efficiency() {
    let stall = 8 * HOUR..16 * HOUR;
    for is_all_frozen in [false, true] {
        let unit = boiler_with_meter().await;
        let sent = |second: i64| {
            let shown = if stall.contains(&second) { stall.start } else { second };
            let mut row = row(if is_all_frozen { shown } else { second });
            row["time"] = json!(time(second));
            row["O2"] = json!(number(&row["Stack"]) / 60.0);
            row["Gas"] = json!(9000.0 + bought(300, 0..shown) / KWH_IN_KG);
            row
        };
        unit.save(&every(300, 0..DAY + 1).map(sent).collect()).await;
        let summary =
            summary_of(&unit, &format!("{}&bucket=hour", between(0, DAY)), bought(300, 0..DAY))
                .await;
        assert_near(&summary["efficiency"], EFFICIENCY, 0.015);
        assert_near(&summary["buckets"][12]["inputKwh"], bought(300, stall.clone()) / 8.0, 1e-6);
        assert_eq!(number(&summary["loadUnknownKwh"]) > bought(300, 0..4 * HOUR), is_all_frozen);
    }
}
