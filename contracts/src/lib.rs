//! Ids, messages and API types that cross services. No I/O.

mod binding;
mod caller;
mod configuration;
mod dataset;
mod group;
mod ids;
mod message;
mod run_body;
mod save_run;
mod series;
mod telemetry;
mod timestamp;
mod value;

pub use binding::{
    Binding, Bindings, BoundInput, Combine, Counter, DEFAULT_MAX_AGE_SECONDS, MAX_KEY_BYTES,
    check_max_age,
};
pub use caller::{Caller, DEVICE_TOKEN_PREFIX, Member, Role, TokenHash};
pub use configuration::{Configuration, DatasetSnapshot};
pub use dataset::{Dataset, DatasetChange, DatasetEvent};
pub use group::{DeviceSetup, GroupAttachedEvent, GroupRecord};
pub use ids::*;
pub use message::{
    CONTRACT_VERSION, DATASET_EVENTS, Encoding, GROUP_EVENTS, Lane, MAX_MESSAGE_BYTES, Message,
    Queue,
};
pub use run_body::{BatchNote, Entries, MeterReading, MeterStep, RunBody};
pub use save_run::{Outcome, PackedRun, ReceiptPart, ReceiptState, ReceiptStatus, SaveRunCommand};
pub use series::{BATCH_KEY, Series, escape_label};
pub use telemetry::{GroupRef, Reading, TelemetryReceivedEvent, UnfinishedRevision};
pub use timestamp::Timestamp;
pub use value::{KeyIndex, PackedValues, Value};
