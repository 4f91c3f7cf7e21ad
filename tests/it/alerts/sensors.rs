//! The list of a unit's sensors, and the rules that watch them.

use harness::{Unit, dryer_dataset, text};
use serde_json::{Value, json};

use super::{alerts_of, exhaust, rule};
use crate::{column, from_now, new_unit, reading, time, workspace};

async fn sensor(unit: &Unit, input: &str) -> Value {
    let list = unit.read("sensors").await;
    let items = list["items"].as_array().expect("items");
    items.iter().find(|item| item["input"] == input).expect("a bound input").clone()
}

#[tokio::test]
async fn each_sensor_at_fault_is_listed_and_has_an_alert_until_it_is_sound() {
    let unit = workspace().await.dryer().await;
    rule(&unit, json!({"sensors": "all", "forSeconds": 120})).await;
    assert_eq!(sensor(&unit, "wetFeed").await["reason"], "the unit has no run yet");
    let faulty = |minute: i64| {
        let mut reading = exhaust(60 * minute, if minute < -10 { 130.0 } else { 9999.0 });
        if minute >= -20 {
            reading["values"].as_object_mut().expect("values").remove("wetFeed");
        }
        reading
    };
    let readings: Vec<_> = (-30..-1).map(faulty).collect();
    unit.save(&json!(readings)).await;

    let stack = sensor(&unit, "exhaustTemp").await;
    assert_eq!((text(&stack["state"]), &stack["since"]), ("doubted", &readings[20]["timestamp"]));
    assert_eq!(sensor(&unit, "wetFeed").await["state"], "missing");
    let expected = json!({"input": "fuelFlow", "keys": ["fuelFlow"], "state": "ok", "since": null, "reason": null, "value": 110.0});
    assert_eq!(sensor(&unit, "fuelFlow").await, expected);
    let alerts = alerts_of(&unit).await;
    assert_eq!(column(&alerts, "/metric"), json!(["inputs.wetFeed", "inputs.exhaustTemp"]));
    assert_eq!(alerts[0]["summary"], "Wet feed is missing: it has no fresh value");
    assert_eq!(
        alerts[1]["summary"],
        format!("Exhaust temp is doubted: {}", text(&stack["reason"]))
    );

    unit.save(&json!({"timestamp": from_now(-30), "exhaustTemp": 130})).await;
    let resolutions = column(&alerts_of(&unit).await, "/resolution");
    assert_eq!(resolutions, json!([null, "Exhaust temp is sound again"]));
}

#[tokio::test]
async fn a_stale_unit_s_sensors_are_missing_and_an_old_fault_keeps_its_start() {
    let group = json!({"maxAgeSeconds": 60, "bindings": {"fuelFlow": {}, "wetFeed": {}, "exhaustTemp": {}}});
    let unit = new_unit(&dryer_dataset(), group).await;
    let at = |minute: i64| match minute {
        ..1234 => reading(60 * minute, 80.0),
        _ => json!({"timestamp": time(60 * minute + 1), "fuelFlow": 80, "exhaustTemp": 130}),
    };
    unit.save(&(0..9000).map(at).collect()).await;
    assert_eq!(sensor(&unit, "wetFeed").await["since"], time(60 * 1234 + 1));
    let fuel = sensor(&unit, "fuelFlow").await;
    assert_eq!(text(&fuel["state"]), "missing");
    assert_eq!(fuel["since"], unit.latest().await["holdsUntil"]);
    assert_eq!(fuel["since"], time(60 * 9000 + 1));
}
