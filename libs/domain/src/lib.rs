//! Types that cross services and hold a heat balance or its inputs. No I/O.
//!
//! They are apart from `contracts`, so that a change of the physics rebuilds only its users.

mod binding;
mod configuration;
mod dataset;
mod device_setup;
mod group;
mod insight;
mod metric;
mod observation;
mod run;
mod run_body;
mod sensor;
mod summary;
mod tariff;
mod telemetry;
mod window;

pub use binding::{
    Binding, Bindings, BoundInput, Combine, Counter, DEFAULT_MAX_AGE_SECONDS, Keys, MAX_KEY_BYTES,
    Sampling, check_max_age, freshness,
};
pub use configuration::{Configuration, DatasetSnapshot};
pub use dataset::{Dataset, DatasetChange, DatasetEvent, EarlierConstants};
pub use device_setup::DeviceSetup;
pub use group::{Group, GroupStatus};
pub use insight::*;
pub use metric::Metric;
pub use observation::{
    ClearLevel, Heartbeat, LIVE_SECONDS, LiveRun, LiveRuns, Observation, RuleThreshold,
};
pub use run::Run;
pub use run_body::{BatchNote, Hold, MeterReading, MeterStep, RunBody, SummaryData, Timing};
pub use sensor::{SensorFault, SensorHealth, SensorList, SensorState};
pub use summary::*;
pub use tariff::tariff;
pub use telemetry::{
    ImportedFile, Reading, TelemetryKind, TelemetryReceivedEvent, UnfinishedRevision,
};
pub use window::EfficiencyWindow;
