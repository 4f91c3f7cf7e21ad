//! Runs wrk and reads its report.

use std::process::Command;

const LOAD_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/bench/load.lua");
const LOAD_SECONDS: &str = "15s";

/// Of each device's readings, in ms.
#[derive(Clone, Copy)]
pub struct Times {
    pub first: i64,
    pub step: i64,
}

impl Times {
    /// From 2025-01-01.
    pub const PAST: Self = Self { first: 1_735_689_600_000, step: 1000 };

    /// All within the last half hour, up to 150,000 readings of a device.
    pub fn live() -> Self {
        Self { first: platform::Clock::default().now().minus_seconds(1500).0 / 1000, step: 10 }
    }
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub readings_in_request: u64,
    pub connections: u32,
    /// Of InfluxDB's rate.
    pub target: f64,
}

fn run(arguments: &[&str]) -> String {
    let output =
        Command::new("wrk").args(["--threads", "1", "--timeout", "30s"]).args(arguments).output();
    let output = output.expect("wrk is installed");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The word before or after `marker`, on the first line that has it.
fn word_beside<'a>(report: &'a str, marker: &str, before: bool) -> Option<&'a str> {
    let (left, right) = report.lines().find_map(|line| line.split_once(marker))?;
    if before { left.split_whitespace().last() } else { right.split_whitespace().next() }
}

fn refused(report: &str) -> u64 {
    word_beside(report, "Non-2xx or 3xx responses:", false)
        .map_or(0, |count| count.parse().expect("a count"))
}

/// Returns how many readings were accepted.
pub fn load(url: &str, format: &str, workload: Workload, times: Times, tokens: &[String]) -> u64 {
    let [first, step] = [times.first, times.step].map(|milliseconds| milliseconds.to_string());
    let (connections, size) =
        (workload.connections.to_string(), workload.readings_in_request.to_string());
    let mut arguments = vec![
        "-c",
        &connections,
        "-d",
        LOAD_SECONDS,
        "-s",
        LOAD_SCRIPT,
        url,
        "--",
        format,
        &size,
        &first,
        &step,
    ];
    arguments.extend(tokens.iter().map(String::as_str));
    let report = run(&arguments);
    let answered: u64 = word_beside(&report, " requests in ", true)
        .and_then(|count| count.parse().ok())
        .expect("a report");
    (answered - refused(&report)) * workload.readings_in_request
}

/// The median time of a GET on one connection, in µs.
pub fn median_latency(url: &str, token: &str) -> f64 {
    let report = run(&[
        "-c",
        "1",
        "-d",
        "5s",
        "--latency",
        "-H",
        &format!("Authorization: Bearer {token}"),
        url,
    ]);
    assert_eq!(refused(&report), 0, "{report}");
    let median = word_beside(&report, "  50%", false).expect("a distribution");
    let scaled = [("us", 1.0), ("ms", 1e3), ("s", 1e6)]
        .iter()
        .find_map(|(unit, scale)| Some((median.strip_suffix(unit)?, scale)));
    scaled.and_then(|(number, scale)| Some(number.parse::<f64>().ok()? * scale)).expect("a time")
}
