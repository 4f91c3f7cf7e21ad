//! The heat that is bought: fuel, electricity, supplied heat, and hot air in a unit without fuel.

use super::{HOUR, InputReader, air};
use crate::CalculationType::ElectricKiln;
use crate::Input::{self, *};
use crate::inputs::fuel::{self, Form};
use crate::properties::gas::AIR_MOLAR_MASS;
use crate::{Item, Items};

pub struct Source {
    /// The fuel as it is fired.
    pub fuel: Option<fuel::Fuel>,
    /// The measured fuel flow, in kg/h.
    pub fuel_flow: Option<f64>,
    /// The bought heat in kW, if every part is known. A meter that reads below zero counts as it
    /// reads.
    pub bought: Option<f64>,
    /// The input that is not given and may be solved for.
    pub unmetered: Option<Input>,
}

impl Source {
    #[inline(always)]
    pub fn read(reader: &mut InputReader, items: &mut Items) -> Self {
        let mut source = Self { fuel: None, fuel_flow: None, bought: Some(0.0), unmetered: None };
        let mut sources = 0;
        let mut count = |reader: &mut InputReader, item, meter, kilojoules_each: Option<f64>| {
            let kilowatts = |flow: f64| {
                if flow == 0.0 { Some(0.0) } else { Some(flow * kilojoules_each? / HOUR) }
            };
            items.set(item, reader.get(meter).and_then(kilowatts));
            // A reading beyond the top of its range says nothing; one below zero says "off".
            let read = reader.peek(meter).or(reader.as_given(meter).filter(|flow| *flow < 0.0));
            source.bought =
                source.bought.zip(read.and_then(kilowatts)).map(|(sum, part)| sum + part);
            sources += 1;
        };

        let burns_fuel = reader.has_any(&[Fuel, FuelFlow]);
        let fuel = if burns_fuel { as_fired(reader) } else { None };
        if burns_fuel {
            count(reader, Item::Fuel, FuelFlow, fuel.map(|fuel| fuel.hhv));
        }
        if reader.has(ElectricPower) || reader.is(ElectricKiln) {
            count(reader, Item::Electric, ElectricPower, Some(HOUR));
        }
        if reader.has(HeatInput) {
            count(reader, Item::Heat, HeatInput, Some(HOUR));
        } else if reader.has_any(&[HeatingSteamFlow, HeatingSteamPressure, CondensateTemp]) {
            reader.need(HeatingSteamFlow);
            let given_up = heating_steam(reader);
            count(reader, Item::Heat, HeatingSteamFlow, given_up);
        }
        if !burns_fuel && reader.has(AirTemp) {
            reader.need(AirFlow);
            let per_kilogram = air::preheat(reader).map(|per_kmol| per_kmol / AIR_MOLAR_MASS);
            count(reader, Item::AirPreheat, AirFlow, per_kilogram);
        }

        if sources == 0 {
            reader.missing.insert(Fuel);
            source.bought = None;
        }
        source.fuel = fuel;
        source.fuel_flow = reader.peek(FuelFlow);
        let meter = if reader.is(ElectricKiln) { ElectricPower } else { FuelFlow };
        source.unmetered =
            ((burns_fuel || reader.is(ElectricKiln)) && !reader.has(meter)).then_some(meter);
        source
    }
}

pub(super) fn as_fired(reader: &mut InputReader) -> Option<fuel::Fuel> {
    reader.need(Fuel);
    let mut fuel = reader.parameters.fuel?;
    if reader.has(FuelMoisture) && matches!(fuel.form, Form::Analysed { .. }) {
        fuel = fuel.at_moisture(reader.get(FuelMoisture)? / 100.0);
    }
    if reader.has(FuelHhv) {
        fuel.hhv = reader.get(FuelHhv)?;
    } else if reader.has(FuelLhv) {
        fuel = fuel.with_lhv(reader.get(FuelLhv)?);
    }
    Some(fuel)
}

/// kJ that a kilogram of heating steam gives up.
fn heating_steam(reader: &mut InputReader) -> Option<f64> {
    let pressure = reader.need(HeatingSteamPressure)?;
    let condensate = if reader.has(CondensateTemp) {
        let temp = reader.get(CondensateTemp)?;
        reader.liquid_enthalpy(CondensateTemp, pressure, temp)
    } else {
        reader.defaulted.insert(CondensateTemp);
        reader.saturated_enthalpy(HeatingSteamPressure, pressure, 0.0)
    };
    Some(reader.saturated_enthalpy(HeatingSteamPressure, pressure, 1.0)? - condensate?)
}
