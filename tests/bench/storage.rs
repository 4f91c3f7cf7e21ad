//! One dryer's million readings in HeatBalance, InfluxDB and VictoriaMetrics: their disk, and the
//! time to load, sum up, export and recompute them.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use contracts::Timestamp;
use harness::{Api, InfluxDb, Unit, Up, text, until};
use reqwest::Method;
use serde_json::json;

use crate::ROUNDS;
use crate::sensors::dryer;
use crate::table::Target::AtMost;
use crate::table::{Table, median};
use crate::victoria_metrics::VictoriaMetrics;
use crate::wandering::{FIRST_SECOND, STEP_SECONDS, requests};

pub const READINGS: usize = 1_000_000;
pub const IN_REQUEST: usize = 10_000;
const WIDE_READINGS: usize = 20_000;
const WIDE_KEYS: usize = 500;
const YEAR_END: i64 = FIRST_SECOND + 365 * 86_400;
pub const YEAR: &str = "from=2025-01-01&to=2026-01-01";

/// Sizes in bytes a reading, and times in ms.
#[derive(Default)]
struct Round {
    disk: f64,
    loading: f64,
    by_day: f64,
    by_hour: f64,
    readings: f64,
    runs: f64,
    recomputing: f64,
}

fn milliseconds_since(began: Instant) -> f64 {
    1e3 * began.elapsed().as_secs_f64()
}

/// The ms until the last byte of an answer, and the answer.
pub async fn timed_read(api: &Api, path: &str) -> (f64, Vec<impl AsRef<[u8]> + use<>>) {
    let began = Instant::now();
    let response = api.request(Method::GET, path).send().await.expect("an answer");
    let mut response = response.error_for_status().expect("success");
    let mut chunks = Vec::new();
    while let Some(chunk) = response.chunk().await.expect("a whole answer") {
        chunks.push(chunk);
    }
    (milliseconds_since(began), chunks)
}

/// Times a read whose answer must have at least `count` of the byte `mark`.
async fn time_of(api: &Api, path: &str, mark: u8, count: usize) -> f64 {
    let (time, chunks) = timed_read(api, path).await;
    let found = chunks.iter().flat_map(AsRef::as_ref).filter(|byte| **byte == mark).count();
    assert!(found >= count, "{path} has {found} of {count}");
    time
}

/// Sends the requests one after the other, and waits until their runs are saved and summed up.
pub async fn load(up: &Up, unit: &Unit, bodies: &[String], readings: usize) {
    for body in bodies {
        let is_accepted =
            async || unit.sensor.post_bytes("/write", body.clone()).await.status == 204;
        until("the request is accepted", is_accepted).await;
    }
    let last = Timestamp::EPOCH.plus_seconds(FIRST_SECOND + STEP_SECONDS * (readings as i64 - 1));
    let is_saved =
        async || unit.api.get(&unit.path("latest")).await.body["timestamp"] == json!(last);
    until("the last run is saved", is_saved).await;
    wait_until_summed(up, readings).await;
}

async fn wait_until_summed(up: &Up, readings: usize) {
    let current = "SELECT count(*) FROM runs.digests JOIN runs.groups ON key = group_key WHERE NOT is_month AND depends_until <= changed_from";
    let days = readings as i64 * STEP_SECONDS / 86_400;
    let servers = up.servers();
    until("each day is summed up", async || servers.count(current).await >= days).await;
}

async fn bytes_stored(up: &Up) -> f64 {
    let size = "SELECT pg_total_relation_size('calculator.readings') + pg_total_relation_size('runs.blocks') + pg_total_relation_size('runs.digests')";
    up.servers().count(size).await as f64
}

fn bytes_in(folder: &Path) -> f64 {
    let output =
        Command::new("du").args(["--summarize", "--bytes"]).arg(folder).output().expect("du");
    let output = String::from_utf8_lossy(&output.stdout);
    output.split_whitespace().next().and_then(|bytes| bytes.parse().ok()).expect("a size")
}

async fn ours(table: &mut Table, bodies: &[String]) -> Round {
    let up = Up::start(&[]).await;
    let unit = dryer(&up.api).await;
    let api = &unit.api;
    let began = Instant::now();
    load(&up, &unit, bodies, READINGS).await;
    let summary = |bucket| unit.path(&format!("summary?{YEAR}&bucket={bucket}"));
    let mut round = Round {
        loading: milliseconds_since(began),
        by_day: time_of(api, &summary("day"), b'{', 365).await,
        by_hour: time_of(api, &summary("hour"), b'{', 8760).await,
        readings: time_of(api, &unit.path("readings"), b'\n', READINGS).await,
        runs: time_of(api, "runs?format=csv", b'\n', READINGS).await,
        disk: bytes_stored(&up).await / READINGS as f64,
        recomputing: 0.0,
    };
    assert_eq!(unit.summary("").await["runs"], READINGS);

    let mut dataset = harness::dryer_dataset();
    dataset["parameters"]["wallTemp"] = json!(61);
    unit.update_dataset(&dataset).await;
    let began = Instant::now();
    let started = api.submit(&unit.path("recomputations"), &json!({})).await;
    api.wait_for_field(&format!("recomputations/{}", text(&started["id"])), "status", "done").await;
    wait_until_summed(&up, READINGS).await;
    round.recomputing = milliseconds_since(began);
    table.record_memory(&up);
    round
}

async fn write_all(api: &Api, bodies: &[String]) -> f64 {
    let began = Instant::now();
    for body in bodies {
        api.post_bytes("/write?db=plant", body.clone()).await.expect(204);
    }
    milliseconds_since(began)
}

async fn influxdb(bodies: &[String]) -> Round {
    let server = InfluxDb::start().await;
    let api = &server.api;
    let means = |step| {
        format!(
            "/query?db=plant&q=SELECT+mean(*)+FROM+dryer+WHERE+time>={FIRST_SECOND}s+AND+time<{YEAR_END}s+GROUP+BY+time({step})"
        )
    };
    Round {
        loading: write_all(api, bodies).await,
        by_day: time_of(api, &means("1d"), b'[', 365).await,
        by_hour: time_of(api, &means("1h"), b'[', 8760).await,
        readings: time_of(
            api,
            "/query?db=plant&chunked=true&q=SELECT+*+FROM+dryer",
            b'[',
            READINGS,
        )
        .await,
        disk: bytes_in(server.folder.path()) / READINGS as f64,
        ..Round::default()
    }
}

async fn victoria_metrics(bodies: &[String]) -> Round {
    let server = VictoriaMetrics::start().await;
    let api = &server.api;
    let loading = write_all(api, bodies).await;
    // Until then, what it has taken cannot be read.
    timed_read(api, "/internal/force_flush").await;
    let series = r#"{db="plant"}"#;
    let means = |step| {
        format!(
            "query_range?query=avg_over_time({series}[{step}])&start={FIRST_SECOND}&end={YEAR_END}&step={step}"
        )
    };
    let days = READINGS * STEP_SECONDS as usize / 86_400;
    Round {
        loading,
        by_day: time_of(api, &means("1d"), b'[', 8 * days).await,
        by_hour: time_of(api, &means("1h"), b'[', 8 * 24 * days).await,
        readings: time_of(
            api,
            &format!("export?match[]={series}&start={FIRST_SECOND}"),
            b',',
            2 * 8 * (READINGS - 1),
        )
        .await,
        ..Round::default()
    }
}

pub async fn against_both_peers(table: &mut Table) {
    let bodies = requests(READINGS, IN_REQUEST, 8);
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push([
            ours(table, &bodies).await,
            influxdb(&bodies).await,
            victoria_metrics(&bodies).await,
        ]);
    }
    type Figure = fn(&Round) -> f64;
    let of =
        |system: usize, figure: Figure| median(rounds.iter().map(|round| figure(&round[system])));
    table.figure(
        "Disk for a reading, with its run and all totals",
        of(0, |it| it.disk),
        " bytes",
        AtMost(45.0),
    );
    let (influx, victoria) = ((1, "InfluxDB"), (2, "VictoriaMetrics"));
    let rows: [(&str, Figure, _, Figure, f64); 6] = [
        ("Loading a million readings", |it| it.loading, influx, |it| it.loading, 0.5),
        ("A year by day, asked for the first time", |it| it.by_day, victoria, |it| it.by_day, 0.5),
        ("A year by hour", |it| it.by_hour, victoria, |it| it.by_hour, 1.0),
        ("All readings as CSV", |it| it.readings, victoria, |it| it.readings, 1.0),
        ("All runs as CSV", |it| it.runs, (1, "InfluxDB, the readings"), |it| it.readings, 1.0),
        ("Recomputing all", |it| it.recomputing, (1, "InfluxDB, loading"), |it| it.loading, 0.5),
    ];
    for (work, own, (peer, name), theirs, most) in rows {
        let pairs =
            Vec::from_iter(rounds.iter().map(|round| [own(&round[0]), theirs(&round[peer])]));
        table.ratio(work, name, &pairs, " ms", AtMost(most));
    }
    table.note("… InfluxDB's disk for a reading", format!("{:.0} bytes", of(1, |it| it.disk)));
    for (peer, name) in [influx, victoria] {
        let figures: [Figure; 4] =
            [|it| it.loading, |it| it.by_day, |it| it.by_hour, |it| it.readings];
        let figures = figures.map(|figure| format!("{:.0}", of(peer, figure))).join("; ");
        table.note(format!("… {name}: ms to load; by day; by hour; readings"), figures);
    }
}

pub async fn of_wide_readings(table: &mut Table) {
    let bodies = requests(WIDE_READINGS, 500, WIDE_KEYS);
    let up = Up::start(&[]).await;
    load(&up, &dryer(&up.api).await, &bodies, WIDE_READINGS).await;
    let server = InfluxDb::start().await;
    write_all(&server.api, &bodies).await;
    let bytes = [bytes_stored(&up).await, bytes_in(server.folder.path())];
    let each = bytes.map(|bytes| bytes / WIDE_READINGS as f64);
    table.ratio("Disk for a reading of 500 keys", "InfluxDB", &[each], " bytes", AtMost(1.0));
    table.record_memory(&up);
}
