//! The table of results, which compares each figure with its target.

use std::fmt::{self, Display};
use std::process::ExitCode;

use harness::Up;

/// The target for the server's peak memory, in MiB.
pub const MEMORY: Target = Target::Under(200.0);

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
}

impl Target {
    fn is_met_by(self, figure: f64) -> bool {
        match self {
            Self::AtLeast(min) => figure >= min,
            Self::AtMost(max) => figure <= max,
            Self::Under(bound) => figure < bound,
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtLeast(min) => write!(f, "at least {min}"),
            Self::AtMost(max) => write!(f, "at most {max}"),
            Self::Under(bound) => write!(f, "under {bound}"),
        }
    }
}

#[derive(Default)]
pub struct Table {
    rows: Vec<String>,
    has_miss: bool,
    peak_mebibytes: Option<f64>,
}

/// Formats a figure with at least three digits.
fn shown(figure: f64, unit: &str) -> String {
    let places = [100.0, 10.0].iter().filter(|step| figure < **step).count();
    format!("{figure:.places$}{unit}")
}

impl Table {
    fn add(&mut self, cells: String, is_met: Option<bool>) {
        let verdict = is_met.map_or("", |is_met| if is_met { "yes" } else { "NO" });
        let row = format!("| {cells} | {verdict} |");
        eprintln!("{row}");
        self.rows.push(row);
        self.has_miss |= is_met == Some(false);
    }

    pub fn note(&mut self, work: impl Display, figure: impl Display) {
        self.add(format!("{work} | {figure} | | |"), None);
    }

    pub fn figure(&mut self, work: impl Display, figure: f64, unit: &str, target: Target) {
        let cells = format!("{work} | {} | | | {target}{unit}", shown(figure, unit));
        self.add(cells, Some(target.is_met_by(figure)));
    }

    /// Adds the ratio of two medians over the rounds: our figure's, and that of its baseline.
    pub fn ratio(
        &mut self,
        work: impl Display,
        against: &str,
        rounds: &[[f64; 2]],
        unit: &str,
        target: Target,
    ) {
        let [ours, other] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
        if rounds.len() <= crate::ROUNDS {
            eprintln!("{work}: {rounds:.1?}");
        }
        let ratio = ours / other;
        let ours = shown(ours, unit);
        let other = shown(other, unit);
        let cells = format!("{work} | {ours} | {against} {other} | {ratio:.2} × | {target} ×");
        self.add(cells, Some(target.is_met_by(ratio)));
    }

    pub fn percentile_99(&mut self, work: &str, mut seconds: Vec<f64>, target: Target) {
        seconds.sort_by(f64::total_cmp);
        let slow = seconds[(99 * seconds.len()).div_ceil(100) - 1];
        self.figure(format!("{work}, 99th percentile of {}", seconds.len()), slow, " s", target);
    }

    /// Call it before the server ends.
    pub fn record_memory(&mut self, up: &Up) {
        let peak = peak_mebibytes(up.process.id()).expect("it runs");
        if Some(peak) > self.peak_mebibytes {
            eprintln!("The server has taken {peak:.0} MiB");
            self.peak_mebibytes = Some(peak);
        }
    }

    pub fn finish(mut self) -> ExitCode {
        if let Some(peak) = self.peak_mebibytes {
            self.figure("Peak memory of the server, with up to 50 groups", peak, " MiB", MEMORY);
        }
        println!("| Work | HeatBalance | Against | Ratio | Target | Met |");
        println!("|---|---|---|---|---|---|\n{}", self.rows.join("\n"));
        if self.has_miss { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// `None` once the process has ended.
pub fn peak_mebibytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
