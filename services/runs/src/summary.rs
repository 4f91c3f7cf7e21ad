//! A group's energy over a range. A run holds until the next one, for at most its maximum age.

use std::collections::BTreeMap;

use contracts::{GroupRef, Timestamp};
use indexmap::IndexMap;
use serde::Serialize;
use thermo::{Balance, Item, Method, Side, Status};
use utoipa::ToSchema;

use crate::Runs;
use crate::store::BLOCKS;
use crate::stored::StoredRun;

const BLOCKS_AT_ONCE: usize = 256;

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// As asked, or else the first run's time. Null without either.
    from: Option<Timestamp>,
    /// As asked, or else the end of the last run, but not later than now.
    to: Option<Timestamp>,
    /// Saved runs of every status.
    runs: u64,
    /// Useful over bought energy of the `ok` runs that have a load.
    efficiency: Option<f64>,
    /// The same, with the energy bought while idle.
    overall_efficiency: Option<f64>,
    /// Of the `ok` runs, weighted by fuel where that is known and by time otherwise.
    combustion_efficiency: Option<f64>,
    /// Bought energy wherever it is known, idle included: `meteredKwh` plus `inferredKwh`.
    input_kwh: f64,
    metered_kwh: f64,
    /// Fuel or power that the `losses` method solved for.
    inferred_kwh: f64,
    /// Of the `ok` runs, as are the losses and what is unaccounted.
    useful_kwh: f64,
    losses_kwh: IndexMap<&'static str, f64>,
    unaccounted_kwh: f64,
    /// The share of the range that runs cover. Gaps are not filled.
    coverage: f64,
}

impl Summary {
    pub fn empty(from: Option<Timestamp>, to: Option<Timestamp>) -> Self {
        Self { from, to, ..Self::default() }
    }
}

/// Sums of kWh, or of hours where the name says so.
#[derive(Default)]
struct Totals {
    covered_hours: f64,
    bought: f64,
    inferred: f64,
    bought_for_load: f64,
    bought_idle: f64,
    useful: f64,
    unaccounted: f64,
    losses: BTreeMap<usize, f64>,
    /// Combustion efficiency, of the runs that know their fuel and of those that do not.
    by_fuel: Mean,
    by_time: Mean,
}

#[derive(Default)]
struct Mean {
    weighted: f64,
    weight: f64,
    hours: f64,
}

impl Mean {
    fn add(&mut self, value: f64, weight: f64, hours: f64) {
        self.weighted += value * weight;
        self.weight += weight;
        self.hours += hours;
    }

    fn times_hours(&self) -> f64 {
        ratio(self.weighted, self.weight).unwrap_or(0.0) * self.hours
    }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

impl Totals {
    fn add(&mut self, balance: &Balance, hours: f64) {
        // Air that comes in colder than ambient is a negative preheat, but nothing is sold back.
        let (items, bought) = (&balance.items, balance.bought().max(0.0) * hours);
        self.covered_hours += hours;
        self.bought += bought;
        self.inferred += balance.inferred() * hours;
        if balance.status == Status::Idle {
            self.bought_idle += bought;
        }
        if balance.status != Status::Ok {
            return;
        }
        if balance.method != Some(Method::Combustion) {
            self.bought_for_load += bought;
        }
        self.useful += items.total(Side::Useful) * hours;
        self.unaccounted += balance.unaccounted().unwrap_or(0.0) * hours;
        for (item, kilowatts) in items.on(Side::Loss) {
            *self.losses.entry(item as usize).or_default() += kilowatts * hours;
        }
        match (balance.combustion_efficiency, items.get(Item::Fuel)) {
            (Some(efficiency), Some(fuel)) => self.by_fuel.add(efficiency, fuel * hours, hours),
            (Some(efficiency), None) => self.by_time.add(efficiency, hours, hours),
            (None, _) => {}
        }
    }

    fn into_summary(self, from: Option<Timestamp>, to: Option<Timestamp>, runs: u64) -> Summary {
        let range_hours = from.zip(to).map_or(0.0, |(from, to)| to.seconds_since(from) / 3600.0);
        let burning = self.by_fuel.times_hours() + self.by_time.times_hours();
        Summary {
            from,
            to,
            runs,
            efficiency: ratio(self.useful, self.bought_for_load),
            overall_efficiency: ratio(self.useful, self.bought_for_load + self.bought_idle).filter(
                |_| self.bought_for_load > 0.0 || self.by_fuel.hours + self.by_time.hours == 0.0,
            ),
            combustion_efficiency: ratio(burning, self.by_fuel.hours + self.by_time.hours),
            input_kwh: self.bought,
            metered_kwh: self.bought - self.inferred,
            inferred_kwh: self.inferred,
            useful_kwh: self.useful,
            losses_kwh: self
                .losses
                .into_iter()
                .map(|(item, kwh)| (Item::ALL[item].name(), kwh))
                .collect(),
            unaccounted_kwh: self.unaccounted,
            // The sum of many short spans can round past the whole.
            coverage: ratio(self.covered_hours, range_hours).map_or(0.0, |share| share.min(1.0)),
        }
    }
}

/// A run whose end is not known until the next one is read.
struct Holding {
    run: StoredRun,
    at_most_until: Timestamp,
}

pub async fn summarise(
    runs: &Runs,
    group: GroupRef,
    from: Option<Timestamp>,
    to: Option<Timestamp>,
) -> anyhow::Result<Summary> {
    let (start, end) = (from.unwrap_or(Timestamp::EPOCH), to.unwrap_or(Timestamp::FAR_FUTURE));
    let (mut totals, mut count, mut first) = (Totals::default(), 0, None);
    let mut close = |held: Holding, next: Timestamp| {
        let seconds = held.at_most_until.min(next).seconds_since(held.run.at.max(start));
        if seconds > 0.0 {
            totals.add(&held.run.open()?.balance, seconds / 3600.0);
        }
        anyhow::Ok(())
    };

    // A window starts before the time asked for, which brings the run that holds at `start`.
    let (mut holding, mut read_from) = (None::<Holding>, Some(start));
    while let Some(at) = read_from.take().filter(|at| *at < end) {
        let windows = BLOCKS
            .windows(
                &mut *runs.runtime.database.acquire().await?,
                &[(group.key, at)],
                BLOCKS_AT_ONCE,
            )
            .await?;
        for block in windows
            .iter()
            .flat_map(|window| &window.blocks)
            .take_while(|block| block.starts_at < end)
        {
            for run in StoredRun::unpack(block)? {
                if run.at >= end || holding.as_ref().is_some_and(|held| run.at <= held.run.at) {
                    continue;
                }
                count += u64::from(run.at >= start);
                first = first.or(Some(run.at));
                let (next, max_age) =
                    (run.at, runs.catalogue.get(run.configuration).await?.max_age_seconds);
                if let Some(held) =
                    holding.replace(Holding { at_most_until: next.plus_seconds(max_age), run })
                {
                    close(held, next)?;
                }
            }
        }
        read_from = windows.first().and_then(|window| window.end);
    }

    let now = runs.runtime.clock.now();
    let to =
        to.or(holding.as_ref().map(|held| held.at_most_until.min(now).max(held.run.at).max(start)));
    if let Some((held, to)) = holding.zip(to) {
        close(held, to)?;
    }
    Ok(totals.into_summary(from.or(first), to, count))
}
