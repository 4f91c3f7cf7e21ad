//! The processor time that the plant's page takes, with few and with many units.

use harness::{Answer, Api, Up, text, until};
use platform::Clock;
use serde_json::{Value, json};

use crate::ROUNDS;
use crate::cpu::{MICROSECONDS_IN_TICK, ticks};
use crate::sensors::{KEYS, dryer, simulated_values};
use crate::table::Target::AtMost;
use crate::table::{Table, median};

const SIZES: [usize; 3] = [50, 500, 2000];
const MINUTES_OF_HISTORY: i64 = 240;
const VIEWS_IN_ROUND: usize = 20;

/// A viewer of a new workspace with so many units, once their yearly figures are computed.
async fn viewer_of_plant(up: &Up, units: usize) -> Api {
    let api = up.api.new_workspace().await;
    let first = Clock::default().now().minus_seconds(60 * MINUTES_OF_HISTORY);
    let reading = |minute: i64| {
        let values = Value::from_iter(KEYS.into_iter().zip(simulated_values(minute as u64)));
        json!({"timestamp": first.plus_seconds(60 * minute), "values": values})
    };
    let readings = (0..MINUTES_OF_HISTORY).map(reading).collect();
    let mut sent = Vec::new();
    for _ in 0..units {
        let unit = dryer(&api).await;
        sent.push((unit.send(&readings).await, unit));
    }
    for (log_id, unit) in sent {
        unit.receipt(&log_id, "saved").await;
    }
    let computed = async || {
        api.all("yearly-costs", 1000)
            .await
            .iter()
            .filter(|cost| cost["figures"].is_object())
            .count()
    };
    for count in (0..=units).step_by(SIZES[0]) {
        until("more figures are computed", async || computed().await >= count).await;
    }
    up.api.person(&api, "viewer", "Viewer").await.api
}

pub async fn page(table: &mut Table) {
    let up = Up::start(&[]).await;
    // PostgreSQL, RabbitMQ and Redis are its children, and so count too.
    let server = up.process.id();
    let mut times = Vec::new();
    for units in SIZES {
        let viewer = viewer_of_plant(&up, units).await;
        let cookie = format!("{}={}", contracts::SESSION_COOKIE, viewer.token);
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let before = ticks(server);
            for _ in 0..VIEWS_IN_ROUND {
                let request = viewer.with_token("").request(reqwest::Method::GET, "/");
                let page = Answer::of(request.header("cookie", &cookie)).await.expect(200);
                assert_eq!(text(&page).matches("class=\"amounts\"").count(), 24);
            }
            let spent = ticks(server) - before;
            rounds.push(spent * MICROSECONDS_IN_TICK / 1e3 / VIEWS_IN_ROUND as f64);
        }
        times.push(median(rounds));
    }
    let work = "The plant's page with 500 units: processor time";
    table.ratio(work, "With 50", &[[times[1], times[0]]], " ms", AtMost(3.0));
    table.note("… with 2,000 units", format!("{:.0} ms", times[2]));
}
