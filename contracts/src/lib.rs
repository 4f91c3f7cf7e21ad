//! Ids, messages and API types that cross services. No I/O.

mod binding;
mod caller;
mod configuration;
mod dataset;
mod ids;
mod message;
mod save_run;
mod telemetry;
mod timestamp;
mod value;

pub use binding::{Binding, Bindings, BoundInput, Combine, MAX_KEY_BYTES, check_max_age};
pub use caller::{Caller, DEVICE_TOKEN_PREFIX, Member, Role, TokenHash};
pub use configuration::{Configuration, DatasetSnapshot};
pub use dataset::{Dataset, DatasetChange, DatasetEvent};
pub use ids::*;
pub use message::{
    CONTRACT_VERSION, DATASET_EVENTS, Encoding, Lane, MAX_MESSAGE_BYTES, Message, Queue,
};
pub use save_run::{Outcome, PackedRun, ReceiptPart, RunBody, SaveRunCommand};
pub use telemetry::{GroupRef, Reading, TelemetryReceivedEvent, UnfinishedRevision};
pub use timestamp::Timestamp;
pub use value::{KeyIndex, PackedValues, Value};
