//! A unit's yearly figures as they are stored: without prices, so that a new price applies at once.

use contracts::Prices;
use domain::{EnergyCost, Operation, YearlyFigures};
use serde::{Deserialize, Serialize};
use thermo::insight::Measure;

use super::Purchases;

#[derive(Serialize, Deserialize)]
pub struct Assessment {
    pub operation: Operation,
    pub bought: Purchases,
    pub lost_kwh: f64,
    pub savings: Vec<(Measure, Purchases)>,
    pub doubts: Vec<String>,
}

impl Assessment {
    pub fn priced(self, prices: &Prices) -> YearlyFigures {
        let bought = self.bought.priced(prices);
        let worth = |saving: &EnergyCost| {
            saving.cost.filter(|_| bought.cost.is_some()).unwrap_or(saving.kwh)
        };
        let savings = self.savings.iter().map(|(measure, saved)| (*measure, saved.priced(prices)));
        let best = savings.max_by(|(_, one), (_, other)| worth(one).total_cmp(&worth(other)));
        let (measure, saving) = best.unzip();
        let lost_cost = bought.cost.map(|cost| cost * self.lost_kwh / bought.kwh);
        YearlyFigures {
            operation: self.operation,
            currency: prices.currency.clone(),
            bought,
            lost: EnergyCost { kwh: self.lost_kwh, cost: lost_cost },
            saving,
            measure,
            doubts: self.doubts,
        }
    }
}
