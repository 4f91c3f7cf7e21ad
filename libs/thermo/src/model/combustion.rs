//! How much gas a fuel makes, from the O2 in the exhaust or from the air flow.

use super::{InputReader, air};
use crate::Input::{self, *};
use crate::Warning;
use crate::inputs::fuel;
use crate::properties::gas::{AIR, AIR_MOLAR_MASS, DryGas, WATER_MOLAR_MASS};

/// Limits of dry O2 in %. Outside the first two an analyser is off. Above `HIGH_O2` it says little.
const ANALYSER_OFF_BELOW: f64 = 0.1;
pub const ANALYSER_OFF_ABOVE: f64 = 20.5;
pub const HIGH_O2: f64 = 19.0;

/// The measure of the air that passes beyond what the fuel needs.
#[derive(Clone, Copy)]
pub enum AirMeasure {
    /// kmol/h of dry air in all.
    Flow(f64),
    /// The O2 in the dry exhaust, as a mole fraction.
    DryO2(f64),
    /// The O2 in the wet exhaust, with the kmol of water in a kmol of air and the load's kmol/h.
    WetO2 { fraction: f64, air_water: f64, load_water: f64 },
}

/// The gas through the unit, kmol/h.
#[derive(Clone, Copy)]
pub struct GasFlows {
    pub air: f64,
    pub needed_air: f64,
    pub dry_exhaust: DryGas,
}

impl GasFlows {
    pub fn of_air(air: f64) -> Self {
        Self { air, needed_air: 0.0, dry_exhaust: DryGas::NONE.plus(AIR, air) }
    }

    /// The gas of a burning fuel. It is linear in `fuel_flow` (kg/h), so that is solved in one step.
    #[inline(always)]
    pub fn of_fuel(fuel: &fuel::Fuel, fuel_flow: f64, measure: AirMeasure) -> Self {
        let needed_air = fuel_flow * fuel.atoms.oxygen_demand() / AIR.o2;
        let flue = DryGas::NONE
            .plus(fuel.atoms.dry_products(), fuel_flow)
            .plus(DryGas { o2: 0.0, ..AIR }, needed_air);
        let excess = match measure {
            AirMeasure::Flow(air) => air - needed_air,
            AirMeasure::DryO2(fraction) => flue.moles() * fraction / (AIR.o2 - fraction),
            AirMeasure::WetO2 { fraction, air_water, load_water } => {
                let water = fuel_flow * fuel.water() / WATER_MOLAR_MASS
                    + needed_air * air_water
                    + load_water;
                (flue.moles() + water) * fraction / (AIR.o2 - fraction * (1.0 + air_water))
            }
        };
        Self { air: needed_air + excess, needed_air, dry_exhaust: flue.plus(AIR, excess) }
    }

    /// The O2 in the dry exhaust, in %.
    pub fn dry_o2(&self) -> f64 {
        100.0 * self.dry_exhaust.o2 / self.dry_exhaust.moles()
    }
}

/// An O2 reading, with its dry equivalent in %.
pub struct O2Reading {
    pub input: Input,
    pub measure: AirMeasure,
    pub dry: f64,
}

/// Reads one analyser. Without `fuel_flow`, a wet reading's dry equivalent leaves the load's water
/// out: a lower bound.
fn oxygen(
    reader: &mut InputReader,
    input: Input,
    fuel: &fuel::Fuel,
    fuel_flow: Option<f64>,
    evaporated: f64,
) -> Option<O2Reading> {
    let percent = reader.get(input)?;
    let fraction = percent / 100.0;
    if input == ExhaustO2 {
        return Some(O2Reading { input, measure: AirMeasure::DryO2(fraction), dry: percent });
    }
    let air_water = air::moisture(reader)? / WATER_MOLAR_MASS;
    let wet = |evaporated| AirMeasure::WetO2 {
        fraction,
        air_water,
        load_water: evaporated / WATER_MOLAR_MASS,
    };
    let dry = if fraction * (1.0 + air_water) >= AIR.o2 {
        100.0 * AIR.o2
    } else if let Some(flow) = fuel_flow.filter(|flow| *flow > 0.0) {
        GasFlows::of_fuel(fuel, flow, wet(evaporated)).dry_o2()
    } else {
        GasFlows::of_fuel(fuel, 1.0, wet(0.0)).dry_o2()
    };
    Some(O2Reading { input, measure: wet(evaporated), dry })
}

/// What the analysers say.
pub enum O2Analysis {
    Nothing,
    /// No analyser can be used, and one reads plain air.
    PlainAir,
    Reads(O2Reading),
}

/// Reads the O2 analysers. The dry reading wins, unless its analyser is off.
pub fn analysis(
    reader: &mut InputReader,
    fuel: &fuel::Fuel,
    fuel_flow: Option<f64>,
    evaporated: f64,
) -> O2Analysis {
    let mut analysis = O2Analysis::Nothing;
    for input in [ExhaustO2, ExhaustO2Wet] {
        let Some(reading) = oxygen(reader, input, fuel, fuel_flow, evaporated) else { continue };
        if (ANALYSER_OFF_BELOW..=ANALYSER_OFF_ABOVE).contains(&reading.dry) {
            return O2Analysis::Reads(reading);
        }
        reader.warn(Warning::AnalyserOff(input));
        if reading.dry > ANALYSER_OFF_ABOVE {
            analysis = O2Analysis::PlainAir;
        }
    }
    analysis
}

pub fn air_flow(reader: &mut InputReader) -> Option<f64> {
    reader.get(AirFlow).map(|kilograms| kilograms / AIR_MOLAR_MASS)
}
