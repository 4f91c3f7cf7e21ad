//! The heat that comes with the air and leaves with the exhaust.

use super::combustion::GasFlows;
use super::{HOUR, InputReader, air};
use crate::CalculationType::Boiler;
use crate::Input::*;
use crate::inputs::fuel;
use crate::model::parameters::ProbePlace;
use crate::properties::gas::WATER_MOLAR_MASS;
use crate::properties::water::{LIQUID_CP, saturation_pressure, vapour_enthalpy};
use crate::{Item, Items};

/// The heat of combustion of CO, in kJ/kmol.
const CO_HEAT: f64 = 282_980.0;
/// The heat of combustion of carbon, in kJ/kg.
const CARBON_HEAT: f64 = 32_800.0;
/// °C, from which water boils at any barometric pressure.
const ALWAYS_BOILING: f64 = 105.0;

/// What a fuel brings and loses at `fuel_flow` kg/h, as far as the exhaust is known.
#[inline(always)]
pub fn of_fuel(
    reader: &mut InputReader,
    fuel: &fuel::Fuel,
    fuel_flow: f64,
    gas: Option<&GasFlows>,
) -> Items {
    let mut items = Items::default();
    items.set(Item::Fuel, fuel_flow * fuel.hhv / HOUR);
    let water = fuel_flow * fuel.water();
    if let Some((ambient, exhaust)) = temperatures(reader) {
        items.set(Item::FuelWater, water * (vapour_enthalpy(exhaust) - LIQUID_CP * ambient) / HOUR);
    }
    items.set(Item::Unburnt, unburnt(reader, fuel, fuel_flow, gas).filter(|heat| *heat != 0.0));
    let preheat = preheat(reader);
    if let Some(gas) = gas {
        items.set(Item::AirPreheat, preheat.map(|per_kmol| gas.air * per_kmol / HOUR));
        of_gas(reader, gas, &mut items);
        if reader.is(Boiler) {
            items.set(Item::Condensation, condensation(reader, gas, water));
        }
    }
    items
}

/// Sets the losses in the dry exhaust and in the air's moisture.
pub fn of_gas(reader: &mut InputReader, gas: &GasFlows, items: &mut Items) {
    let Some((ambient, exhaust)) = temperatures(reader) else { return };
    items.set(Item::DryGas, gas.dry_exhaust.heating(ambient, exhaust) / HOUR);
    let warming = vapour_enthalpy(exhaust) - vapour_enthalpy(ambient);
    let loss = air::moisture(reader).map(|moisture| gas.air * moisture * warming / HOUR);
    items.set(Item::AirMoisture, loss);
}

/// kg/h of water that the exhaust cannot carry. `water` is all but the air's own.
pub fn beyond_saturation(reader: &mut InputReader, gas: &GasFlows, water: f64) -> Option<f64> {
    let exhaust = reader.get(ExhaustTemp).filter(|exhaust| *exhaust < ALWAYS_BOILING)?;
    let vapour_pressure = saturation_pressure(exhaust)?;
    if vapour_pressure >= AirPressure.declaration().max {
        return None;
    }
    let dry_pressure =
        Some(reader.or_default(AirPressure)? - vapour_pressure).filter(|rest| *rest > 0.0)?;
    let capacity = gas.dry_exhaust.moles() * vapour_pressure / dry_pressure * WATER_MOLAR_MASS;
    Some(water + gas.air * air::moisture(reader)? - capacity).filter(|surplus| *surplus > 0.0)
}

fn temperatures(reader: &mut InputReader) -> Option<(f64, f64)> {
    let exhaust = reader.get(ExhaustTemp)?;
    Some((reader.need(AmbientTemp)?, exhaust))
}

/// The preheat of a kmol of air in kJ. An exhaust measured after a recuperator already counts it.
fn preheat(reader: &mut InputReader) -> Option<f64> {
    if !reader.has(AirTemp) {
        reader.defaulted.insert(AirTemp);
        return None;
    }
    reader.need_all([AirTemp, ExhaustAt]);
    match reader.parameters.exhaust_at? {
        ProbePlace::BeforeRecuperator => air::preheat(reader),
        ProbePlace::AfterRecuperator => None,
    }
}

fn unburnt(
    reader: &mut InputReader,
    fuel: &fuel::Fuel,
    fuel_flow: f64,
    gas: Option<&GasFlows>,
) -> Option<f64> {
    let mut heat = 0.0;
    if let Some(gas) = gas {
        heat += reader.or_default(ExhaustCo)? * 1e-6 * gas.dry_exhaust.moles() * CO_HEAT;
    }
    if fuel.ash > 0.0 {
        let carbon = reader.or_default(AshCarbon)?;
        heat += fuel_flow * fuel.ash * carbon / (100.0 - carbon) * CARBON_HEAT;
    }
    Some(heat / HOUR)
}

fn condensation(reader: &mut InputReader, gas: &GasFlows, fuel_water: f64) -> Option<f64> {
    let condensed = beyond_saturation(reader, gas, fuel_water)?;
    let exhaust = reader.get(ExhaustTemp)?;
    Some(-condensed * (vapour_enthalpy(exhaust) - LIQUID_CP * exhaust) / HOUR)
}
