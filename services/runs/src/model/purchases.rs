//! What a unit has bought, before it is priced.

use contracts::DatasetId;
use domain::{EnergyCost, Purchase, Rates};
use serde::{Deserialize, Serialize};
use thermo::Item;
use thermo::insight::{Consumption, FuelAmount, Tariff};

use crate::model::{RunConfiguration, TimedRun};

/// Less than this share of a sum is its rounding.
const ROUNDING: f64 = 1e-9;

/// Retention stores it, so the order of its fields is fixed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bought {
    pub consumption: Consumption,
    /// The fuels of `consumption`. In totals, only those of runs whose fuel varies.
    fuels: Vec<FuelAmount>,
}

impl Bought {
    pub fn add_item(&mut self, item: Item, run: &TimedRun, kwh: f64) {
        match item {
            Item::Fuel | Item::Fuel2 => {
                let Some(fuel) = run.config.fuel_of(item, &run.body) else { return };
                self.consumption = self.consumption.plus(fuel.consumption(), kwh);
                if run.config.fuel_varies() {
                    fuel.times(kwh).add_to(&mut self.fuels);
                }
            }
            Item::Electric => self.consumption.electric_kwh += kwh,
            _ => self.consumption.heat_kwh += kwh,
        }
    }

    pub fn add_share(&mut self, other: &Self, share: f64) {
        self.consumption = self.consumption.plus(other.consumption, share);
        other.fuels.iter().for_each(|fuel| fuel.times(share).add_to(&mut self.fuels));
    }

    /// The same with all of its fuels: what is not listed is the configuration's usual fuel.
    pub fn with_usual_fuels(&self, config: &RunConfiguration) -> Self {
        let mut fuels = self.fuels.clone();
        let rest = fuels.iter().fold(self.consumption, |rest, fuel| rest.less(fuel.consumption()));
        for (is_second, burnt) in [(false, rest.first_fuel()), (true, rest.fuel2)] {
            if burnt.kwh.abs() > ROUNDING * self.consumption.kwh().abs() {
                let usual = config.usual_fuels()[usize::from(is_second)];
                let mut fuel = usual
                    .map_or(FuelAmount::unknown(is_second, burnt), |usual| usual.times(burnt.kwh));
                fuel.burnt = burnt;
                fuel.add_to(&mut fuels);
            }
        }
        Self { consumption: self.consumption, fuels }
    }
}

/// By the dataset of the runs, since a dataset may have a fuel price of its own.
#[derive(Default, Serialize, Deserialize)]
pub struct Purchases(Vec<(DatasetId, Bought)>);

impl Purchases {
    pub fn add(&mut self, dataset: DatasetId, bought: &Bought, factor: f64) {
        let known = self.0.iter().position(|(own, _)| *own == dataset);
        let index = known.unwrap_or(self.0.len());
        if known.is_none() {
            self.0.push((dataset, Bought::default()));
        }
        self.0[index].1.add_share(bought, factor);
    }

    fn find(&self, dataset: DatasetId) -> Option<&Bought> {
        self.0.iter().find(|(own, _)| *own == dataset).map(|(_, bought)| bought)
    }

    pub fn of_dataset(&self, dataset: DatasetId) -> Consumption {
        self.find(dataset).map(|bought| bought.consumption).unwrap_or_default()
    }

    /// The mean prices of what was bought with a dataset.
    pub fn tariff(&self, dataset: DatasetId, rates: &Rates) -> Tariff {
        rates.tariff(dataset, self.find(dataset).map_or(&[], |bought| &bought.fuels))
    }

    pub fn kwh(&self) -> f64 {
        self.0.iter().map(|(_, bought)| bought.consumption.kwh()).sum()
    }

    pub fn lines(&self, rates: &Rates) -> Vec<Purchase> {
        // Most units buy one thing, and a summary keeps the lines of thousands of hours.
        let mut lines = Vec::with_capacity(1);
        for (dataset, Bought { consumption, fuels }) in &self.0 {
            let fuels = fuels.iter().map(|fuel| rates.fuel(*dataset, fuel));
            let others =
                [rates.electricity(consumption.electric_kwh), rates.heat(consumption.heat_kwh)];
            fuels
                .chain(others)
                .filter(|line| line.kwh != 0.0)
                .for_each(|line| line.add_to(&mut lines));
        }
        lines
    }

    pub fn priced(&self, rates: &Rates) -> EnergyCost {
        EnergyCost { kwh: self.kwh(), cost: self.lines(rates).iter().map(|line| line.cost).sum() }
    }
}
