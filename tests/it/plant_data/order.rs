//! Checks that freshness and doubted values do not depend on the order of arrival.

use harness::{Unit, until};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{boiler_with, every, row};
use crate::{HOUR, assert_alike};

/// Changes of pace, gaps, and every kind of fault, one after the other.
fn faulty_rows() -> Vec<Value> {
    let seconds = every(120, 0..30 * HOUR)
        .chain(every(HOUR, 40 * HOUR..60 * HOUR))
        .chain(every(900, 60 * HOUR..70 * HOUR));
    let faulty_rows = |second: i64| {
        let mut sent = row(second);
        match second / HOUR {
            2 if second % HOUR == 600 => sent["Gas"] = json!(8123.0),
            3..=5 => sent["Steam"] = json!(65_535),
            7..=9 if second % 1200 < 600 => sent["Gas"] = json!(0),
            11..=15 => {
                sent = row(11 * HOUR);
                sent["time"] = row(second)["time"].clone();
            }
            17 => sent["Stack"] = json!("Bad"),
            18..=21 => sent["Gas"] = row(18 * HOUR)["Gas"].clone(),
            23..=27 => sent["Gas"] = json!(0.3 * (second as f64).sin()),
            45 | 62..=63 => drop(sent.as_object_mut().expect("a row").remove("Steam")),
            _ => {}
        }
        if second % (3 * HOUR) != 0 {
            sent.as_object_mut().expect("a row").remove("O2");
        }
        sent
    };
    seconds.map(faulty_rows).collect()
}

async fn outcome(unit: &Unit) -> Vec<Value> {
    let parts = |run: &Value| json!([run["timestamp"], run["inputs"], run["result"]]);
    unit.runs().await.iter().map(parts).collect()
}

#[tokio::test]
async fn any_order_gives_the_same_doubts_and_totals() {
    let rows = faulty_rows();
    let mut seeded = TestRunner::deterministic();
    for sampling in ["instant", "onChange"] {
        let boiler = async || {
            boiler_with(|group| group["bindings"]["exhaustO2"]["sampling"] = json!(sampling)).await
        };
        let in_order = boiler().await;
        in_order.save(&json!(rows)).await;
        let expected = outcome(&in_order).await;
        let said = json!(expected).to_string();
        for words in
            ["jumped", "instruments send", "stored heat", "repeated", "quality", "stopped changing"]
        {
            assert!(said.contains(words), "no run says {words}");
        }

        let shuffled = Just(rows.clone()).prop_shuffle().new_tree(&mut seeded).unwrap().current();
        let newest_first = Vec::from_iter(rows.iter().rev().cloned());
        let (rest, late) = shuffled.split_at(shuffled.len() - 40);
        let orders: [Vec<&[Value]>; 3] = [
            shuffled.chunks(45).collect(),
            newest_first.chunks(33).collect(),
            [rest].into_iter().chain(late.chunks(1)).collect(),
        ];
        for requests in orders {
            let unit = boiler().await;
            for request in requests {
                unit.save(&json!(request)).await;
            }
            until("the runs are those of the readings in order", async || {
                outcome(&unit).await == expected
            })
            .await;
            assert_alike(&unit.summary("bucket=day").await, &in_order.summary("bucket=day").await);
        }
    }
}
