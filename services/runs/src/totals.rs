//! Energy that can be added up over time, and the figures that follow from it.

use std::collections::BTreeMap;

use contracts::{ConfigurationKey, Figures, MeterStep};
use serde::{Deserialize, Serialize};
use thermo::insight::Period;
use thermo::{Balance, Input, Item, Method, Side, Status};

use crate::itemised::Itemised;
use crate::scan::Held;

/// Sums of kWh, unless the name says otherwise. Retention stores it.
#[derive(Default, Serialize, Deserialize)]
pub struct Totals {
    pub runs: f64,
    covered_hours: f64,
    bought: f64,
    inferred: f64,
    /// Not yet among the two above, since the meter may come back and tell.
    #[serde(skip)]
    inferred_for_meter: f64,
    bought_for_load: f64,
    bought_idle: f64,
    useful: f64,
    unaccounted: f64,
    /// By the position of the item, and of the input.
    losses: BTreeMap<u8, f64>,
    counted: BTreeMap<u8, f64>,
    /// Combustion efficiency, of the runs that know their fuel and of those that do not.
    by_fuel: Mean,
    by_time: Mean,
    pub itemised: BTreeMap<ConfigurationKey, Itemised>,
}

#[derive(Default, Serialize, Deserialize)]
struct Mean {
    weighted: f64,
    weight: f64,
    hours: f64,
}

impl Mean {
    fn add(&mut self, weighted: f64, weight: f64, hours: f64) {
        self.weighted += weighted;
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
    /// Once a kiln has had a batch, only those have a load.
    pub fn add_run(&mut self, run: &Held, hours: f64, has_batches: bool) {
        let (balance, entries) = (&run.body.balance, &run.body.entries);
        // Air that comes in colder than ambient is a negative preheat, but nothing is sold back.
        let bought = balance.bought().max(0.0) * hours;
        let by_meter: f64 = entries
            .meters
            .iter()
            .filter_map(|meter| balance.items.get(meter.input.bought_as()?))
            .sum();
        self.covered_hours += hours;
        let unmetered = (bought - by_meter * hours).max(0.0);
        self.bought += unmetered;
        self.itemised.entry(run.setup.key).or_default().add_run(run, hours, unmetered);
        let inferred = if run.stands_in_for_meter() {
            &mut self.inferred_for_meter
        } else {
            &mut self.inferred
        };
        *inferred += balance.inferred() * hours;

        // A run inside a batch is entered with its batch.
        if entries.batch.is_none() {
            let is_between_batches = has_batches && run.setup.in_batches();
            if is_between_batches || balance.status == Status::Idle {
                self.bought_idle += bought;
            } else {
                self.add_balance(balance, hours);
            }
        }
        match (
            balance.combustion_efficiency.filter(|_| balance.status == Status::Ok),
            balance.items.get(Item::Fuel),
        ) {
            (Some(efficiency), Some(fuel)) => {
                self.by_fuel.add(efficiency * fuel * hours, fuel * hours, hours)
            }
            (Some(efficiency), None) => self.by_time.add(efficiency * hours, hours, hours),
            (None, _) => {}
        }
    }

    /// Where the bought heat of a run or a batch went.
    pub fn add_balance(&mut self, balance: &Balance, hours: f64) {
        if balance.status != Status::Ok {
            return;
        }
        if balance.method != Some(Method::Combustion) {
            self.bought_for_load += balance.bought() * hours;
        }
        self.useful += balance.items.total(Side::Useful) * hours;
        self.unaccounted += balance.unaccounted().unwrap_or(0.0) * hours;
        for (item, kilowatts) in balance.items.on(Side::Loss) {
            *self.losses.entry(item as u8).or_default() += kilowatts * hours;
        }
    }

    pub fn settle_inferred(&mut self, stands: bool) {
        self.itemised.values_mut().for_each(|itemised| itemised.settle_inferred(stands));
        let inferred = std::mem::take(&mut self.inferred_for_meter);
        if stands {
            self.bought += inferred;
            self.inferred += inferred;
        }
    }

    /// `run` is the last that was read, and tells what the fuel is.
    pub fn add_step(&mut self, run: &Held, input: Input, step: &MeterStep, share: f64) {
        self.itemised.entry(run.setup.key).or_default().add_step(run, input, step, share);
        self.bought += step.kwh.unwrap_or(0.0) * share;
        *self.counted.entry(input as u8).or_default() += step.amount * share;
    }

    pub fn add_share(&mut self, other: &Self, share: f64) {
        for (key, itemised) in &other.itemised {
            self.itemised.entry(*key).or_default().add_share(itemised, share);
        }
        self.runs += other.runs * share;
        self.covered_hours += other.covered_hours * share;
        self.bought += other.bought * share;
        self.inferred += other.inferred * share;
        self.bought_for_load += other.bought_for_load * share;
        self.bought_idle += other.bought_idle * share;
        self.useful += other.useful * share;
        self.unaccounted += other.unaccounted * share;
        for (own, others) in
            [(&mut self.losses, &other.losses), (&mut self.counted, &other.counted)]
        {
            others.iter().for_each(|(key, sum)| *own.entry(*key).or_default() += sum * share);
        }
        for (own, other) in
            [(&mut self.by_fuel, &other.by_fuel), (&mut self.by_time, &other.by_time)]
        {
            own.add(other.weighted * share, other.weight * share, other.hours * share);
        }
    }

    pub fn idle_kwh(&self) -> f64 {
        self.bought_idle
    }

    pub fn period(&self, hours: f64) -> Period {
        Period { hours, useful_kwh: self.useful, bought_kwh: self.bought_for_load }
    }

    pub fn figures(&self, range_hours: f64) -> Figures {
        let burning_hours = self.by_fuel.hours + self.by_time.hours;
        Figures {
            runs: self.runs.round() as u64,
            efficiency: ratio(self.useful, self.bought_for_load),
            overall_efficiency: ratio(self.useful, self.bought_for_load + self.bought_idle)
                .filter(|_| self.bought_for_load > 0.0 || burning_hours == 0.0),
            combustion_efficiency: ratio(
                self.by_fuel.times_hours() + self.by_time.times_hours(),
                burning_hours,
            ),
            input_kwh: self.bought,
            metered_kwh: self.bought - self.inferred,
            inferred_kwh: self.inferred,
            useful_kwh: self.useful,
            losses_kwh: self
                .losses
                .iter()
                .map(|(item, kwh)| (Item::ALL[usize::from(*item)].name().to_owned(), *kwh))
                .collect(),
            unaccounted_kwh: self.unaccounted,
            load_unknown_kwh: 0.0,
            counted: self
                .counted
                .iter()
                .map(|(input, amount)| (Input::ALL[usize::from(*input)].name().to_owned(), *amount))
                .collect(),
            // The sum of many short spans can round past the whole.
            coverage: ratio(self.covered_hours, range_hours).map_or(0.0, |share| share.min(1.0)),
        }
    }
}
