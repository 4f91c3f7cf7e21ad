//! Rules on sensors, which judge each input of a run on its own.

use domain::{Metric, SensorFault, SensorState};
use errors::{Problem, Reply};
use serde::{Deserialize, Serialize};
use thermo::{Input, InputSet, Status};
use utoipa::ToSchema;

use super::{RunView, Verdict};
use crate::alert::Finding;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = r#""all", or an array of inputs' names"#)]
#[schema(as = WatchedSensors)]
pub enum SensorSelection {
    All(AllSensors),
    Inputs(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum AllSensors {
    All,
}

/// A parsed [`SensorSelection`].
#[derive(Clone, Copy)]
pub enum Sensors {
    /// Every input. An optional one that is absent is not a fault.
    All,
    Named(InputSet),
}

impl SensorSelection {
    pub fn parse(&self) -> Reply<Sensors> {
        let refuse = |cause: String| Problem::invalid("sensors", cause);
        let input = |name: &String| match Input::named(name) {
            Ok(input) if input.is_number() => Ok(input),
            Ok(_) => Err(refuse(format!("{name} is not a number, so no sensor measures it"))),
            Err(refusal) => Err(refuse(format!("{name}: {}", refusal.cause))),
        };
        let Self::Inputs(names) = self else { return Ok(Sensors::All) };
        if names.is_empty() {
            return Err(refuse(r#"give "all", or the names of some inputs"#.to_owned()));
        }
        names.iter().map(input).collect::<Reply<_>>().map(Sensors::Named)
    }
}

/// The state of one input in one run.
pub struct SensorCheck {
    input: Input,
    value: Option<f64>,
    pub fault: Option<SensorFault>,
    /// The key's position in the binding, if the fault is in one key of a mean.
    left_out_key: Option<u8>,
    is_idle: bool,
}

impl Sensors {
    /// The inputs whose state the run may change. `at_fault` are those that were at fault before it.
    pub fn inputs_to_check(self, view: RunView, at_fault: InputSet) -> InputSet {
        match self {
            Self::All => view.run.inputs_with_warnings() | at_fault,
            Self::Named(inputs) => inputs,
        }
    }

    pub fn check(self, view: RunView, input: Input) -> SensorCheck {
        let run = view.run;
        let is_constant = view.constants.iter().any(|(constant, _)| *constant == input);
        let input_fault =
            run.fault_of(input, matches!(self, Self::Named(_))).filter(|_| !is_constant);
        let left_out =
            run.left_out_of_means().find(|(of, ..)| *of == input && input_fault.is_none());
        SensorCheck {
            input,
            value: run.number(input),
            fault: input_fault.or(left_out.map(|(.., doubt)| SensorFault::Doubted(doubt))),
            left_out_key: left_out.map(|(_, position, _)| position),
            is_idle: run.balance.status == Status::Idle,
        }
    }
}

impl SensorCheck {
    /// Judges the input. An idle run starts no alert. Nor does it end one if `fault_needs_burner`,
    /// which says that the fault shows only while the burner is on.
    pub fn verdict(&self, fault_needs_burner: bool) -> Verdict {
        match self.fault.map(SensorFault::state) {
            Some(SensorState::Excluded) => Verdict::Clear,
            Some(_) if self.is_idle => Verdict::Unknown,
            Some(_) => Verdict::Breach,
            None if self.is_idle && fault_needs_burner => Verdict::Unknown,
            None => Verdict::Clear,
        }
    }

    pub fn finding(&self) -> Finding {
        let label = self.input.label();
        let summary = match (self.fault, self.left_out_key) {
            (Some(fault), Some(position)) => {
                format!("{label}: key {} of its binding is left out, since {fault}", position + 1)
            }
            (Some(fault), None) => match fault.state() {
                SensorState::Doubted => format!("{label} is doubted: {fault}"),
                SensorState::Excluded => format!("{label} is excluded by an annotation"),
                _ => format!("{label} is missing: {fault}"),
            },
            (None, _) if self.value.is_some() => format!("{label} is sound again"),
            (None, _) => format!("{label} is no longer at fault"),
        };
        let metric = Some(Metric::Input(self.input).path());
        Finding { device: None, metric, value: self.value, summary }
    }
}
