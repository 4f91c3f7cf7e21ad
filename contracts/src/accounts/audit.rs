//! What the gateway sends to the audit log before and after each request that changes something.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{TokenId, UserId, WorkspaceId};

#[derive(Serialize, Deserialize)]
pub struct AuditedChange {
    pub workspace: Option<WorkspaceId>,
    pub user: Option<UserId>,
    pub token: Option<TokenId>,
    /// Whether the caller is the instance administrator, who may act in any workspace.
    pub by_instance_admin: bool,
    /// The method and the route, without its ids.
    pub action: String,
    /// The id in the path.
    pub subject: Option<Uuid>,
}

#[derive(Serialize, Deserialize)]
pub struct AuditedOutcome {
    pub status: u16,
    pub created: Option<Uuid>,
}
