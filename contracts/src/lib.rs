//! Ids, messages and API types that cross services. No I/O and no physics: what holds a heat
//! balance or its inputs is in `domain`.

mod audit;
mod caller;
mod contact;
mod correction;
mod event;
mod facts;
mod group;
mod ids;
pub mod internal_paths;
mod message;
mod parked;
mod preview;
mod prices;
mod report;
mod retention;
mod save_run;
mod series;
mod timestamp;
#[cfg(feature = "sqlx")]
mod timestamp_sql;
mod value;
pub mod wording;
mod workspace;

pub use audit::{AuditedChange, AuditedOutcome};
pub use caller::{
    Caller, DEVICE_TOKEN_PREFIX, KnownDevices, Member, Role, SESSION_COOKIE, SESSION_TOKEN_PREFIX,
    Session, TokenHash,
};
pub use contact::{Contact, OneTimeMessage, PushDevice, PushTarget};
pub use correction::*;
pub use event::{Actor, CATALOGUE, DataClass, Event, EventDefinition, EventScope, Fact};
pub use facts::*;
pub use group::{
    ChangedDevice, ChangedGroup, FILE_SENSOR_TYPE, GroupAttachedEvent, GroupChanges, GroupRecord,
    GroupRef,
};
pub use ids::*;
pub use message::{
    ALL_QUEUES, CONTRACT_VERSION, DATASET_EVENT_TYPES, DATASET_EVENTS, EVENTS, Encoding,
    GROUP_EVENTS, LIVE_MESSAGE_ENTRIES, Lane, MAX_MESSAGE_BYTES, Message, OBSERVATIONS, Queue,
    USER_EVENTS, queues_for,
};
pub use parked::{ParkedMessage, ParkedSelection, QueueDepth, Sifted};
pub use preview::PreviewColumn;
pub use prices::Prices;
pub use report::*;
pub use retention::{ExpiringRuns, Retention, RetentionPreview, RetentionSetting, days_before};
pub use save_run::{Outcome, PackedRun, ReceiptPart, ReceiptState, ReceiptStatus, SaveRunCommand};
pub use series::{BATCH_KEY, Series, Stated, escape_label};
pub use timestamp::Timestamp;
pub use value::{KeyIndex, KeyName, PackedValues, Value};
pub use workspace::{ERASING_SERVICES, WorkspaceSettings, WorkspaceStatuses};
