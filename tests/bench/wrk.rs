//! Runs wrk and reads its report.

use std::ffi::OsStr;
use std::process::Command;

use tokio::task::spawn_blocking;

const LOAD_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/bench/load.lua");
const LOAD_SECONDS: &str = "15s";

/// The times of each device's readings, in ms.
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
    connections: u64,
}

pub const SINGLE: Workload =
    Workload { name: "One reading a request", readings_in_request: 1, connections: 256 };
pub const BULK: Workload =
    Workload { name: "1,000 readings a request", readings_in_request: 1000, connections: 4 };

pub struct Load {
    pub url: String,
    pub format: &'static str,
    /// One for each device, with those of a group in a row.
    pub tokens: Vec<String>,
    pub devices_in_group: usize,
    pub times: Times,
}

fn run(arguments: &[impl AsRef<OsStr>]) -> String {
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

impl Load {
    /// Returns how many readings were accepted. The next run goes on at later times.
    pub async fn run(&mut self, workload: Workload) -> u64 {
        let Self { url, format, tokens, devices_in_group, times } = self;
        let Workload { readings_in_request: size, connections, .. } = workload;
        let settings = format!("{format} {size} {} {} {devices_in_group}", times.first, times.step);
        let mut arguments = Vec::from(
            ["-c", &connections.to_string(), "-d", LOAD_SECONDS, "-s", LOAD_SCRIPT, url, "--"]
                .map(str::to_owned),
        );
        arguments.extend(settings.split(' ').map(str::to_owned).chain(tokens.iter().cloned()));
        // A cluster's relays run on this thread.
        let report = spawn_blocking(move || run(&arguments)).await.expect("a report");
        let answered: u64 = word_beside(&report, " requests in ", true)
            .and_then(|count| count.parse().ok())
            .expect("a count");
        let rounds = (answered + connections).div_ceil(tokens.len() as u64);
        times.first += (rounds * size) as i64 * times.step;
        (answered - refused(&report)) * size
    }
}

/// The median time of a GET on one connection, in µs.
pub fn median_latency(url: &str, token: &str) -> f64 {
    let header = format!("Authorization: Bearer {token}");
    let report = run(&["-c", "1", "-d", "5s", "--latency", "-H", &header, url]);
    assert_eq!(refused(&report), 0, "{report}");
    let median = word_beside(&report, "  50%", false).expect("a distribution");
    let scaled = [("us", 1.0), ("ms", 1e3), ("s", 1e6)]
        .iter()
        .find_map(|(unit, scale)| Some((median.strip_suffix(unit)?, scale)));
    scaled.and_then(|(number, scale)| Some(number.parse::<f64>().ok()? * scale)).expect("a time")
}
