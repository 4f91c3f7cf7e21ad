//! A unit's last year, which turns an hour's figures into a year's.

use std::ops::Range;

use contracts::{EfficiencyWindow, GroupKey, Operation, Timestamp};
use jiff::tz::TimeZone;
use thermo::{Balance, Load, Method, Side, Status};

use crate::calendar::{BucketSize, Calendar};
use crate::scan::Scan;
use crate::totals::Totals;
use crate::{Runs, digest, summary};

const HOURS_IN_YEAR: f64 = 8760.0;
/// Of the last days on which the unit ran, so many are searched for a typical run.
const MOST_DAYS_SEARCHED: usize = 7;

pub struct LastYear {
    pub operation: Operation,
    /// Scaled to a whole year.
    pub idle_kwh: f64,
    /// While it runs, the pauses of a cycling burner included.
    mean: Load,
    running_days: Vec<Range<Timestamp>>,
}

#[derive(Clone, Copy)]
pub struct TypicalRun {
    pub at: Timestamp,
    /// That of the cycles before it, if its burner cycles.
    pub cycle_efficiency: Option<f64>,
}

/// Finds the run whose bought heat is nearest to the mean, among those without a doubt.
#[derive(Default)]
struct Search {
    steady: Candidates,
    cycling: Candidates,
}

#[derive(Default)]
struct Candidates {
    count: usize,
    nearest: Option<(f64, TypicalRun)>,
}

impl Search {
    /// `window` ends with this run.
    fn consider(
        &mut self,
        at: Timestamp,
        balance: &Balance,
        window: &EfficiencyWindow,
        mean: Load,
    ) {
        let has_doubt = balance.doubts().any(|(_, doubt)| !doubt.is_absence());
        let is_in_batch = balance.status == Status::Ok && balance.method == Some(Method::Batch);
        if !(balance.efficiency().is_some() || is_in_batch) || has_doubt {
            return;
        }
        let is_cycling = window.is_cycling() && balance.load().is_some();
        let candidates = if is_cycling { &mut self.cycling } else { &mut self.steady };
        candidates.count += 1;
        let cycle_efficiency = is_cycling.then(|| window.efficiency()).flatten();
        let useful = balance.items.total(Side::Useful);
        // Near in both, its window is typical too. That of a lagging load may be far off.
        let distance = match cycle_efficiency {
            Some(efficiency) => {
                (useful / efficiency - mean.bought).abs() + (useful - mean.useful).abs()
            }
            None if is_cycling => return,
            None => (balance.bought() - mean.bought).abs(),
        };
        if candidates.nearest.is_none_or(|(least, _)| distance <= least) {
            candidates.nearest = Some((distance, TypicalRun { at, cycle_efficiency }));
        }
    }

    /// A cycling burner's first firing looks steady, so the kind with more runs comes first.
    fn found(self) -> Option<TypicalRun> {
        let mut kinds = [self.steady, self.cycling];
        kinds.sort_by_key(|kind| kind.count);
        kinds.iter().rev().find_map(|kind| kind.nearest).map(|(_, run)| run)
    }
}

impl LastYear {
    /// `None` for a group without runs.
    pub async fn of(runs: &Runs, group: GroupKey, zone: &TimeZone) -> anyhow::Result<Option<Self>> {
        let Some(known) = digest::extent(runs, group).await? else { return Ok(None) };
        let end = known.end.min(runs.runtime.clock.now());
        let by_day = Calendar::Local(BucketSize::Day, zone.clone());
        let range = end.minus_seconds(365 * 86_400)..end;
        let days = Vec::from_iter(
            summary::books(runs, group, range, by_day, zone).await?.pages.into_values(),
        );
        let (Some(first), Some(last)) = (days.first(), days.last()) else { return Ok(None) };
        let (from, to) = (first.span.start, last.span.end);
        let mut totals = Totals::default();
        days.iter().for_each(|day| totals.add_share(&day.totals, 1.0));

        let running_hours = totals.running_hours();
        let to_a_year = HOURS_IN_YEAR / to.hours_since(from);
        let hours_per_year = HOURS_IN_YEAR * (running_hours / to.hours_since(from)).min(1.0);
        let running_days = days.into_iter().filter(|day| day.totals.running_hours() > 0.0);
        Ok(Some(Self {
            operation: Operation { from, to, running_hours, hours_per_year },
            idle_kwh: totals.idle_kwh() * to_a_year,
            mean: totals.mean_load(),
            running_days: running_days.map(|day| day.span).collect(),
        }))
    }

    /// Of the last day that has runs with an efficiency and no doubt, the one nearest to the mean load.
    pub async fn typical_run(
        &self,
        runs: &Runs,
        group: GroupKey,
    ) -> anyhow::Result<Option<TypicalRun>> {
        let (mut snapshot, _turn) = runs.snapshot().await?;
        for day in self.running_days.iter().rev().take(MOST_DAYS_SEARCHED) {
            let from = day.start.min(day.end.minus_seconds(86_400));
            let reach = from.minus_seconds(EfficiencyWindow::REACH_SECONDS);
            let mut scan = Scan::new(&runs.catalogue, group, reach);
            let mut window = EfficiencyWindow::default();
            let mut search = Search::default();
            while let Some(run) =
                scan.next(&mut snapshot).await?.filter(|run| run.span.start < day.end)
            {
                window.add(run.at, &run.body, run.setup.max_age_seconds);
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
