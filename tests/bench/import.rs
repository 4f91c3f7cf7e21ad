//! `heatbalance import` of a short and a long file, and live readings during the long one.

use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use harness::{Unit, Up, binary, dryer_dataset, dryer_values};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::heatbalance::{bindings, dryer, peak_mebibytes};

pub const SHORT: u64 = 100_000;
pub const LONG: u64 = 1_000_000;
/// 2024-01-01, so that a million readings 30 s apart end well before the live ones.
const FIRST_TIME: u64 = 1_704_067_200;
const LIVE_PAUSE: Duration = Duration::from_millis(20);
const POLL_PAUSE: Duration = Duration::from_millis(10);

pub struct Import {
    /// Until every run is saved.
    pub seconds: f64,
    /// Of the command.
    pub peak_mebibytes: f64,
    pub server_mebibytes: f64,
    /// From sending each live reading until its run is saved.
    pub live_seconds: Vec<f64>,
}

pub const KEYS: [&str; 8] = [
    "fuelFlow",
    "wetFeed",
    "moistureIn",
    "moistureOut",
    "materialTempOut",
    "exhaustTemp",
    "exhaustO2",
    "ambientTemp",
];

pub fn simulated_values(row: u64) -> [f64; 8] {
    [80.0, 2000.0, 50.0, 10.0, 70.0, 130.0, 15.0, 15.0]
        .map(|nominal| nominal * (1.0 + 0.03 * (row as f64 / nominal).sin()))
}

fn simulated_file(rows: u64) -> std::io::Result<NamedTempFile> {
    let file = NamedTempFile::new()?;
    let mut csv = BufWriter::new(file.as_file());
    writeln!(csv, "time,{}", KEYS.join(","))?;
    for row in 0..rows {
        write!(csv, "{}", FIRST_TIME + 30 * row)?;
        for value in simulated_values(row) {
            write!(csv, ",{value:.2}")?;
        }
        writeln!(csv)?;
    }
    csv.flush()?;
    drop(csv);
    Ok(file)
}

pub async fn time_to_run(unit: Unit) -> f64 {
    let began = Instant::now();
    let receipt = format!("telemetry/{}", unit.send(&json!({"values": dryer_values(80.0)})).await);
    while unit.sensor.get(&receipt).await.expect(200)["status"] != "saved" {
        tokio::time::sleep(POLL_PAUSE).await;
    }
    began.elapsed().as_secs_f64()
}

/// `heatbalance calc --readings`, with its table thrown away.
pub async fn calculate(rows: u64) -> Import {
    let json = |value: serde_json::Value| {
        let file = NamedTempFile::new().expect("a temporary file");
        serde_json::to_writer(&file, &value).map(|()| file).expect("room for it")
    };
    let (dataset, group, file) = (
        json(dryer_dataset()),
        json(json!({"bindings": bindings()})),
        simulated_file(rows).expect("room for the file"),
    );
    let mut command = binary();
    command
        .arg("calc")
        .arg(dataset.path())
        .arg("--group")
        .arg(group.path())
        .arg("--readings")
        .arg(file.path());
    watch(&mut command, || {}).await
}

/// Runs the command to its end, and calls `meanwhile` fifty times a second.
async fn watch(command: &mut Command, mut meanwhile: impl FnMut()) -> Import {
    let (began, mut peak) = (Instant::now(), 0.0);
    let mut child =
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the binary");
    while child.try_wait().expect("its status").is_none() {
        peak = peak_mebibytes(child.id()).unwrap_or(peak);
        meanwhile();
        tokio::time::sleep(LIVE_PAUSE).await;
    }
    assert!(child.wait().expect("its status").success());
    Import {
        seconds: began.elapsed().as_secs_f64(),
        peak_mebibytes: peak,
        server_mebibytes: 0.0,
        live_seconds: Vec::new(),
    }
}

/// The live readings go to the very group that is being filled, each without waiting for the last.
pub async fn run(rows: u64, with_live_readings: bool) -> Import {
    let (up, file) = (Up::start(&[]).await, simulated_file(rows).expect("room for the file"));
    let unit = dryer(&up).await;
    let mut command = binary();
    command
        .arg("import")
        .arg(file.path())
        .args(["--url", &up.api.url])
        .env("HEATBALANCE_TOKEN", &unit.sensor.token);
    let mut live = Vec::new();
    let mut import = watch(&mut command, || {
        live.extend(with_live_readings.then(|| tokio::spawn(time_to_run(unit.clone()))))
    })
    .await;
    for reading in live {
        import.live_seconds.push(reading.await.expect("a live reading became a run"));
    }
    assert_eq!(unit.summary("").await["runs"], rows + import.live_seconds.len() as u64);
    Import { server_mebibytes: peak_mebibytes(up.process.id()).expect("it runs"), ..import }
}
