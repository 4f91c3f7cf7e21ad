//! Water and steam at measured conditions, checked against saturation.

use super::InputReader;
use crate::properties::water;
use crate::{Input, Warning};

/// How far below saturation a thermometer may read in saturated steam, K.
const SATURATION_TOLERANCE: f64 = 5.0;
/// At saturation itself the tables may give either phase.
const PHASE_MARGIN: f64 = 1e-6;
const CRITICAL_TEMP: f64 = 373.946;

impl InputReader<'_> {
    /// kJ/kg of water whose temperature is the input `named`.
    pub fn liquid_enthalpy(&mut self, named: Input, pressure: f64, temp: f64) -> Option<f64> {
        match water::saturation_temp(pressure) {
            Some(boiling) if temp > boiling => self.implausible(Warning::AboveSaturation(named)),
            Some(boiling) if temp > boiling - PHASE_MARGIN => {
                self.saturated_enthalpy(named, pressure, 0.0)
            }
            _ => water::enthalpy(pressure, temp)
                .or_else(|| self.implausible(Warning::NoSuchState(named))),
        }
    }

    pub fn steam_enthalpy(&mut self, named: Input, pressure: f64, temp: f64) -> Option<f64> {
        let boiling = water::saturation_temp(pressure);
        if temp < boiling.unwrap_or(CRITICAL_TEMP) - SATURATION_TOLERANCE {
            self.implausible(Warning::BelowSaturation(named))
        } else if boiling.is_some_and(|boiling| temp < boiling + PHASE_MARGIN) {
            self.saturated_enthalpy(named, pressure, 1.0)
        } else {
            water::enthalpy(pressure, temp)
                .or_else(|| self.implausible(Warning::NoSuchState(named)))
        }
    }

    pub fn saturated_enthalpy(&mut self, named: Input, pressure: f64, quality: f64) -> Option<f64> {
        water::saturated_enthalpy(pressure, quality)
            .or_else(|| self.implausible(Warning::NoSuchState(named)))
    }

    fn implausible(&mut self, warning: Warning) -> Option<f64> {
        self.warn(warning);
        None
    }
}
