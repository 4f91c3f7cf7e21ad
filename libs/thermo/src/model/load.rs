//! The useful heat: a material that is heated and dried, or a boiler's steam or water.

use super::{HOUR, InputReader};
use crate::CalculationType::{Boiler, ChamberKiln, Furnace};
use crate::Input::{self, *};
use crate::properties::water::{moisture_enthalpy, saturation_temp, vapour_enthalpy};
use crate::{Item, Items, Warning};

const MATERIAL: &[Input] =
    &[WetFeed, BatchMass, MoistureIn, MoistureOut, MaterialTempIn, MaterialTempOut, MaterialCp];
const STEAM: &[Input] = &[
    SteamFlow,
    SteamPressure,
    SteamTemp,
    SteamQuality,
    FeedwaterTemp,
    FeedwaterPressure,
    Blowdown,
];
const REHEAT: [Input; 5] =
    [ReheatFlow, ReheatPressureIn, ReheatTempIn, ReheatPressureOut, ReheatTempOut];
const HOT_WATER: &[Input] = &[WaterFlow, WaterTempIn, WaterTempOut, WaterPressure];

#[derive(Clone, Copy)]
pub enum LoadState {
    /// None of its inputs is given.
    Absent,
    Unknown,
    /// The load is known, and gives off `evaporated` kg/h of water.
    Known {
        evaporated: f64,
    },
}

impl LoadState {
    pub fn read(reader: &mut InputReader, items: &mut Items) -> Self {
        if ![MATERIAL, STEAM, &REHEAT, HOT_WATER].iter().any(|inputs| reader.has_any(inputs)) {
            return Self::Absent;
        }
        Self::require(reader, items)
    }

    /// Reads a load that the balance cannot do without, so that `missing` names its inputs.
    pub fn require(reader: &mut InputReader, items: &mut Items) -> Self {
        let evaporated = if !reader.is(Boiler) {
            material(reader, items)
        } else if reader.has(WaterFlow) || (reader.has_any(HOT_WATER) && !reader.has_any(STEAM)) {
            hot_water(reader, items).map(|()| 0.0)
        } else {
            let main = steam(reader, items);
            let reheated = if reader.has_any(&REHEAT) { reheat(reader, items) } else { Some(()) };
            main.and(reheated).map(|()| 0.0)
        };
        evaporated.map_or(Self::Unknown, |evaporated| Self::Known { evaporated })
    }
}

fn material(reader: &mut InputReader, items: &mut Items) -> Option<f64> {
    let in_batches =
        reader.is(ChamberKiln) || (reader.has_any(&[BatchMass, CycleTime]) && !reader.has(WetFeed));
    let feed = if in_batches {
        reader.need_all([BatchMass, CycleTime]).map(|[mass, hours]| mass / hours)
    } else {
        reader.need(WetFeed)
    };
    let [wet_in, wet_out] = [MoistureIn, MoistureOut].map(|moisture| {
        if reader.is(Furnace) {
            reader.or_else(moisture, |_| Some(0.0))
        } else {
            reader.need(moisture)
        }
    });
    let solid = reader.need_all([MaterialTempIn, MaterialTempOut, MaterialCp]);
    let (wet_in, wet_out) = (wet_in? / 100.0, wet_out? / 100.0);
    if wet_out > wet_in {
        reader.warn(Warning::MoistureRises);
        return None;
    }
    let [temp_in, temp_out, cp] = solid?;

    let dry = feed? * (1.0 - wet_in);
    let remaining = dry * wet_out / (1.0 - wet_out);
    let evaporated = feed? * (wet_in - wet_out) / (1.0 - wet_out);
    let warmed = dry * cp * (temp_out - temp_in)
        + remaining * (moisture_enthalpy(temp_out) - moisture_enthalpy(temp_in));
    items.set(Item::Material, warmed / HOUR);
    if evaporated > 0.0 {
        let vapour = vapour_enthalpy(temp_out.min(100.0));
        items.set(Item::Evaporation, evaporated * (vapour - moisture_enthalpy(temp_in)) / HOUR);
        let exhaust = reader.get(ExhaustTemp).map(vapour_enthalpy);
        let loss = exhaust.map(|exhaust| evaporated * (exhaust - vapour) / HOUR);
        items.set(Item::VapourHeating, loss);
    }
    Some(evaporated)
}

fn steam(reader: &mut InputReader, items: &mut Items) -> Option<()> {
    let [flow, pressure, feed_temp] =
        [SteamFlow, SteamPressure, FeedwaterTemp].map(|input| reader.need(input));
    let pressure = pressure?;
    let supercritical = saturation_temp(pressure).is_none();
    let raised = if reader.has(SteamTemp) || supercritical {
        reader.need(SteamTemp).and_then(|temp| reader.steam_enthalpy(SteamTemp, pressure, temp))
    } else {
        let quality = reader.or_default(SteamQuality);
        quality
            .and_then(|quality| reader.saturated_enthalpy(SteamPressure, pressure, quality / 100.0))
    };
    let feed_pressure = reader.or_else(FeedwaterPressure, |_| Some(pressure))?;
    let fed = reader.liquid_enthalpy(FeedwaterTemp, feed_pressure, feed_temp?)?;
    items.set(Item::Steam, flow? * (raised? - fed) / HOUR);

    let blowdown = reader.or_default(Blowdown)? / 100.0;
    if blowdown > 0.0 {
        let drained = reader.saturated_enthalpy(Blowdown, pressure, 0.0)?;
        items.set(Item::Blowdown, flow? * blowdown * (drained - fed) / HOUR);
    }
    Some(())
}

fn reheat(reader: &mut InputReader, items: &mut Items) -> Option<()> {
    let [flow, pressure_in, temp_in, pressure_out, temp_out] = reader.need_all(REHEAT)?;
    let cold = reader.steam_enthalpy(ReheatTempIn, pressure_in, temp_in);
    let hot = reader.steam_enthalpy(ReheatTempOut, pressure_out, temp_out);
    items.set(Item::Reheat, flow * (hot? - cold?) / HOUR);
    Some(())
}

fn hot_water(reader: &mut InputReader, items: &mut Items) -> Option<()> {
    let [flow, temp_in, temp_out] =
        [WaterFlow, WaterTempIn, WaterTempOut].map(|input| reader.need(input));
    let pressure = reader.or_default(WaterPressure)?;
    let returned = temp_in.and_then(|temp| reader.liquid_enthalpy(WaterTempIn, pressure, temp));
    let supplied = temp_out.and_then(|temp| reader.liquid_enthalpy(WaterTempOut, pressure, temp));
    items.set(Item::Water, flow? * (supplied? - returned?) / HOUR);
    Some(())
}
