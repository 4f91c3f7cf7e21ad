//! The exhaust of a finished balance: how much air is in it, and when it would condense.

use super::combustion::{AirMeasure, GasFlows};
use super::{InputReader, Source, air};
use crate::Input::*;
use crate::inputs::fuel;
use crate::properties::gas::{AIR_MOLAR_MASS, WATER_MOLAR_MASS};
use crate::properties::water;
use crate::{Balance, Items, Parameters};

/// The share of SO2 that becomes SO3. Boilers give 1 to 5 %.
const TO_TRIOXIDE: f64 = 0.03;
const MMHG_IN_KPA: f64 = 760.0 / 101.325;

/// The fuel as it is fired.
pub fn fuel_of(parameters: &Parameters) -> Option<fuel::Fuel> {
    Source::read(&mut InputReader::new(parameters), &mut Items::default()).fuel
}

fn gas_at_excess_air(fuel: &fuel::Fuel, flow: f64, excess_air: f64) -> GasFlows {
    let needed = GasFlows::of_fuel(fuel, flow, AirMeasure::DryO2(0.0)).needed_air;
    GasFlows::of_fuel(fuel, flow, AirMeasure::Flow(needed * (1.0 + excess_air / 100.0)))
}

/// The O2 in the dry exhaust at this excess air, both in %.
pub fn dry_o2_at(fuel: &fuel::Fuel, excess_air: f64) -> f64 {
    gas_at_excess_air(fuel, 1.0, excess_air).dry_o2()
}

/// The acid dew point in °C by Verhoff and Banchero (1974), from partial pressures in kPa.
fn acid_dew_point(vapour: f64, trioxide: f64) -> f64 {
    let [water, acid] = [vapour, trioxide].map(|pressure| (pressure * MMHG_IN_KPA).ln());
    1000.0 / (2.276 - 0.0294 * water - 0.0858 * acid + 0.0062 * water * acid) - 273.15
}

/// The exhaust's dew point in °C: of water or, where that is higher, of sulphuric acid.
/// `None` where the air through the unit is not known.
pub fn dew_point(parameters: &Parameters, balance: &Balance) -> Option<f64> {
    let mut reader = InputReader::new(parameters);
    let (gas, fuel_water) = match fuel_of(parameters) {
        Some(fuel) => {
            let flow = balance.fuel_flow.unwrap_or(1.0);
            (gas_at_excess_air(&fuel, flow, balance.excess_air?), flow * fuel.water())
        }
        None => (GasFlows::of_air(reader.peek(AirFlow)? / AIR_MOLAR_MASS), 0.0),
    };
    let water = fuel_water
        + balance.evaporated_water.unwrap_or(0.0)
        + gas.air * air::moisture(&mut reader)?;
    let each_kmol =
        reader.or_default(AirPressure)? / (gas.dry_exhaust.moles() + water / WATER_MOLAR_MASS);
    let vapour = water / WATER_MOLAR_MASS * each_kmol;
    let trioxide = TO_TRIOXIDE * gas.dry_exhaust.so2 * each_kmol;
    // Below the triple point it would be frost, which 0 °C stands for.
    let of_water = water::saturation_temp(vapour).unwrap_or(0.0);
    let of_acid = if trioxide > 0.0 { acid_dew_point(vapour, trioxide) } else { 0.0 };
    Some(of_water.max(of_acid))
}
