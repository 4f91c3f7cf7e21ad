//! The moisture and the preheat of the intake air.

use super::InputReader;
use crate::Input::*;
use crate::properties::gas::{AIR, AIR_MOLAR_MASS};
use crate::properties::water;

const USUAL_HUMIDITY: f64 = 0.007;
const COLD_RELATIVE_HUMIDITY: f64 = 0.8;

/// kg of water that come with a kmol of dry air.
pub fn moisture(reader: &mut InputReader) -> Option<f64> {
    let humidity = reader.or_else(AirHumidity, |reader| {
        let vapour = COLD_RELATIVE_HUMIDITY * water::magnus_pressure(reader.need(AmbientTemp)?);
        Some(USUAL_HUMIDITY.min(water::humidity(vapour, reader.or_default(AirPressure)?)))
    });
    Some(humidity? * AIR_MOLAR_MASS)
}

/// kJ that warm a kmol of dry air, with its moisture, from ambient to `airTemp`.
pub fn preheat(reader: &mut InputReader) -> Option<f64> {
    let [ambient, heated] = reader.need_all([AmbientTemp, AirTemp])?;
    let vapour = water::vapour_enthalpy(heated) - water::vapour_enthalpy(ambient);
    Some(AIR.heating(ambient, heated) + moisture(reader)? * vapour)
}
