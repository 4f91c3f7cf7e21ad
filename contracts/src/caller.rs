use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{DeviceId, WorkspaceId};

/// Tells the gateway which service knows a token.
pub const DEVICE_TOKEN_PREFIX: &str = "hbd_";

/// The SHA-256 of a token. Only this is stored, or travels between services.
pub type TokenHash = [u8; 32];

/// Each role may do all that the ones before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, sqlx::Type,
)]
#[serde(rename_all = "camelCase")]
#[sqlx(type_name = "text", rename_all = "camelCase")]
pub enum Role {
    Viewer,
    Engineer,
    Admin,
}

/// The holder of an API token.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Member {
    pub workspace: WorkspaceId,
    pub role: Role,
    pub instance_admin: bool,
}

/// Who a request is from, as the gateway established it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Caller {
    Member(Member),
    Device {
        workspace: WorkspaceId,
        device: DeviceId,
    },
    /// Another service, acting for no user.
    Service,
}

impl Caller {
    /// Where accounts, or ingest for a device, tells the gateway whose token has this hash.
    pub const LOOKUP_PATH: &str = "/internal/callers";
}
