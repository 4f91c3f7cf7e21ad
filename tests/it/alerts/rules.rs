//! Tests of rules on thresholds and statuses.

use harness::text;
use serde_json::{Value, json};

use super::{alerts_of, dryer_with_rule, exhaust, rule, too_hot};
use crate::{assert_near, column, from_now, new_unit, number, workspace};

#[tokio::test]
async fn a_flapping_value_raises_once_and_clears_once() {
    let (unit, rule, receiver) = dryer_with_rule(too_hot()).await;
    let series = (-5..).zip([201.0, 199.0, 202.0, 198.0, 189.0]);
    let readings: Vec<_> = series.map(|(second, degrees)| exhaust(second, degrees)).collect();
    for reading in readings.iter().chain(&readings) {
        unit.save(reading).await;
    }
    let events = receiver.events(2).await;
    assert_eq!(column(&events, "/type"), json!(["AlertRaised", "AlertResolved"]));
    assert_eq!(column(&events, "/data/value"), json!([201.0, 189.0]));
    let alerts = alerts_of(&unit).await;
    assert_eq!(column(&alerts, "/state"), json!(["resolved"]));
    assert_eq!(column(&alerts, "/ruleId"), json!([rule]));

    let began = text(&readings[0]["timestamp"]);
    let words = format!(
        "Unit: Exhaust temp is 201 °C, above 200 °C, since {} UTC.",
        began[..19].replace('T', " ")
    );
    assert_eq!(text(&events[0]["text"]), words.as_str());
    assert_eq!(text(&events[0]["data"]["since"]), began);
    let link = format!("{}/alerts/{}", unit.api.url, text(&alerts[0]["id"]));
    assert!(text(&events[0]["link"]).starts_with(&link));
}

#[tokio::test]
async fn a_lasting_condition_notifies_once_after_its_duration() {
    let (unit, _, receiver) =
        dryer_with_rule(json!({"metric": "efficiency", "below": 0.9, "forSeconds": 120})).await;
    let readings: Vec<_> = (-600..0).map(|second| exhaust(second, 130.0)).collect();
    unit.save(&json!(readings[..100])).await;
    assert_eq!(alerts_of(&unit).await.len(), 0);
    unit.save(&json!(readings[100..])).await;
    let alerts = alerts_of(&unit).await;
    assert_eq!(column(&alerts, "/since"), json!([readings[0]["timestamp"]]));
    assert_eq!(alerts[0]["value"], unit.latest().await["efficiency"]);
    receiver.wait_for(1).await;
    assert_eq!(
        unit.api.all(&format!("deliveries?subjectId={}", text(&alerts[0]["id"])), 10).await.len(),
        1
    );
}

#[tokio::test]
async fn a_backfill_a_recomputation_and_an_idle_unit_page_nobody_and_a_short_backlog_does() {
    let (unit, ..) = dryer_with_rule(too_hot()).await;
    let month: Value = (-30 * 144..-3)
        .map(|step| exhaust(600 * step, if (-1100..-1000).contains(&step) { 250.0 } else { 130.0 }))
        .collect();
    unit.save(&month).await;
    let mut idle = exhaust(-1500, 250.0);
    idle["values"] = json!({"fuelFlow": 0, "wetFeed": 0, "exhaustTemp": 250});
    let last = exhaust(-1400, 130.0);
    unit.save(&json!([idle, last])).await;
    assert_eq!(unit.runs().await.iter().filter(|run| run["status"] == "idle").count(), 1);

    unit.rebind(json!({"fuelFlow": {}, "wetFeed": {}, "exhaustTemp": {"scale": 2}})).await;
    unit.recompute(&json!({"from": last["timestamp"]})).await;
    assert_eq!(unit.latest().await["inputs"]["exhaustTemp"], 260.0);
    assert_eq!(alerts_of(&unit).await.len(), 0);

    unit.save(&json!([exhaust(-1200, 125.0), exhaust(-1100, 60.0)])).await;
    assert_eq!(column(&alerts_of(&unit).await, "/state"), json!(["resolved"]));
}

#[tokio::test]
async fn a_rule_still_judges_present_runs_after_one_dated_in_the_future() {
    let (unit, _, receiver) = dryer_with_rule(too_hot()).await;
    for reading in [exhaust(300, 130.0), exhaust(-2, 210.0), exhaust(-1, 130.0)] {
        unit.save(&reading).await;
    }
    assert_eq!(column(&receiver.events(2).await, "/data/value"), json!([210.0, 130.0]));
}

#[tokio::test]
async fn a_device_whose_clock_is_far_ahead_does_not_hide_another_s_figure() {
    let (unit, _, receiver) = dryer_with_rule(too_hot()).await;
    let meter = unit.another_device().await;
    for degrees in [130, 130, 130, 210] {
        meter.save(&json!({"timestamp": from_now(400), "fuelFlow": 110})).await;
        unit.save(&json!({"exhaustTemp": degrees})).await;
    }
    assert_eq!(receiver.events(1).await[0]["data"]["value"], 210.0);
}

#[tokio::test]
async fn rules_see_constants_losses_and_runs_that_stay_incomplete() {
    let unit = workspace().await.dryer().await;
    rule(&unit, json!({"name": "Wall", "metric": "inputs.wallTemp", "above": 50})).await;
    rule(&unit, json!({"name": "Stack", "metric": "result.losses.dryGas", "above": 1})).await;
    rule(&unit, json!({"name": "Gaps", "statuses": ["incomplete", "implausible"]})).await;
    let without_feed =
        |second| json!({"timestamp": from_now(second), "fuelFlow": 80, "exhaustTemp": 130});
    unit.save(&json!([
        without_feed(-3000),
        exhaust(-2900, 130.0),
        without_feed(-2000),
        without_feed(-1800)
    ]))
    .await;
    assert_eq!(column(&alerts_of(&unit).await, "/ruleName"), json!(["Wall", "Stack"]));
    unit.save(&json!([without_feed(-1600), exhaust(-1500, 130.0)])).await;
    let gaps = alerts_of(&unit).await.pop().unwrap();
    assert_eq!(text(&gaps["summary"]), "Runs are incomplete: they lack wetFeed");
    assert_eq!(text(&gaps["resolution"]), "Runs are ok again");
}

#[tokio::test]
async fn alerts_end_with_their_rule_or_group_and_stay_searchable() {
    let (unit, id, receiver) = dryer_with_rule(too_hot()).await;
    let path = format!("alert-rules/{id}");
    unit.save(&exhaust(-3, 210.0)).await;
    receiver.wait_for(1).await;
    let mut condition = unit.api.read(&path).await;
    condition["name"] = json!("Дымовая труба");
    condition["severity"] = json!("critical");
    unit.api.update(&path, &condition).await;
    assert_eq!(unit.api.all("alerts?state=firing", 10).await.len(), 1);
    condition["above"] = json!(205);
    unit.api.update(&path, &condition).await;
    unit.save(&exhaust(-2, 210.0)).await;
    receiver.wait_for(3).await;
    unit.api.remove(&format!("groups/{}", unit.group)).await;
    receiver.wait_for(4).await;

    let found = async |query: &str| {
        column(&unit.api.all(&format!("alerts?{query}"), 1).await, "/resolution")
    };
    assert_eq!(
        found(&format!("groupId={}", unit.group)).await,
        json!(["The group was deleted", "The rule was changed"])
    );
    for query in ["text=ДЫМОВАЯ", "severity=critical", "text=above 205"] {
        assert_eq!(found(query).await, json!(["The group was deleted"]), "{query}");
    }
    for query in ["state=firing", "acknowledged=true", "text=%25", "to=2020-01-01T00:00:00Z"] {
        assert_eq!(found(query).await, json!([]), "{query}");
    }
    unit.api.get(&path).await.expect(404);
}

#[tokio::test]
async fn a_rule_that_could_not_work_is_refused_with_its_cause() {
    let unit = workspace().await.dryer().await;
    for (mut condition, cause) in [
        (json!({"metric": "inputs.exhaustTmp", "above": 1}), "exhaustTemp"),
        (json!({"metric": "inputs.fuel", "above": 1}), "not a number"),
        (json!({"metric": "result.losses.steam", "above": 1}), "dryGas"),
        (json!({"metric": "efficiency", "below": 75}), "for 75 % give 0.75"),
        (json!({"metric": "efficiency", "below": 0.7, "clearAt": 0.6}), "clearAt"),
        (json!({"metric": "efficiency", "below": 0.7, "above": 0.9}), "either"),
        (json!({"silentForSeconds": 0}), "silentForSeconds"),
        (json!({"silentForSeconds": 60, "above": 1}), "above"),
        (json!({"silentForSeconds": 60, "deviceIds": [unit.group]}), "deviceIds"),
        (json!({"statuses": ["idle"]}), "statuses"),
        (json!({"metric": "windowEfficiency", "below": 75}), "for 75 % give 0.75"),
        (json!({"sensors": ["exhaustTmp"]}), "exhaustTemp"),
        (json!({"sensors": []}), "sensors"),
        (json!({"sensors": "all", "silentForSeconds": 60}), "sensors"),
        (json!({}), "metric"),
    ] {
        condition["name"] = json!("R");
        condition["groupId"] = json!(unit.group);
        unit.api.post("alert-rules", &condition).await.expect_problem(422, cause);
    }
}

#[tokio::test]
async fn a_cycling_burner_is_judged_by_its_whole_cycles() {
    let dataset = json!({"name": "Simulated boiler", "calculationType": "Boiler", "parameters": {
        "fuel": "natural-gas", "ambientTemp": 20, "steamPressure": 1000, "feedwaterTemp": 105}});
    let group = json!({"bindings": {"fuelFlow": {}, "steamFlow": {}}});
    let unit = new_unit(&dataset, group).await;
    // It is 82 % efficient, and seems half of that while it fires.
    let minute = |minute: i64| {
        let fuel = if minute.rem_euclid(6) < 3 { 1120 } else { 0 };
        json!({"timestamp": from_now(60 * minute), "fuelFlow": fuel, "steamFlow": 10_000 + minute % 3})
    };
    unit.save(&(-120..-57).map(minute).collect()).await;
    rule(&unit, json!({"name": "Moment", "metric": "efficiency", "below": 0.75})).await;
    rule(&unit, json!({"name": "Window", "metric": "windowEfficiency", "below": 0.85})).await;
    unit.save(&(-57..0).map(minute).collect()).await;
    let alerts = alerts_of(&unit).await;
    assert_eq!(column(&alerts, "/ruleName"), json!(["Window"]));
    assert_near(&alerts[0]["value"], number(&unit.latest().await["windowEfficiency"]), 0.002);
}
