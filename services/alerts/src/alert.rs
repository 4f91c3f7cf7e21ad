//! An alert as the API shows it, and what raises or resolves one.

use contracts::{AlertFacts, AlertId, DeviceId, RuleId, Timestamp, UserId};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use utoipa::ToSchema;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "camelCase")]
#[sqlx(type_name = "text", rename_all = "camelCase")]
pub enum AlertState {
    Firing,
    Resolved,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub id: AlertId,
    pub state: AlertState,
    #[serde(flatten)]
    #[schema(value_type = AlertFacts)]
    pub facts: Json<AlertFacts>,
    pub raised_at: Timestamp,
    /// When people were first notified. Null if its rule has been muted since it was raised.
    pub announced_at: Option<Timestamp>,
    pub muted_until: Option<Timestamp>,
    pub escalated_at: Option<Timestamp>,
    pub acknowledged_at: Option<Timestamp>,
    /// Null if an API token acknowledged it.
    pub acknowledged_by: Option<UserId>,
    pub resolved_at: Option<Timestamp>,
    /// How it ended, in words.
    pub resolution: Option<String>,
    /// The user who created its rule.
    #[serde(skip)]
    pub owner: Option<UserId>,
}

/// What a rule found, as an alert or its resolution states it.
#[derive(Default)]
pub struct Finding {
    pub device: Option<DeviceId>,
    /// The path of the input, for a rule on sensors.
    pub metric: Option<String>,
    pub value: Option<f64>,
    pub summary: String,
}

/// Which firing alerts to resolve, and why. A filter that is `None` matches all.
#[derive(Default)]
pub struct Resolution {
    pub rules: Option<Vec<RuleId>>,
    pub devices: Option<Vec<DeviceId>>,
    /// The path of one input, for a rule on sensors.
    pub metric: Option<String>,
    pub value: Option<f64>,
    pub summary: String,
}

impl Resolution {
    pub fn of(rule: RuleId, Finding { device, metric, value, summary }: Finding) -> Self {
        let devices = device.map(|device| vec![device]);
        Self { rules: Some(vec![rule]), devices, metric, value, summary }
    }

    pub fn of_rules(rules: Vec<RuleId>, cause: &str) -> Self {
        Self { rules: Some(rules), summary: cause.to_owned(), ..Self::default() }
    }
}
