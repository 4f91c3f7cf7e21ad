//! The queues as `heatbalance queues` reads them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct QueueDepth {
    pub name: String,
    /// Those that no consumer has in hand.
    pub messages: u32,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ParkedMessage {
    pub id: String,
    pub r#type: Option<String>,
    pub created_at: Option<String>,
    pub cause: Option<String>,
    pub failures: u32,
    pub bytes: usize,
    /// Of a message in JSON that was asked for by its id.
    pub body: Option<String>,
    /// The same for any other.
    pub body_base64: Option<String>,
}

/// Give one of the two.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ParkedSelection {
    pub ids: Vec<String>,
    pub all: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Sifted {
    pub messages: usize,
}
