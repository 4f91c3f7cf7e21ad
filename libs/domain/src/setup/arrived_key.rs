//! A key that a group's readings have, whether or not it is bound.

use contracts::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ArrivedKeys {
    pub items: Vec<ArrivedKey>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ArrivedKey {
    pub key: String,
    /// Its latest number or text.
    pub value: serde_json::Value,
    pub timestamp: Timestamp,
}
