//! `make bench`: HeatBalance and InfluxDB in turn, under the same load. See `docs/performance.md`.

mod heatbalance;
mod import;
mod influxdb;
mod wrk;

use std::process::ExitCode;

use wrk::Workload;

const DEVICES: usize = 50;
const ROUNDS: usize = 3;
const WORKLOADS: [Workload; 2] = [
    Workload {
        name: "One reading a request, 256 connections",
        readings_in_request: 1,
        connections: 256,
        target: 1.0,
    },
    Workload {
        name: "1,000 readings a request, 4 connections",
        readings_in_request: 1000,
        connections: 4,
        target: 0.3,
    },
];
const MOST_READ_RATIO: f64 = 3.0;
const MOST_MEBIBYTES: f64 = 200.0;
const MOST_TIME_RATIO: f64 = 12.0;
/// "No more", within what the same file's peak differs from one round to the next.
const MOST_MEMORY_RATIO: f64 = 1.05;
const MOST_LIVE_SECONDS: f64 = 2.0;

/// A line of the table, and whether its target is met.
type Row = (String, Option<bool>);

fn median<Round>(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> f64 {
    let mut figures: Vec<_> = rounds.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// Also returns the server's peak of memory.
async fn file_rows() -> ([Row; 5], f64) {
    let mut rounds = Vec::new();
    for round in 1..=ROUNDS {
        let measured = [
            import::run(import::SHORT, false).await,
            import::run(import::LONG, false).await,
            import::calculate(import::SHORT).await,
            import::calculate(import::LONG).await,
            import::run(import::LONG, true).await,
        ];
        let figures = measured
            .each_ref()
            .map(|run| format!("{:.2} s, {:.1} MiB", run.seconds, run.peak_mebibytes));
        eprintln!("Files, round {round}: {}", figures.join("; "));
        rounds.push(measured);
    }
    let compare = |what: &str,
                   first: usize,
                   unit: &str,
                   most: f64,
                   figure: fn(&import::Import) -> f64| {
        let [short, long] =
            [first, first + 1].map(|run| median(&rounds, |round| figure(&round[run])));
        let row = format!(
            "{what} | {long:.1} {unit} | 100,000 rows {short:.1} {unit} | {:.2} × | at most {most} ×",
            long / short
        );
        (row, Some(long / short <= most))
    };
    let mut live: Vec<_> =
        rounds.iter().flat_map(|round| &round[4].live_seconds).copied().collect();
    live.sort_by(f64::total_cmp);
    let (count, slow) = (live.len(), live[(99 * live.len()).div_ceil(100) - 1]);
    let rows = [
        compare(
            "`import` of 1,000,000 rows, until saved as runs",
            0,
            "s",
            MOST_TIME_RATIO,
            |run| run.seconds,
        ),
        compare("… its peak memory", 0, "MiB", MOST_MEMORY_RATIO, |run| run.peak_mebibytes),
        (
            format!(
                "… a live reading meanwhile, 99th percentile of {count} | {slow:.2} s | | | at most {MOST_LIVE_SECONDS} s"
            ),
            Some(slow <= MOST_LIVE_SECONDS),
        ),
        compare("`calc` of 1,000,000 rows", 2, "s", MOST_TIME_RATIO, |run| run.seconds),
        compare("… its peak memory", 2, "MiB", MOST_MEMORY_RATIO, |run| run.peak_mebibytes),
    ];
    (rows, rounds.iter().flatten().map(|run| run.server_mebibytes).fold(0.0, f64::max))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let (of_files, mut peak) = file_rows().await;
    let mut rows = Vec::new();
    for workload in WORKLOADS {
        let mut rounds = Vec::new();
        for round in 1..=ROUNDS {
            let (ours, theirs) =
                (heatbalance::ingestion(workload).await, influxdb::write_rate(workload).await);
            eprintln!(
                "{}, round {round}: {:.0}/s against {theirs:.0}/s, {:.0} MiB, {:.0} bytes a reading",
                workload.name, ours.rate, ours.peak_mebibytes, ours.bytes_a_reading
            );
            peak = peak.max(ours.peak_mebibytes);
            rounds.push((ours, theirs));
        }
        let (ours, theirs) =
            (median(&rounds, |round| round.0.rate), median(&rounds, |round| round.1));
        let row = format!(
            "{} | {ours:.0}/s | InfluxDB {theirs:.0}/s | {:.2} × | at least {:.1} ×",
            workload.name,
            ours / theirs,
            workload.target
        );
        rows.push((row, Some(ours / theirs >= workload.target)));
        rows.push((
            format!(
                "… disk for a reading with its run | {:.0} bytes | | |",
                median(&rounds, |round| round.0.bytes_a_reading)
            ),
            None,
        ));
    }

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(heatbalance::read_latencies().await);
    }
    let (read, healthz) = (median(&rounds, |round| round[0]), median(&rounds, |round| round[1]));
    let row = format!(
        "A cached dataset read, median | {read:.0} µs | /healthz {healthz:.0} µs | {:.2} × | at most {MOST_READ_RATIO} ×",
        read / healthz
    );
    rows.push((row, Some(read / healthz <= MOST_READ_RATIO)));
    rows.extend(of_files);
    rows.push((
        format!("Peak memory of `heatbalance` | {peak:.0} MiB | | | under {MOST_MEBIBYTES} MiB"),
        Some(peak < MOST_MEBIBYTES),
    ));

    println!("| Work | HeatBalance | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|");
    for (row, met) in &rows {
        println!("| {row} | {} |", met.map_or("", |met| if met { "yes" } else { "NO" }));
    }
    if rows.iter().any(|(_, met)| *met == Some(false)) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}
