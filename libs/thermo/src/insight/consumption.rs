//! What a balance buys and emits, and what that comes to in a year.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Scenario;
use crate::{Input, Item, Status, model};

const CO2_MOLAR_MASS: f64 = 44.009;
const CARBON_MOLAR_MASS: f64 = 12.011;

/// An hour's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consumption {
    fuel_kg: f64,
    fuel_kwh: f64,
    electric_kwh: f64,
    heat_kwh: f64,
    fossil_co2_kg: f64,
    biogenic_co2_kg: f64,
}

/// For a kWh. Fuel is on its higher heating value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tariff {
    pub fuel: Option<f64>,
    pub electricity: Option<f64>,
    pub heat: Option<f64>,
    pub grid_co2_kg: Option<f64>,
    pub heat_co2_kg: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Yearly {
    pub fuel_kg: f64,
    pub fuel_kwh: f64,
    pub electric_kwh: f64,
    /// Supplied as steam, hot water, oil or air.
    pub heat_kwh: f64,
    /// Null if one of those has no price.
    pub cost: Option<f64>,
    /// From fossil carbon, the grid and supplied heat. Null if one of the last two has no factor.
    pub co2_kg: Option<f64>,
    pub biogenic_co2_kg: f64,
}

impl Scenario {
    /// `None` unless the balance is `ok` and knows what it buys.
    pub fn consumption(&self) -> Option<Consumption> {
        let (balance, parameters) = (&self.balance, &self.parameters);
        if balance.status != Status::Ok || balance.bought() <= 0.0 {
            return None;
        }
        let [fuel_kwh, electric_kwh] =
            [Item::Fuel, Item::Electric].map(|item| balance.items.get(item).unwrap_or(0.0));
        let percent = |input| parameters.number(input).unwrap_or(0.0);
        let (fuel_kg, co2_kg) = match model::fuel_of(parameters) {
            Some(fuel) => {
                let unburnt = fuel.ash * percent(Input::AshCarbon)
                    / (100.0 - percent(Input::AshCarbon))
                    / CARBON_MOLAR_MASS;
                (
                    balance.fuel_flow?,
                    balance.fuel_flow? * (fuel.atoms.c - unburnt).max(0.0) * CO2_MOLAR_MASS,
                )
            }
            None => (0.0, 0.0),
        };
        let biogenic_co2_kg = co2_kg * percent(Input::BiogenicCarbon) / 100.0;
        let preheat = balance.items.get(Item::AirPreheat).filter(|_| balance.preheat_is_bought);
        let heat_kwh = balance.items.get(Item::Heat).unwrap_or(0.0) + preheat.unwrap_or(0.0);
        Some(Consumption {
            fuel_kg,
            fuel_kwh,
            electric_kwh,
            heat_kwh,
            fossil_co2_kg: co2_kg - biogenic_co2_kg,
            biogenic_co2_kg,
        })
    }
}

impl Consumption {
    pub fn less(self, other: Self) -> Self {
        Self {
            fuel_kg: self.fuel_kg - other.fuel_kg,
            fuel_kwh: self.fuel_kwh - other.fuel_kwh,
            electric_kwh: self.electric_kwh - other.electric_kwh,
            heat_kwh: self.heat_kwh - other.heat_kwh,
            fossil_co2_kg: self.fossil_co2_kg - other.fossil_co2_kg,
            biogenic_co2_kg: self.biogenic_co2_kg - other.biogenic_co2_kg,
        }
    }

    pub fn kwh(self) -> f64 {
        self.fuel_kwh + self.electric_kwh + self.heat_kwh
    }

    pub fn over(self, hours: f64, tariff: &Tariff) -> Yearly {
        let at = |kwh: f64, rate: Option<f64>| {
            if kwh == 0.0 { Some(0.0) } else { Some(kwh * hours * rate?) }
        };
        let cost = [
            at(self.fuel_kwh, tariff.fuel),
            at(self.electric_kwh, tariff.electricity),
            at(self.heat_kwh, tariff.heat),
        ];
        let co2 = [
            Some(self.fossil_co2_kg * hours),
            at(self.electric_kwh, tariff.grid_co2_kg),
            at(self.heat_kwh, tariff.heat_co2_kg),
        ];
        Yearly {
            fuel_kg: self.fuel_kg * hours,
            fuel_kwh: self.fuel_kwh * hours,
            electric_kwh: self.electric_kwh * hours,
            heat_kwh: self.heat_kwh * hours,
            cost: cost.into_iter().sum(),
            co2_kg: co2.into_iter().sum(),
            biogenic_co2_kg: self.biogenic_co2_kg * hours,
        }
    }
}

impl Yearly {
    pub fn kwh(&self) -> f64 {
        self.fuel_kwh + self.electric_kwh + self.heat_kwh
    }
}
