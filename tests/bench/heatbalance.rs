//! `heatbalance up` with its default settings, on an empty folder.

use std::time::Instant;

use harness::{Unit, Up, dryer_dataset, dryer_values};
use serde_json::{Value, json};

use crate::DEVICES;
use crate::wrk::{self, Times, Workload};

pub struct Ingestion {
    /// Readings accepted, over the time until the last of them is a saved run.
    pub rate: f64,
    pub peak_mebibytes: f64,
    /// Of readings and runs, with their indexes.
    pub bytes_a_reading: f64,
}

pub fn bindings() -> Value {
    json!({"fuelFlow": {}, "wetFeed": {}, "moistureIn": {}, "moistureOut": {},
        "materialTempOut": {}, "exhaustTemp": {}, "exhaustO2": {}, "ambientTemp": {}})
}

pub async fn dryer(up: &Up) -> Unit {
    up.api.unit(&dryer_dataset(), json!({"bindings": bindings()})).await
}

/// What the readings are to alerts.
#[derive(Clone, Copy, PartialEq)]
pub enum Alerting {
    /// They are too old to be judged.
    Backfill,
    Live,
    LiveWithRules,
}

pub async fn ingestion(workload: Workload, alerting: Alerting) -> Ingestion {
    let up = Up::start(&[]).await;
    let (marker, mut units) = (up.api.dryer().await, Vec::new());
    for _ in 0..DEVICES {
        let unit = dryer(&up).await;
        if alerting == Alerting::LiveWithRules {
            crate::alerts::watch(&unit).await;
        }
        units.push(unit);
    }
    let tokens: Vec<_> = units.iter().map(|unit| unit.sensor.token.clone()).collect();
    let times = if alerting == Alerting::Backfill { Times::PAST } else { Times::live() };
    let last_request: Value = (0..workload.readings_in_request)
        .map(|step| json!({"ts": times.first + times.step * step as i64, "values": dryer_values(80.0)}))
        .collect();

    let last_rule =
        json!({"name": "Marker", "groupId": marker.group, "metric": "inputs.fuelFlow", "above": 1});
    if alerting == Alerting::LiveWithRules {
        up.api.create("alert-rules", &last_rule).await;
    }

    let began = Instant::now();
    let accepted =
        wrk::load(&format!("{}/api/v1/telemetry", up.api.url), "json", workload, times, &tokens);
    // It takes the same queues, each of which has one consumer, so it is saved last.
    marker.save(&last_request).await;
    if alerting == Alerting::LiveWithRules {
        up.api.has("alerts", 1).await;
    }
    let rate = accepted as f64 / began.elapsed().as_secs_f64();

    let mut saved = 0;
    for unit in &units {
        assert_eq!(unit.latest().await["status"], "ok");
        saved += unit.summary("").await["runs"].as_u64().expect("a count");
    }
    assert!(saved >= accepted, "{saved} runs of {accepted} accepted readings");
    let size = "SELECT pg_total_relation_size('calculator.readings') + pg_total_relation_size('runs.blocks')";
    Ingestion {
        rate,
        peak_mebibytes: peak_mebibytes(up.process.id()).expect("it runs"),
        bytes_a_reading: up.servers().count(size).await as f64 / saved as f64,
    }
}

/// `None` once the process has ended.
pub fn peak_mebibytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// The median times of a cached dataset read and of /healthz, in µs.
pub async fn read_latencies() -> [f64; 2] {
    let up = Up::start(&[]).await;
    let path = format!("/api/v1/datasets/{}", up.api.create("datasets", &dryer_dataset()).await);
    harness::until("the dataset is cached", async || {
        up.api.get(&path).await.header("x-cache") == "hit"
    })
    .await;
    [path.as_str(), "/healthz"]
        .map(|path| wrk::median_latency(&format!("{}{path}", up.api.url), &up.api.token))
}
