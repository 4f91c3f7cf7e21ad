//! Fits a line of bought energy against load, for a period that is taken as normal.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Below this spread of the load, a slope would be fitted to noise.
const MIN_VARIATION: f64 = 0.02;

/// The running part of a day or an hour.
#[derive(Clone, Copy)]
pub struct Period {
    pub hours: f64,
    pub useful_kwh: f64,
    pub bought_kwh: f64,
}

/// Bought kWh = `fixedKw` × running hours + `slope` × useful kWh, by least squares weighted by hours.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    pub periods: usize,
    pub fixed_kw: f64,
    pub slope: f64,
    /// Null where the load hardly varied. The line then goes through zero.
    pub r_squared: Option<f64>,
    /// The scatter about the line, as a share of the mean: CV(RMSE).
    pub scatter: f64,
    /// The lowest mean useful kW of the fitted periods. Below it the line is an extrapolation.
    pub least_load_kw: f64,
    pub most_load_kw: f64,
}

impl Baseline {
    pub const MIN_PERIODS: usize = 5;

    /// Fits the line, or gives `None` for too few periods.
    pub fn fit(periods: &[Period]) -> Option<Self> {
        let hours: f64 = periods.iter().map(|period| period.hours).sum();
        let powers = || {
            periods.iter().map(|period| {
                let weight = period.hours / hours;
                (period.useful_kwh / period.hours, period.bought_kwh / period.hours, weight)
            })
        };
        let mean = |figure: &dyn Fn(f64, f64) -> f64| {
            powers().map(|(load, bought, weight)| weight * figure(load, bought)).sum::<f64>()
        };
        let (load, bought) = (mean(&|load, _| load), mean(&|_, bought| bought));
        if periods.len() < Self::MIN_PERIODS || !(load > 0.0 && bought > 0.0) {
            return None;
        }
        let spread = mean(&|x, _| (x - load).powi(2));
        let varies = spread.sqrt() >= MIN_VARIATION * load;
        let slope =
            if varies { mean(&|x, y| (x - load) * (y - bought)) / spread } else { bought / load };
        let fixed_kw = if varies { bought - slope * load } else { 0.0 };
        let unexplained = mean(&|x, y| (y - fixed_kw - slope * x).powi(2));
        let total = mean(&|_, y| (y - bought).powi(2));
        let freedom = periods.len() - 1 - usize::from(varies);
        Some(Self {
            periods: periods.len(),
            fixed_kw,
            slope,
            r_squared: (varies && total > 0.0).then(|| 1.0 - unexplained / total),
            scatter: (unexplained * periods.len() as f64 / freedom as f64).sqrt() / bought,
            least_load_kw: powers().map(|(load, ..)| load).fold(f64::MAX, f64::min),
            most_load_kw: powers().map(|(load, ..)| load).fold(0.0, f64::max),
        })
    }

    pub fn expected_kwh(&self, period: Period) -> f64 {
        self.fixed_kw * period.hours + self.slope * period.useful_kwh
    }
}
