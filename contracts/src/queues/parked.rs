//! Queue depths and parked messages, as the API gives them to `heatbalance queues`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct QueueDepth {
    pub name: String,
    /// The messages that are waiting, without those that a consumer holds.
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
    /// The body of a JSON message, if the message was asked for by its id.
    pub body: Option<String>,
    /// The body of any other message, if it was asked for by its id.
    pub body_base64: Option<String>,
}

/// Which parked messages to act on. Give either `ids` or `all`.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ParkedSelection {
    pub ids: Vec<String>,
    pub all: bool,
}

/// How many parked messages were replayed or discarded.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Sifted)]
pub struct ParkedCount {
    pub messages: usize,
}
