//! The heat that is bought: fuel, electricity, supplied heat, and hot air in a unit without fuel.

use super::{HOUR, Sheet, air};
use crate::CalculationType::ElectricKiln;
use crate::Input::{self, *};
use crate::inputs::fuel::{self, Form};
use crate::properties::gas::AIR_MOLAR_MASS;
use crate::{Item, Items};

pub struct Source {
    /// As fired.
    pub fuel: Option<fuel::Fuel>,
    /// kg/h, as measured.
    pub fuel_flow: Option<f64>,
    /// kW, if every part is known. A meter that reads below zero counts as it reads.
    pub bought: Option<f64>,
    /// The input that is not given and may be solved for.
    pub unmetered: Option<Input>,
}

impl Source {
    #[inline(always)]
    pub fn read(sheet: &mut Sheet, items: &mut Items) -> Self {
        let mut source = Self { fuel: None, fuel_flow: None, bought: Some(0.0), unmetered: None };
        let mut sources = 0;
        let mut count = |sheet: &mut Sheet, item, meter, kilojoules_each: Option<f64>| {
            let kilowatts = |flow: f64| {
                if flow == 0.0 { Some(0.0) } else { Some(flow * kilojoules_each? / HOUR) }
            };
            items.set(item, sheet.get(meter).and_then(kilowatts));
            // A reading beyond the top of its range says nothing; one below zero says "off".
            let read = sheet.peek(meter).or(sheet.as_given(meter).filter(|flow| *flow < 0.0));
            source.bought =
                source.bought.zip(read.and_then(kilowatts)).map(|(sum, part)| sum + part);
            sources += 1;
        };

        let burns_fuel = sheet.has_any(&[Fuel, FuelFlow]);
        let fuel = if burns_fuel { as_fired(sheet) } else { None };
        if burns_fuel {
            count(sheet, Item::Fuel, FuelFlow, fuel.map(|fuel| fuel.hhv));
        }
        if sheet.has(ElectricPower) || sheet.is(ElectricKiln) {
            count(sheet, Item::Electric, ElectricPower, Some(HOUR));
        }
        if sheet.has(HeatInput) {
            count(sheet, Item::Heat, HeatInput, Some(HOUR));
        } else if sheet.has_any(&[HeatingSteamFlow, HeatingSteamPressure, CondensateTemp]) {
            sheet.need(HeatingSteamFlow);
            let given_up = heating_steam(sheet);
            count(sheet, Item::Heat, HeatingSteamFlow, given_up);
        }
        if !burns_fuel && sheet.has(AirTemp) {
            sheet.need(AirFlow);
            let per_kilogram = air::preheat(sheet).map(|per_kmol| per_kmol / AIR_MOLAR_MASS);
            count(sheet, Item::AirPreheat, AirFlow, per_kilogram);
        }

        if sources == 0 {
            sheet.missing.insert(Fuel);
            source.bought = None;
        }
        source.fuel = fuel;
        source.fuel_flow = sheet.peek(FuelFlow);
        let meter = if sheet.is(ElectricKiln) { ElectricPower } else { FuelFlow };
        source.unmetered =
            ((burns_fuel || sheet.is(ElectricKiln)) && !sheet.has(meter)).then_some(meter);
        source
    }
}

pub(super) fn as_fired(sheet: &mut Sheet) -> Option<fuel::Fuel> {
    sheet.need(Fuel);
    let mut fuel = sheet.parameters.fuel?;
    if sheet.has(FuelMoisture) && matches!(fuel.form, Form::Analysed { .. }) {
        fuel = fuel.at_moisture(sheet.get(FuelMoisture)? / 100.0);
    }
    if sheet.has(FuelHhv) {
        fuel.hhv = sheet.get(FuelHhv)?;
    } else if sheet.has(FuelLhv) {
        fuel = fuel.with_lhv(sheet.get(FuelLhv)?);
    }
    Some(fuel)
}

/// kJ that a kilogram of heating steam gives up.
fn heating_steam(sheet: &mut Sheet) -> Option<f64> {
    let pressure = sheet.need(HeatingSteamPressure)?;
    let condensate = if sheet.has(CondensateTemp) {
        let temp = sheet.get(CondensateTemp)?;
        sheet.liquid_enthalpy(CondensateTemp, pressure, temp)
    } else {
        sheet.defaulted.insert(CondensateTemp);
        sheet.saturated_enthalpy(HeatingSteamPressure, pressure, 0.0)
    };
    Some(sheet.saturated_enthalpy(HeatingSteamPressure, pressure, 1.0)? - condensate?)
}
