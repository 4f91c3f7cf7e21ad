//! The inputs in canonical units, and a record of how the model used them.

use crate::Input::{self, *};
use crate::fuel::Form;
use crate::{CalculationType, Fallback, InputSet, Parameters, Warning, water};

/// Water at 20 °C, kg/m³. Cooling water has no inlet temperature to take a volume at.
const COOLING_WATER_DENSITY: f64 = 998.2;

/// An analyser on plain air, or on zero gas, reads a little past the physical range.
const ANALYSER_DRIFT: f64 = 1.0;

pub struct Sheet<'a> {
    pub parameters: &'a Parameters,
    values: [f64; Input::COUNT],
    /// Given and converted, though perhaps out of range.
    converted: InputSet,
    /// Converted and in range. Any other given input is unknown, and nothing stands in for it.
    known: InputSet,
    pub used: InputSet,
    pub defaulted: InputSet,
    pub missing: InputSet,
    pub warnings: Vec<Warning>,
}

impl<'a> Sheet<'a> {
    #[inline]
    pub fn new(parameters: &'a Parameters) -> Self {
        let mut sheet = Self {
            parameters,
            values: parameters.values,
            converted: InputSet::default(),
            known: InputSet::default(),
            // The last two serve what follows from a balance.
            used: InputSet::of(&[AmbientTemp, BiogenicCarbon, MoistureTarget]),
            defaulted: InputSet::default(),
            missing: parameters.stale,
            warnings: Vec::new(),
        };
        let fresh = parameters.given - parameters.stale;
        for input in (fresh - parameters.relative).iter().filter(|input| input.is_number()) {
            sheet.admit(input, parameters.values[input as usize]);
        }
        // Backwards, since a water volume needs the water's pressure, which may be a gauge's.
        for input in parameters.relative.backwards() {
            if let Some(value) = sheet.convert(input) {
                sheet.admit(input, value);
            }
        }
        sheet
    }

    fn admit(&mut self, input: Input, value: f64) {
        let value = if value.is_nan() { f64::MAX } else { value.clamp(f64::MIN, f64::MAX) };
        self.values[input as usize] = value;
        self.converted.insert(input);
        let range = input.declaration();
        let drift = if matches!(input, ExhaustO2 | ExhaustO2Wet) { ANALYSER_DRIFT } else { 0.0 };
        if (range.min - drift..=range.max + drift).contains(&value) {
            self.known.insert(input);
        } else {
            self.warn(Warning::OutOfRange(input, value));
        }
    }

    fn convert(&mut self, input: Input) -> Option<f64> {
        let value = self.values[input as usize];
        match input {
            FuelFlow => match self.parameters.fuel?.form {
                Form::Gas { molar_mass } => Some(value * molar_mass),
                Form::Analysed { .. } => None,
            },
            WaterFlow => Some(
                value * water::density(self.or_default(WaterPressure)?, self.need(WaterTempIn)?)?,
            ),
            CoolingFlow => Some(value * COOLING_WATER_DENSITY),
            _ => Some(value + self.or_default(AirPressure)?),
        }
    }

    pub fn is(&self, unit: CalculationType) -> bool {
        self.parameters.calculation_type == unit
    }

    pub fn has(&self, input: Input) -> bool {
        self.parameters.given.contains(input)
    }

    pub fn has_any(&self, inputs: &[Input]) -> bool {
        !(self.parameters.given & InputSet::of(inputs)).is_empty()
    }

    /// The value whether or not it is in range.
    pub fn as_given(&self, input: Input) -> Option<f64> {
        self.converted.contains(input).then(|| self.values[input as usize])
    }

    /// The value, without counting it as used.
    pub fn peek(&self, input: Input) -> Option<f64> {
        self.known.contains(input).then(|| self.values[input as usize])
    }

    pub fn get(&mut self, input: Input) -> Option<f64> {
        self.used.insert(input);
        self.peek(input)
    }

    pub fn need(&mut self, input: Input) -> Option<f64> {
        if !self.has(input) {
            self.missing.insert(input);
        }
        self.get(input)
    }

    /// All the values, with every absent one noted as missing.
    pub fn need_all<const N: usize>(&mut self, inputs: [Input; N]) -> Option<[f64; N]> {
        let values = inputs.map(|input| self.need(input));
        values.iter().all(Option::is_some).then(|| values.map(Option::unwrap_or_default))
    }

    /// All the values of a loss that may be left out, or none of them.
    pub fn all<const N: usize>(&mut self, inputs: [Input; N]) -> Option<[f64; N]> {
        if inputs.iter().all(|input| self.has(*input)) { self.need_all(inputs) } else { None }
    }

    pub fn or_default(&mut self, input: Input) -> Option<f64> {
        match input.declaration().fallback {
            Fallback::Value(default) => self.or_else(input, |_| Some(default)),
            Fallback::Rule(_) | Fallback::Nothing => self.need(input),
        }
    }

    pub fn or_else(
        &mut self,
        input: Input,
        default: impl FnOnce(&mut Self) -> Option<f64>,
    ) -> Option<f64> {
        if self.has(input) {
            return self.get(input);
        }
        let value = default(self)?;
        self.defaulted.insert(input);
        Some(value)
    }

    pub fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Whether the model can go on to a result that it stands behind.
    pub fn is_sound(&self) -> bool {
        self.missing.is_empty() && !self.warnings.iter().any(Warning::makes_implausible)
    }
}
