//! What a unit buys, loses and could save in a year.

use contracts::GroupId;
use serde::{Deserialize, Serialize};
use thermo::insight::Measure;
use utoipa::ToSchema;

use crate::Operation;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct YearlyCost {
    pub group_id: GroupId,
    /// Whether newer figures are being computed.
    pub pending: bool,
    /// Null until they are first computed.
    pub figures: Option<YearlyFigures>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct YearlyFigures {
    /// The history that is scaled to a year.
    pub operation: Operation,
    pub currency: Option<String>,
    pub bought: EnergyCost,
    /// The losses, idle time included, and what is unaccounted.
    pub lost: EnergyCost,
    /// The saving of the best single measure.
    pub saving: Option<EnergyCost>,
    pub measure: Option<Measure>,
    /// Why the figures may be wrong.
    pub doubts: Vec<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct EnergyCost {
    pub kwh: f64,
    /// Null if some of it has no price.
    pub cost: Option<f64>,
}
