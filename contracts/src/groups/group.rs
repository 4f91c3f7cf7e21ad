//! What the ingest service tells other services about groups and their devices.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    ConfigurationKey, DeviceId, DeviceKey, Encoding, GroupId, GroupKey, Message, Timestamp,
    WorkspaceId,
};

/// The ids of a group and of its workspace.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupRef {
    pub key: GroupKey,
    pub id: GroupId,
    pub owner_id: WorkspaceId,
}

/// A group's ids and device names, which stay available after it is deleted.
#[derive(Serialize, Deserialize)]
pub struct GroupRecord {
    pub group: GroupRef,
    /// The configuration that new readings get.
    pub configuration: ConfigurationKey,
    pub device_names: Vec<(DeviceKey, String)>,
}

/// The groups and devices that changed in one page of ingest's feed.
#[derive(Default, Serialize, Deserialize)]
pub struct GroupChanges {
    pub groups: Vec<ChangedGroup>,
    pub devices: Vec<ChangedDevice>,
}

#[derive(Serialize, Deserialize)]
pub struct ChangedGroup {
    pub id: GroupId,
    pub workspace: WorkspaceId,
    pub name: String,
    pub time_zone: Option<String>,
    pub deleted: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ChangedDevice {
    pub id: DeviceId,
    pub group: GroupId,
    pub name: String,
    pub deleted: bool,
}

/// A detached group has a dataset again, or its dataset has new constants from some time on.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupAttachedEvent {
    /// Becomes the id of the recomputation, so a repeat starts no second one.
    pub attachment_id: Uuid,
    pub group: GroupRef,
    pub configuration: ConfigurationKey,
    pub timestamp: Timestamp,
    /// The time from which the new constants hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_from: Option<Timestamp>,
}

impl Message for GroupAttachedEvent {
    const TYPES: &[&str] = &["GroupAttachedEvent"];
    const ENCODING: Encoding = Encoding::Json;
}

/// The sensor type of a device that only imports files. It is not expected to keep sending, so
/// [`GroupChanges`] lists it as deleted.
pub const FILE_SENSOR_TYPE: &str = "file";
