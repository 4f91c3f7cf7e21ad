//! A unit's yearly figures as they are stored: without prices, so that a new price applies at once.

use contracts::{DatasetId, Prices};
use domain::{EnergyCost, Operation, YearlyFigures};
use serde::{Deserialize, Serialize};
use thermo::insight::{Consumption, Measure};

#[derive(Serialize, Deserialize)]
pub struct Assessment {
    pub dataset: DatasetId,
    pub operation: Operation,
    pub bought: Consumption,
    pub lost_kwh: f64,
    pub savings: Vec<(Measure, Consumption)>,
    pub doubts: Vec<String>,
}

impl Assessment {
    pub fn priced(self, prices: &Prices) -> YearlyFigures {
        let tariff = domain::tariff(prices, self.dataset);
        let share_of = |whole: Consumption, share: f64| {
            let part = whole.over(share, &tariff);
            EnergyCost { kwh: part.kwh(), cost: part.cost }
        };
        let bought = share_of(self.bought, 1.0);
        let worth = |saving: &EnergyCost| {
            saving.cost.filter(|_| bought.cost.is_some()).unwrap_or(saving.kwh)
        };
        let savings = self.savings.iter().map(|(measure, saved)| (*measure, share_of(*saved, 1.0)));
        let best = savings.max_by(|(_, one), (_, other)| worth(one).total_cmp(&worth(other)));
        let (measure, saving) = best.unzip();
        YearlyFigures {
            operation: self.operation,
            currency: prices.currency.clone(),
            bought,
            lost: share_of(self.bought, self.lost_kwh / self.bought.kwh()),
            saving,
            measure,
            doubts: self.doubts,
        }
    }
}
