//! What the accounts service tells the other services about workspaces.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{Retention, RetentionSetting, Timestamp, WorkspaceId};

/// The order in which services erase a deleted workspace. The calculator is before ingest,
/// which it asks for the groups. Alerts is after ingest, or it would copy the groups again.
pub const ERASING_SERVICES: [&str; 7] =
    ["calculator", "runs", "ingest", "datasets", "alerts", "sender", "dispatcher"];

/// The part of the public API's workspace that other services read.
#[derive(Deserialize)]
pub struct WorkspaceSettings {
    pub name: String,
    #[serde(flatten)]
    pub retention: RetentionSetting,
}

/// The statuses of all workspaces. One that is open and keeps everything is left out.
#[derive(Default, Serialize, Deserialize)]
pub struct WorkspaceStatuses {
    /// The workspaces that are suspended or deleted.
    pub closed: HashSet<WorkspaceId>,
    pub retentions: HashMap<WorkspaceId, Retention>,
}

impl WorkspaceStatuses {
    /// See [`Retention::horizon`].
    pub fn horizon(&self, workspace: WorkspaceId, now: Timestamp) -> Option<Timestamp> {
        self.retentions.get(&workspace)?.horizon(now)
    }
}
