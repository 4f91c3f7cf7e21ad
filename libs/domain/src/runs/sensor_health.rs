//! The health of a unit's sensors.

use std::fmt;

use contracts::Timestamp;
use serde::{Deserialize, Serialize};
use thermo::{CHARGE, Doubt, Input, InputSet, Status, Warning};
use utoipa::ToSchema;

use crate::RunBody;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SensorList {
    /// One for each bound input, and one more for each probe that is left out of a mean.
    pub items: Vec<SensorHealth>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SensorHealth {
    pub input: String,
    /// The keys that feed it, those of its alternatives included.
    pub keys: Vec<String>,
    pub state: SensorState,
    /// When the fault began. Null if it is `ok`, or the unit has no run yet.
    pub since: Option<Timestamp>,
    /// What is wrong. Null if it is `ok`.
    pub reason: Option<String>,
    /// The value in the latest run, in the input's canonical unit.
    pub value: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum SensorState {
    Ok,
    /// It has no fresh value.
    Missing,
    /// It has a value that is not believed, or that its source marks as bad.
    Doubted,
    /// An annotation keeps it out.
    Excluded,
}

/// What a run shows to be wrong with one of its measured inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SensorFault {
    Missing,
    SeveralSeries,
    UnitUnfit,
    AnalyserOff,
    StepIgnored,
    Doubted(Doubt),
}

impl SensorFault {
    pub fn state(self) -> SensorState {
        match self {
            Self::Missing | Self::SeveralSeries | Self::UnitUnfit => SensorState::Missing,
            Self::Doubted(Doubt::Excluded) => SensorState::Excluded,
            Self::AnalyserOff | Self::StepIgnored | Self::Doubted(_) => SensorState::Doubted,
        }
    }

    /// Whether it shows only while the unit runs, so that an idle run without it proves nothing.
    pub fn needs_fire(self) -> bool {
        use Doubt::*;
        matches!(
            self,
            Self::AnalyserOff | Self::Doubted(Stuck | TooCold | Swapped | ZeroWhileFiring)
        )
    }
}

impl fmt::Display for SensorFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing => "it has no fresh value",
            Self::SeveralSeries => "its key comes in several series, and its binding chooses none",
            Self::UnitUnfit => "the unit that it states does not fit its binding",
            Self::AnalyserOff => "it reads plain air, or no oxygen at all, while the unit fires",
            Self::StepIgnored => "the meter's total fell or leapt, and that step is not counted",
            Self::Doubted(doubt) => return doubt.fmt(f),
        })
    }
}

impl RunBody {
    /// The measured value, whether or not it is believed.
    pub fn number(&self, input: Input) -> Option<f64> {
        self.numbers().find(|(own, _)| *own == input).map(|(_, value)| value)
    }

    /// The fault that each warning names. A stale input is not among them.
    fn warned_faults(&self) -> impl Iterator<Item = (Input, SensorFault)> {
        let is_idle = self.balance.status == Status::Idle;
        self.balance.warnings.iter().filter_map(move |warning| match *warning {
            Warning::Doubted(input, doubt) => Some((input, SensorFault::Doubted(doubt))),
            Warning::OutOfRange(input, _) => Some((input, SensorFault::Doubted(Doubt::OutOfRange))),
            Warning::SeveralSeries(input) => Some((input, SensorFault::SeveralSeries)),
            Warning::StatedUnitUnfit(input) => Some((input, SensorFault::UnitUnfit)),
            Warning::MeterStepIgnored(input) => Some((input, SensorFault::StepIgnored)),
            Warning::AnalyserOff(input) if !is_idle => Some((input, SensorFault::AnalyserOff)),
            _ => None,
        })
    }

    fn stale_inputs(&self) -> InputSet {
        let stale = self.balance.warnings.iter().find_map(|warning| match warning {
            Warning::Stale(inputs) => Some(*inputs),
            _ => None,
        });
        stale.unwrap_or_default()
    }

    /// Each key that is left out of a mean, by its position in the binding.
    pub fn left_out_of_means(&self) -> impl Iterator<Item = (Input, u8, Doubt)> {
        self.balance.warnings.iter().filter_map(|warning| match *warning {
            Warning::LeftOutOfMean(input, position, doubt) => Some((input, position, doubt)),
            _ => None,
        })
    }

    /// The inputs that the run's warnings name.
    pub fn inputs_with_warnings(&self) -> InputSet {
        let left_out = self.left_out_of_means().map(|(input, ..)| input);
        self.stale_inputs() | self.warned_faults().map(|(input, _)| input).chain(left_out).collect()
    }

    /// The fault of a bound input. An optional input, or any of an idle run, gets no warning
    /// when it is stale, so it counts as missing whenever it has no value.
    pub fn fault_of(&self, input: Input, is_optional: bool) -> Option<SensorFault> {
        if let Some((_, fault)) = self.warned_faults().find(|(own, _)| *own == input) {
            return Some(fault);
        }
        let entries = &self.summary_data;
        // A meter's first total gives no rate yet, and a charge belongs to no moment of its batch.
        let is_there = self.number(input).is_some()
            || entries.meters.iter().any(|meter| meter.input == input && meter.is_read)
            || (CHARGE.contains(input) && (entries.batch.is_some() || entries.kiln_is_empty));
        let is_unnamed = is_optional || self.balance.status == Status::Idle;
        (!is_there && (is_unnamed || self.stale_inputs().contains(input)))
            .then_some(SensorFault::Missing)
    }
}
