//! What every message has in common: its version, its encoding and its size limits.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::GroupKey;

/// A consumer parks a message of any other version, that is, moves it to the error queue.
pub const CONTRACT_VERSION: i32 = 1;
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// The limit on readings or runs in a live message. A consumer prefetches by count, so it bounds
/// how many can be ahead of a new reading.
pub const LIVE_MESSAGE_ENTRIES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// One item a message.
    Json,
    /// Any number of postcard items, each behind its length.
    Packed,
}

impl Encoding {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Packed => "application/vnd.heatbalance.packed",
        }
    }
}

/// The type of the items that one queue carries.
pub trait Message: Serialize + DeserializeOwned + Send + Sync + 'static {
    const TYPES: &[&str];
    const ENCODING: Encoding;

    fn type_name(&self) -> &'static str {
        Self::TYPES[0]
    }

    /// The item's group, which chooses the partition in a queue that has several.
    fn group_key(&self) -> GroupKey {
        0
    }

    /// How many readings or runs it holds.
    fn entries(&self) -> usize {
        0
    }
}
