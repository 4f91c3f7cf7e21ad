//! A unit's operation in its last year, which scales an hour's figures to a year's.

use contracts::{GroupKey, Timestamp};
use domain::{EfficiencyWindow, Operation};
use jiff::tz::TimeZone;
use thermo::{Balance, Load, Method, Side, Status};

use crate::Runs;
use crate::model::{BucketSize, Calendar, Purchases, TimeRange};
use crate::query::reader;
use crate::query::rollups::Rollups;
use crate::query::scan::Scan;

const HOURS_IN_YEAR: f64 = 8760.0;
/// How many of the last running days are searched for a typical run.
const MAX_DAYS_SEARCHED: usize = 7;
/// Distances from the mean load, as shares of it.
const NEAR_THE_MEAN: f64 = 0.05;
const FAR_FROM_THE_MEAN: f64 = 0.5;

pub struct LastYear {
    pub operation: Operation,
    /// What is bought while idle, scaled to a whole year.
    pub idle_kwh: f64,
    /// All that is bought, and what is lost or unaccounted of that, scaled likewise.
    pub bought: Purchases,
    pub lost_kwh: f64,
    /// The share of what is bought that is unaccounted, or whose load is not known.
    pub unexplained: f64,
    /// The share of the time for which the bought energy is known.
    pub coverage: f64,
    /// The mean load in operation, including the pauses of a cycling burner.
    mean: Load,
    running_days: Vec<TimeRange>,
}

#[derive(Clone, Copy)]
pub struct TypicalRun {
    pub at: Timestamp,
    pub is_in_batch: bool,
    /// The efficiency of the cycles before it, if its burner cycles.
    pub cycle_efficiency: Option<f64>,
    /// The share of the running hours in which this run would buy the year's heat. It is below 1
    /// for a unit that never runs near its mean load, such as one with a pilot flame and no
    /// measured load.
    pub share_of_hours: f64,
}

/// Finds a run near the mean load, among those without a doubt.
#[derive(Default)]
struct TypicalRunSearch {
    steady: Vec<Candidate>,
    cycling: Vec<Candidate>,
    /// Also counts the cycling runs whose window has no efficiency yet.
    cycling_runs: usize,
}

struct Candidate {
    run: TypicalRun,
    /// The distance from the mean load, as a share of that load.
    distance: f64,
    /// The mean bought heat divided by the run's own.
    mean_over_bought: f64,
    /// The unaccounted heat as a share of the bought heat.
    unaccounted: f64,
}

/// Picks the run near the mean load whose unaccounted heat is the median. Sensor noise shows in
/// that heat, and so would show in each value that is corrected to close the balance.
fn most_typical(mut candidates: Vec<Candidate>) -> Option<TypicalRun> {
    // Of equal runs the newest is taken.
    candidates.reverse();
    candidates.sort_by(|one, other| one.distance.total_cmp(&other.distance));
    if candidates.first()?.distance > FAR_FROM_THE_MEAN
        && let Some(run) = at_high_load(&candidates)
    {
        return Some(run);
    }
    let near = candidates.partition_point(|one| one.distance <= NEAR_THE_MEAN);
    candidates.truncate(near.max(1));
    let mut shares = Vec::from_iter(candidates.iter().map(|one| one.unaccounted));
    shares.sort_by(f64::total_cmp);
    let median = *shares.get(shares.len() / 2)?;
    candidates.iter().find(|one| one.unaccounted == median).map(|one| one.run)
}

/// The median of the steady runs that buy more than the mean.
fn at_high_load(candidates: &[Candidate]) -> Option<TypicalRun> {
    let is_high =
        |one: &&Candidate| one.mean_over_bought < 1.0 && one.run.cycle_efficiency.is_none();
    let high = Vec::from_iter(candidates.iter().filter(is_high));
    high.get(high.len() / 2)
        .map(|one| TypicalRun { share_of_hours: one.mean_over_bought, ..one.run })
}

impl TypicalRunSearch {
    /// Adds a run as a candidate if it qualifies. `window` ends with this run.
    fn consider(
        &mut self,
        at: Timestamp,
        balance: &Balance,
        window: &EfficiencyWindow,
        mean: Load,
    ) {
        let has_no_load = balance.method != Some(Method::Batch)
            && balance.load().is_some_and(|load| load.useful <= 0.0);
        let has_doubt = balance.doubts().any(|(_, doubt)| !doubt.is_absence());
        let is_in_batch = balance.status == Status::Ok && balance.method == Some(Method::Batch);
        if !(balance.efficiency().is_some() || is_in_batch) || has_doubt || has_no_load {
            return;
        }
        let is_cycling = window.is_cycling() && balance.load().is_some();
        self.cycling_runs += usize::from(is_cycling);
        let candidates = if is_cycling { &mut self.cycling } else { &mut self.steady };
        let cycle_efficiency = is_cycling.then(|| window.efficiency()).flatten();
        let useful = balance.items.total(Side::Useful);
        // A run near the mean in both flows has a typical window; a lagging load's may be far off.
        let distance = match cycle_efficiency {
            Some(efficiency) => {
                (useful / efficiency - mean.bought).abs() + (useful - mean.useful).abs()
            }
            None if is_cycling => return,
            None => (balance.bought() - mean.bought).abs(),
        };
        // The moments of a cycle do not balance, so their unaccounted heat says nothing.
        let unaccounted = balance.unaccounted().filter(|_| !is_cycling && balance.bought() > 0.0);
        candidates.push(Candidate {
            run: TypicalRun { at, is_in_batch, cycle_efficiency, share_of_hours: 1.0 },
            mean_over_bought: mean.bought / balance.bought(),
            distance: distance / mean.bought.max(f64::EPSILON),
            unaccounted: unaccounted.map_or(0.0, |kilowatts| kilowatts / balance.bought()),
        });
    }

    /// Picks from the kind with more runs, since a cycling burner's first firing looks steady.
    fn found(self) -> Option<TypicalRun> {
        let is_cycling = self.cycling_runs >= self.steady.len() && !self.cycling.is_empty();
        most_typical(if is_cycling { self.cycling } else { self.steady })
    }
}

/// The hours that a history stands for. Three day shifts span 56 hours, since the night after the
/// last is not in them, and stand for 72.
fn with_last_pause(span_hours: f64, covered_hours: f64) -> f64 {
    let days = span_hours / 24.0;
    let daily_pause = if days < 1.0 { 0.0 } else { (span_hours - covered_hours) / days.floor() };
    (span_hours + daily_pause).min(24.0 * days.ceil())
}

impl LastYear {
    /// `None` for a group without runs.
    pub async fn of(runs: &Runs, group: GroupKey, zone: &TimeZone) -> anyhow::Result<Option<Self>> {
        let Some(known) = reader::extent(runs, group).await? else { return Ok(None) };
        let end = known.end.min(runs.now());
        let by_day = Calendar::Local(BucketSize::Day, zone.clone());
        // Totals that the first release froze do not know their running hours.
        let oldest =
            reader::oldest_run_start(runs, &mut *runs.pool().acquire().await?, group).await?;
        let start = oldest.unwrap_or(end).min(end);
        let range = start.max(end.minus_seconds(365 * 86_400))..end;
        let buckets = Rollups::new(runs, group, zone).buckets(range, by_day).await?;
        let totals = buckets.total();
        let days = Vec::from_iter(buckets.by_start.into_values());
        // A late note on a batch has a run of its own, up to which the unit did not stand still.
        let last = days.iter().rfind(|day| day.totals.covered_hours > 0.0).or(days.last());
        let (Some(first), Some(last)) = (days.first(), last) else { return Ok(None) };
        let from = first.span.start;
        let to = last.span.end;

        let running_hours = totals.running_hours();
        let hours = with_last_pause(to.hours_since(from), totals.covered_hours.max(running_hours));
        let to_a_year = HOURS_IN_YEAR / hours;
        // What was bought while no run tells its use is taken to be used like the rest.
        let to_all = totals.bought_over_explained();
        let hours_per_year = HOURS_IN_YEAR * (to_all * running_hours / hours).min(1.0);
        let running_days = days.into_iter().filter(|day| day.totals.running_hours() > 0.0);
        let figures = totals.figures(hours);
        Ok(Some(Self {
            bought: runs.configs.purchases(&totals, to_a_year).await?,
            lost_kwh: to_a_year
                * to_all
                * (figures.losses_kwh.values().sum::<f64>() + figures.unaccounted_kwh).max(0.0),
            unexplained: (figures.unaccounted_kwh + figures.load_unknown_kwh) / figures.input_kwh,
            coverage: figures.coverage,
            operation: Operation { from, to, running_hours, hours_per_year },
            idle_kwh: totals.idle_kwh() * to_a_year * to_all,
            mean: totals.mean_load(),
            running_days: running_days.map(|day| day.span).collect(),
        }))
    }

    /// Finds a typical run in the last day that has runs with an efficiency and no doubt.
    pub async fn typical_run(
        &self,
        runs: &Runs,
        group: GroupKey,
    ) -> anyhow::Result<Option<TypicalRun>> {
        let (mut snapshot, _permit) = runs.snapshot(group).await?;
        for day in self.running_days.iter().rev().take(MAX_DAYS_SEARCHED) {
            let from = day.start.min(day.end.minus_seconds(86_400));
            let reach = from.minus_seconds(EfficiencyWindow::REACH_SECONDS);
            let mut scan = Scan::new(&runs.configs, group, reach);
            let mut window = EfficiencyWindow::default();
            let mut search = TypicalRunSearch::default();
            while let Some(run) =
                scan.next(&mut snapshot).await?.filter(|run| run.span.start < day.end)
            {
                window.add(run.at, &run.body, run.config.max_age_seconds);
                if run.span.end > from {
                    search.consider(run.at, &run.body.balance, &window, self.mean);
                }
            }
            if let Some(found) = search.found() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_typical_run_is_near_the_mean_load_and_has_the_median_imbalance() {
        let typical = |runs: &[(f64, f64)]| {
            let candidate = |(at, (distance, unaccounted)): (i64, &(f64, f64))| Candidate {
                run: TypicalRun {
                    at: Timestamp(at),
                    is_in_batch: false,
                    cycle_efficiency: None,
                    share_of_hours: 1.0,
                },
                mean_over_bought: 1.0 / (1.0 + *distance),
                distance: *distance,
                unaccounted: *unaccounted,
            };
            most_typical((0..).zip(runs).map(candidate).collect()).map(|run| run.at.0)
        };
        assert_eq!(typical(&[(0.0, -0.034), (0.02, -0.03), (0.01, -0.027), (0.2, 0.1)]), Some(1));
        assert_eq!(typical(&[(0.02, 0.0), (0.01, 0.0), (0.01, 0.0)]), Some(2));
        assert_eq!(typical(&[(0.3, 0.0), (0.1, 0.5), (0.2, 0.1)]), Some(1));
        assert_eq!(typical(&[]), None);
    }

    #[test]
    fn a_history_of_shifts_stands_for_whole_days() {
        assert_eq!(with_last_pause(56.0, 24.0), 72.0);
        assert_eq!(with_last_pause(56.0, 56.0), 56.0);
        assert_eq!(with_last_pause(8.0, 8.0), 8.0);
    }
}
