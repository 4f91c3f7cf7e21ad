//! `make bench`: HeatBalance and InfluxDB in turn, under the same load. See `docs/performance.md`.

mod alerts;
mod console;
mod heatbalance;
mod import;
mod influxdb;
mod overload;
mod wrk;

use std::process::ExitCode;

use heatbalance::Alerting;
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
const MOST_ALERT_SECONDS: f64 = 1.0;
const LEAST_RATE_WITH_RULES: f64 = 0.85;
const MOST_PAGE_RATIO: f64 = 3.0;
const MOST_NEIGHBOUR_SECONDS: f64 = 5.0;

/// A line of the table, and whether its target is met. Each part gives its rows and the server's peak of memory.
type Row = (String, Option<bool>);

fn median<Round>(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> f64 {
    let mut figures: Vec<_> = rounds.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// With how many there are.
fn percentile_99(mut figures: Vec<f64>) -> (usize, f64) {
    figures.sort_by(f64::total_cmp);
    (figures.len(), figures[(99 * figures.len()).div_ceil(100) - 1])
}

async fn alert_rows() -> (Vec<Row>, f64) {
    let (mut delays, mut peak) = (Vec::new(), 0.0_f64);
    for _ in 0..ROUNDS {
        delays.extend(alerts::delays().await);
    }
    let (count, slow) = percentile_99(delays);
    let row = format!(
        "From a 202 to its alert's webhook at 1,000 readings a second, 99th percentile of {count} | {slow:.2} s | | | under {MOST_ALERT_SECONDS} s"
    );
    let mut rows = vec![(row, Some(slow < MOST_ALERT_SECONDS))];
    for workload in WORKLOADS {
        let mut rounds = Vec::new();
        for round in 1..=ROUNDS {
            let pair = [
                heatbalance::ingestion(workload, Alerting::LiveWithRules).await,
                heatbalance::ingestion(workload, Alerting::Live).await,
            ];
            eprintln!(
                "{}, round {round}: {:.0}/s with rules, {:.0}/s without",
                workload.name, pair[0].rate, pair[1].rate
            );
            peak = peak.max(pair[0].peak_mebibytes);
            rounds.push(pair);
        }
        let [with, without] = [0, 1].map(|side| median(&rounds, |round| round[side].rate));
        let row = format!(
            "{}, live, with rules on every group | {with:.0}/s | Without {without:.0}/s | {:.2} × | at least {LEAST_RATE_WITH_RULES} ×",
            workload.name,
            with / without
        );
        rows.push((row, Some(with / without >= LEAST_RATE_WITH_RULES)));
    }
    (rows, peak)
}

async fn page_rows() -> (Vec<Row>, f64) {
    let console::PageTimes { first_year, year, day, peak_mebibytes } = console::page_times().await;
    let row = format!(
        "A unit's page over a year of minute readings | {year:.1} ms | A day {day:.1} ms | {:.2} × | at most {MOST_PAGE_RATIO} ×",
        year / day
    );
    (
        vec![
            (row, Some(year / day <= MOST_PAGE_RATIO)),
            (format!("… its first view after they were imported | {first_year:.0} ms | | |"), None),
        ],
        peak_mebibytes,
    )
}

async fn overload_rows() -> (Vec<Row>, f64) {
    let capacity = heatbalance::ingestion(WORKLOADS[1], Alerting::Live).await.rate;
    let overload::Overload {
        offered,
        accepted,
        refused_requests,
        neighbour_seconds,
        peak_mebibytes,
    } = overload::run(capacity).await;
    let (count, slow) = percentile_99(neighbour_seconds);
    let flood = format!(
        "Accepted of {offered:.0}/s for two minutes, with {refused_requests} requests refused | {accepted:.0}/s | Capacity {capacity:.0}/s | {:.2} × | some are refused",
        accepted / capacity
    );
    let neighbour = format!(
        "… another workspace's reading until saved, 99th percentile of {count} | {slow:.2} s | | | none refused, at most {MOST_NEIGHBOUR_SECONDS} s"
    );
    let rows = vec![
        (flood, Some(refused_requests > 0 && offered > 1.9 * capacity)),
        (neighbour, Some(slow <= MOST_NEIGHBOUR_SECONDS)),
    ];
    (rows, peak_mebibytes)
}

async fn file_rows() -> (Vec<Row>, f64) {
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
    let (count, slow) =
        percentile_99(rounds.iter().flat_map(|round| &round[4].live_seconds).copied().collect());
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
    (rows.into(), rounds.iter().flatten().map(|run| run.server_mebibytes).fold(0.0, f64::max))
}

async fn ingest_rows() -> (Vec<Row>, f64) {
    let (mut rows, mut peak) = (Vec::new(), 0.0_f64);
    for workload in WORKLOADS {
        let mut rounds = Vec::new();
        for round in 1..=ROUNDS {
            let (ours, theirs) = (
                heatbalance::ingestion(workload, Alerting::Backfill).await,
                influxdb::write_rate(workload).await,
            );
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
    (rows, peak)
}

/// Arguments name the parts to run; by default all.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let named: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let (mut rows, mut peak) = (Vec::new(), 0.0_f64);
    for part in if named.is_empty() {
        ["ingest", "files", "alerts", "page", "overload"].map(str::to_owned).into()
    } else {
        named
    } {
        let (own, own_peak) = match part.as_str() {
            "ingest" => ingest_rows().await,
            "files" => file_rows().await,
            "alerts" => alert_rows().await,
            "page" => page_rows().await,
            "overload" => overload_rows().await,
            other => panic!("the benchmark has no part {other}"),
        };
        eprintln!("The part {part} took up to {own_peak:.0} MiB");
        rows.extend(own);
        peak = peak.max(own_peak);
    }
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
