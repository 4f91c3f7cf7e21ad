use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{GroupId, Timestamp};

/// What a retention removes when it starts, of the runs that are stored now. Their readings go with them.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RetentionPreview {
    /// Null where retention is off, and removes nothing.
    pub retention_days: Option<i32>,
    /// When removal begins.
    pub starts_at: Option<Timestamp>,
    /// What is older than this goes then.
    pub before: Option<Timestamp>,
    /// Runs that were asked for through the API, and belong to no group.
    pub manual_runs: i64,
    /// Those that would lose runs.
    pub groups: Vec<ExpiringRuns>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExpiringRuns {
    pub group_id: GroupId,
    /// Null for a deleted group.
    pub name: Option<String>,
    pub time_zone: Option<String>,
    pub runs: u64,
    /// A long history is counted from a sample.
    pub is_estimate: bool,
    /// The times of the oldest and the newest of these runs.
    pub first_at: Timestamp,
    pub last_at: Timestamp,
}
