use serde::{Deserialize, Serialize};
use thermo::{Balance, Input};

use crate::{ConfigurationKey, Encoding, GroupRef, LogId, Message, Timestamp, Value};

/// Runs of one group, with the receipts of the readings that they came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SaveRunCommand {
    pub group: GroupRef,
    /// Of two runs for one time, the one with the higher revision stands.
    pub revision: i64,
    pub runs: Vec<PackedRun>,
    pub receipts: Vec<ReceiptPart>,
}

impl Message for SaveRunCommand {
    const TYPES: &[&str] = &["SaveRunCommand"];
    const ENCODING: Encoding = Encoding::Packed;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackedRun {
    pub timestamp: Timestamp,
    pub configuration: ConfigurationKey,
    /// A [`RunBody`], which is saved as it comes.
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunBody {
    pub physics_version: u16,
    /// In canonical units: the inputs that the configuration alone does not fix.
    pub inputs: Vec<(Input, Value)>,
    pub balance: Balance,
}

/// What became of `count` readings of a request, from its `first`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReceiptPart {
    pub log_id: LogId,
    pub total: u32,
    pub first: u32,
    pub count: u32,
    pub earliest: Timestamp,
    pub latest: Timestamp,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Saved,
    /// Stored for a detached group.
    Held,
    Failed {
        cause: String,
    },
}

impl Outcome {
    /// Keeps the start of the cause only, since every receipt of a parked item repeats it.
    pub fn failed(cause: &str) -> Self {
        Self::Failed { cause: cause.chars().take(500).collect() }
    }
}
