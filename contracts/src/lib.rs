//! Ids, messages and API types that cross services. No I/O.

mod audit;
mod binding;
mod caller;
mod configuration;
mod contact;
mod correction;
mod dataset;
mod event;
mod facts;
mod group;
mod ids;
mod insight;
mod message;
mod metric;
mod observation;
mod parked;
mod preview;
mod prices;
mod report;
mod retention;
mod run;
mod run_body;
mod save_run;
mod sensor;
mod series;
mod summary;
mod telemetry;
mod timestamp;
#[cfg(feature = "sqlx")]
mod timestamp_sql;
mod value;
mod window;
pub mod wording;

pub use audit::{AuditedChange, AuditedOutcome};
pub use binding::{
    Binding, Bindings, BoundInput, Combine, Counter, DEFAULT_MAX_AGE_SECONDS, Keys, MAX_KEY_BYTES,
    Sampling, check_max_age, freshness,
};
pub use caller::{
    Caller, DEVICE_TOKEN_PREFIX, KnownDevices, Member, Role, SESSION_COOKIE, SESSION_TOKEN_PREFIX,
    Session, TokenHash,
};
pub use configuration::{Configuration, DatasetSnapshot};
pub use contact::{Contact, Letter, PushDevice, PushTarget};
pub use correction::*;
pub use dataset::{Dataset, DatasetChange, DatasetEvent, EarlierConstants};
pub use event::{Actor, CATALOGUE, DataClass, Entry, Event, Fact, Reach};
pub use facts::*;
pub use group::{
    DeviceSetup, FILE_SENSOR_TYPE, GroupAttachedEvent, GroupRecord, Roster, RosterDevice,
    RosterGroup,
};
pub use ids::*;
pub use insight::*;
pub use message::{
    ALL_QUEUES, CONTRACT_VERSION, DATASET_EVENTS, EVENTS, Encoding, GROUP_EVENTS,
    LIVE_MESSAGE_ENTRIES, Lane, MAX_MESSAGE_BYTES, Message, OBSERVATIONS, Queue, USER_EVENTS,
    queues_for,
};
pub use metric::Metric;
pub use observation::{ClearLevel, Hearing, LIVE_SECONDS, LiveRun, LiveRuns, Observation, Watch};
pub use parked::{ParkedMessage, ParkedSelection, QueueDepth, Sifted};
pub use preview::PreviewColumn;
pub use prices::Prices;
pub use report::*;
pub use retention::{ExpiringRuns, RetentionPreview};
pub use run::Run;
pub use run_body::{BatchNote, Entries, Hold, MeterReading, MeterStep, RunBody, Timing};
pub use save_run::{Outcome, PackedRun, ReceiptPart, ReceiptState, ReceiptStatus, SaveRunCommand};
pub use sensor::{SensorFault, SensorHealth, SensorList, SensorState};
pub use series::{BATCH_KEY, Series, Stated, escape_label};
pub use summary::*;
pub use telemetry::{
    Extra, GroupRef, ImportedFile, Reading, TelemetryReceivedEvent, UnfinishedRevision,
};
pub use timestamp::Timestamp;
pub use value::{KeyIndex, KeyName, PackedValues, Value};
pub use window::EfficiencyWindow;
