//! A run as a rule sees it, and the verdicts that it can get.

use domain::{EfficiencyWindow, Metric, RunBody};
use serde::{Deserialize, Serialize};
use thermo::{Input, Status};

/// A run with its configuration's constants.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub run: &'a RunBody,
    pub constants: &'a [(Input, f64)],
    /// The last hour up to this run, if the rule's metric needs it.
    pub window: Option<&'a EfficiencyWindow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Breach,
    /// Neither past the limit nor back at the clear level.
    Between,
    Clear,
    /// The run does not have the figure.
    Unknown,
}

impl<'a> Sample<'a> {
    /// Whether the burner is off between two firings, while the load goes on.
    pub fn is_between_firings(self) -> bool {
        self.run.balance.status == Status::Idle && self.run.balance.draws_on_stored_heat()
    }

    pub fn is_at_rest(self) -> bool {
        self.run.balance.status == Status::Idle && !self.is_between_firings()
    }

    /// The window, if `metric` is to be taken over it and not from the run.
    pub fn window_for(self, metric: Metric) -> Option<&'a EfficiencyWindow> {
        self.window
            .filter(|window| matches!(metric, Metric::WindowEfficiency) || window.is_cycling())
    }

    /// The metric's value. A run between two firings has none, or each pause of a burner would end an alert.
    pub fn value(self, metric: Metric) -> Option<f64> {
        match self.window_for(metric) {
            Some(window) => metric.at_efficiency(self.run, window.efficiency()?),
            None if self.is_between_firings() => None,
            None => metric.of(self.run, self.constants),
        }
    }
}
