//! Tests of annotations, entries, imports and changed constants.

use harness::{Unit, text, until};
use serde_json::{Value, json};

use super::{KWH_IN_KG, boiler, boiler_with, bought, dataset, every, gas, import, row, summary_of};
use crate::{DAY, HOUR, assert_contains, between, column, number, time, wait_for_runs};

async fn create(unit: &Unit, list: &str, body: Value) -> String {
    format!("{list}/{}", unit.api.create(&format!("groups/{}/{list}", unit.group), &body).await)
}

async fn imports(unit: &Unit) -> Vec<Value> {
    unit.api.all(&unit.path("imports"), 100).await
}

async fn has_runs(unit: &Unit, expected: &[Value]) {
    until("the runs are as expected", async || unit.runs().await == expected).await;
}

fn steady_gas(second: i64) -> Value {
    json!({"time": time(second), "Gas": 300})
}

/// A CSV file with local times of 6 January or 1 June, and a tenth more gas than the simulation's.
fn file(header: &str, seconds: impl Iterator<Item = i64>) -> String {
    let line = |second: i64| {
        let clock = format!("{:02}:{:02}:{:02}", second / HOUR, second % HOUR / 60, second % 60);
        format!("01/06/2025 {clock},{:.3},{},200,3.5\n", 1.1 * gas(second), row(second)["Steam"])
    };
    format!("{header}\n{}", String::from_iter(seconds.map(line)))
}

#[tokio::test]
async fn an_exclusion_revises_runs_and_totals_until_it_is_deleted() {
    let unit = boiler().await;
    unit.save(&every(60, 0..2 * DAY).map(row).collect()).await;
    let whole = between(0, 3 * DAY);
    let all = bought(60, 0..2 * DAY) + 4.0 * bought(60, 2 * DAY - 60..2 * DAY);
    summary_of(&unit, &whole, all).await;
    let before = unit.runs().await;

    let span = |exclude: Value| json!({"from": time(HOUR), "to": time(DAY), "text": "Probe out", "exclude": exclude});
    let of_gas = create(&unit, "annotations", span(json!(["fuelFlow"]))).await;
    summary_of(&unit, &whole, all - bought(60, HOUR..DAY)).await;
    // A reading that comes later is excluded too.
    unit.save(&row(2 * HOUR)).await;
    let run = &unit.runs().await[120];
    assert_eq!(run["status"], "incomplete");
    assert_eq!(
        run["result"]["warnings"],
        json!(["fuelFlow is not used: an annotation excludes it"])
    );
    let path = format!("groups/{}/annotations?{}", unit.group, between(0, 2 * HOUR));
    let listed = unit.api.all(&path, 10).await;
    assert_eq!(column(&listed, "/text"), json!(["Probe out"]));

    unit.api.remove(&of_gas).await;
    has_runs(&unit, &before).await;
    create(&unit, "annotations", span(json!("all"))).await;
    summary_of(&unit, &whole, all - bought(60, HOUR..DAY)).await;

    let path = unit.path("annotations");
    unit.api
        .post(&path, &span(json!(["Gas"])))
        .await
        .expect_problem(422, "give its input, fuelFlow");
    unit.api.post(&path, &span(json!(["wallLoss"]))).await.expect_problem(422, "does not measure");
    let audit = unit.api.all("audit", 100).await;
    assert!(audit.iter().any(|entry| entry["action"] == "DELETE /api/v1/annotations/{id}"));
}

#[tokio::test]
async fn an_entry_wins_over_a_device_until_it_is_deleted() {
    let unit = boiler().await;
    let rows: Value = every(HOUR, 0..DAY).map(row).collect();
    unit.save(&rows).await;
    let before = unit.runs().await;
    let all = bought(HOUR, 0..DAY);

    let draft = json!({"timestamp": time(HOUR), "values": {"fuelFlow": 320}});
    let corrected = create(&unit, "entries", draft).await;
    let with_entry = all + (320.0 - gas(HOUR)) * KWH_IN_KG;
    summary_of(&unit, &between(0, DAY), with_entry).await;
    unit.save(&rows).await;
    summary_of(&unit, &between(0, DAY), with_entry).await;
    let raw = unit.read(&format!("readings?{}", between(HOUR, HOUR + 1))).await;
    assert_contains(text(&raw), &format!("PLC,{}", gas(HOUR)));
    assert_contains(text(&raw), "(entry),320");

    let between_rows = json!({"timestamp": time(5 * HOUR + 600), "values": {"O2": "4.5"}, "reason": "Hand analyser"});
    let added = create(&unit, "entries", between_rows).await;
    unit.api.wait_for(&format!("runs?groupId={}", unit.group), 25).await;
    unit.api.remove(&corrected).await;
    unit.api.remove(&added).await;
    has_runs(&unit, &before).await;

    let unknown = json!({"timestamp": time(0), "values": {"Gass": 1}});
    unit.api.post(&unit.path("entries"), &unknown).await.expect_problem(422, "it binds Gas");
}

#[tokio::test]
async fn an_import_that_is_taken_back_leaves_what_was_there_before() {
    let unit = boiler().await;
    unit.save(&every(60, 6 * HOUR..12 * HOUR).map(row).collect()).await;
    let before = unit.runs().await;
    let kwh = number(&unit.summary(&between(-DAY, 2 * DAY)).await["inputKwh"]);

    // By the same device, over the same times and beyond them, in many blocks.
    import(&unit, "dateOrder=dmy", &file("Time,Gas,Steam,Stack,O2", every(10, 0..DAY))).await;
    assert!(number(&unit.summary(&between(-DAY, 2 * DAY)).await["inputKwh"]) > 3.0 * kwh);
    let listed = imports(&unit).await;
    assert_eq!(column(&listed, "/from"), json!([time(0)]));

    let path = format!("imports/{}", text(&listed[0]["id"]));
    unit.api.remove(&path).await;
    has_runs(&unit, &before).await;
    summary_of(&unit, &between(-DAY, 2 * DAY), kwh).await;
    assert_eq!(unit.latest().await["timestamp"], time(12 * HOUR - 60));
    unit.api.delete(&path).await.expect(404);

    // The next reading goes on from the device's own values.
    unit.save(&json!({"time": time(12 * HOUR), "O2": 3.5})).await;
    assert_eq!(unit.latest().await["inputs"]["fuelFlow"], gas(12 * HOUR - 60));
}

#[tokio::test]
async fn the_same_file_with_another_date_order_or_zone_replaces_the_first() {
    let unit = boiler().await;
    let file = file("Time,Gas,Steam,Stack,O2", every(300, 0..DAY));
    for query in
        ["dateOrder=mdy", "dateOrder=dmy&timeZone=Europe/Berlin", "dateOrder=dmy", "dateOrder=dmy"]
    {
        import(&unit, query, &file).await;
    }
    let summary = summary_of(&unit, "", 1.1 * bought(300, 0..DAY)).await;
    assert_eq!([&summary["from"], &summary["runs"]], [&json!(time(0)), &json!(288)]);
    assert_eq!(imports(&unit).await.len(), 1);
}

#[tokio::test]
async fn alternatives_let_a_file_and_a_device_live_side_by_side() {
    let unit = boiler().await;
    unit.save(&every(300, DAY..2 * DAY).map(row).collect()).await;
    let mut renamed = super::bindings();
    renamed["fuelFlow"] = json!({"from": "Fuel"});
    unit.rebind(renamed).await;
    let preview =
        async || unit.api.post(&unit.path("recomputation-previews"), &json!({})).await.expect(200);
    assert_eq!(
        preview().await,
        json!({"runs": 288, "good": 288, "spoiled": 288, "mended": 0, "isEstimate": false})
    );

    let mut both = super::bindings();
    both["fuelFlow"]["alternatives"] =
        json!([{"from": "Fuel", "unit": "kg/min", "scale": 1.0 / 60.0}]);
    unit.rebind(both).await;
    import(&unit, "dateOrder=dmy", &file("Time,Fuel,Steam,Stack,O2", every(300, 0..DAY))).await;
    assert_eq!(preview().await["spoiled"], 0);
    unit.recompute(&json!({})).await;
    summary_of(&unit, &between(0, 2 * DAY), 1.1 * bought(300, 0..DAY) + bought(300, DAY..2 * DAY))
        .await;
}

#[tokio::test]
async fn a_file_that_fills_a_meter_s_gap_is_not_counted_twice() {
    let meter = json!({"from": "Total", "counter": {}, "alternatives": [{"from": "Gas"}]});
    let unit = boiler_with(|group| group["bindings"]["fuelFlow"] = meter).await;
    let total = |second: i64| json!({"time": time(second), "Total": 7000.0 + 300.0 * second as f64 / 3600.0});
    let metered = every(300, 0..HOUR + 1).chain(every(300, 10 * HOUR..12 * HOUR + 1));
    unit.save(&metered.map(total).collect()).await;
    unit.save(&every(300, HOUR + 1..6 * HOUR).map(steady_gas).collect()).await;
    // The meter's last rate and the file's first stand a second apart.
    summary_of(&unit, &between(0, DAY), 300.0 * KWH_IN_KG * (12.0 - 1.0 / 3600.0)).await;
}

#[tokio::test]
async fn constants_from_before_a_change_of_the_plant_stay_with_their_time() {
    let unit = boiler().await;
    unit.save(&every(HOUR, HOUR..4 * HOUR).map(row).collect()).await;
    let edit = async |wall_loss: f64, valid_from: Option<String>| {
        let mut dataset = dataset();
        dataset["parameters"]["wallLoss"] = json!(wall_loss);
        dataset["validFrom"] = json!(valid_from);
        unit.update_dataset(&dataset).await;
    };
    let has_walls =
        async |expected: Value| wait_for_runs(&unit, "/inputs/wallLoss", &expected).await;
    edit(20.0, Some(time(2 * HOUR))).await;
    has_walls(json!([35.0, 20.0, 20.0])).await;
    unit.save(&json!([row(0), row(4 * HOUR)])).await;
    has_walls(json!([35.0, 35.0, 20.0, 20.0, 20.0])).await;

    edit(22.0, None).await;
    unit.recompute(&json!({})).await;
    has_walls(json!([35.0, 35.0, 22.0, 22.0, 22.0])).await;
}

#[tokio::test]
async fn amounts_from_a_file_beside_a_device_s_rates_are_not_counted_twice() {
    for offset in [0, 30] {
        let both = json!({"from": "Gas", "alternatives": [{"from": "Used", "unit": "kg", "sampling": "meanEnding"}]});
        let unit = boiler_with(|group| group["bindings"]["fuelFlow"] = both).await;
        unit.save(&every(300, offset..DAY).map(steady_gas).collect()).await;
        let lines =
            String::from_iter(every(900, 900..DAY).map(|second| format!("{},75\n", time(second))));
        import(&unit, "", &format!("Time,Used\n{lines}")).await;
        summary_of(&unit, &between(HOUR, 11 * HOUR), 300.0 * KWH_IN_KG * 10.0).await;
    }
}
