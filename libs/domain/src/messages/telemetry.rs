//! The message in which the ingest service sends readings to the calculator.

use contracts::{
    ConfigurationKey, DeviceId, DeviceKey, Encoding, GroupKey, GroupRef, KeyName, LogId, Message,
    PackedValues, Timestamp,
};
use serde::{Deserialize, Serialize};
use thermo::CalculationType;

/// One accepted request, or one part of a large one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TelemetryReceivedEvent {
    pub log_id: LogId,
    pub device_id: DeviceId,
    pub device_key: DeviceKey,
    pub sensor_type: Option<String>,
    pub group: GroupRef,
    pub configuration: ConfigurationKey,
    /// `None` while the group is detached.
    pub calculation_type: Option<CalculationType>,
    /// A reading that came without a time has exactly this one.
    pub received_at: Timestamp,
    /// The hash of the request's `Idempotency-Key` and body, if one of its readings came without a time.
    pub idempotency_key: Option<[u8; 32]>,
    /// How many readings the whole request has.
    pub total: u32,
    /// The position of this part's first reading among them.
    pub first: u32,
    pub keys: Vec<KeyName>,
    /// Oldest first, each time once.
    pub readings: Vec<Reading>,
    pub extra: TelemetryKind,
}

/// What else a message says about its readings. The first two variants must pack like an `Option`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TelemetryKind {
    None,
    /// Sent by a calculator to the bulk lane: late values affect more runs than it has computed again.
    Revision(UnfinishedRevision),
    /// The readings are of a file that can be taken back.
    File(Box<ImportedFile>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImportedFile {
    pub name: Option<String>,
    /// The hash of the file's bytes and its sheet.
    pub hash: [u8; 32],
    /// The hash of the options with which it was read, such as the date order and the time zone.
    pub options_hash: [u8; 32],
}

impl TelemetryReceivedEvent {
    pub fn revision(&self) -> Option<&UnfinishedRevision> {
        match &self.extra {
            TelemetryKind::Revision(revision) => Some(revision),
            _ => None,
        }
    }
}

/// Runs from `from` on still lack the late values of these keys, each with the time of its last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnfinishedRevision {
    pub from: Timestamp,
    pub keys: Vec<(KeyName, Timestamp)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub timestamp: Timestamp,
    pub values: PackedValues,
}

impl Message for TelemetryReceivedEvent {
    const TYPES: &[&str] = &["TelemetryReceivedEvent"];
    const ENCODING: Encoding = Encoding::Packed;

    fn group_key(&self) -> GroupKey {
        self.group.key
    }

    fn entries(&self) -> usize {
        self.readings.len()
    }
}
