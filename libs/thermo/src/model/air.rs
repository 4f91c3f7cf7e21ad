//! The intake air.

use super::Sheet;
use crate::Input::*;
use crate::properties::gas::{AIR, AIR_MOLAR_MASS};
use crate::properties::water;

const USUAL_HUMIDITY: f64 = 0.007;
const COLD_RELATIVE_HUMIDITY: f64 = 0.8;

/// kg of water that come with a kmol of dry air.
pub fn moisture(sheet: &mut Sheet) -> Option<f64> {
    let humidity = sheet.or_else(AirHumidity, |sheet| {
        let vapour = COLD_RELATIVE_HUMIDITY * water::magnus_pressure(sheet.need(AmbientTemp)?);
        Some(USUAL_HUMIDITY.min(water::humidity(vapour, sheet.or_default(AirPressure)?)))
    });
    Some(humidity? * AIR_MOLAR_MASS)
}

/// kJ that warm a kmol of dry air, with its moisture, from ambient to `airTemp`.
pub fn preheat(sheet: &mut Sheet) -> Option<f64> {
    let [ambient, heated] = sheet.need_all([AmbientTemp, AirTemp])?;
    let vapour = water::vapour_enthalpy(heated) - water::vapour_enthalpy(ambient);
    Some(AIR.heating(ambient, heated) + moisture(sheet)? * vapour)
}
