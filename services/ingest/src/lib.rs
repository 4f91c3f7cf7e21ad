//! Groups, devices, and the routes that turn a sensor's POST into a durable message.

mod acceptance;
mod admission;
mod body;
mod configurations;
mod dataset_events;
mod dataset_fit;
mod devices;
mod groups;
mod hearings;
mod imports;
mod influxdb;
mod lane;
mod preview;
mod rate_limit;
mod registry;
mod store;
mod telemetry;
mod thingsboard;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use bus::{Bus, Publisher};
use clients::workspaces::{StatusFeed, Statuses};
use clients::{AccountsClient, DatasetsClient, workspaces};
use contracts::{
    DATASET_EVENTS, KnownDevices, Lane, Timestamp, WorkspaceId, internal_paths as paths,
};
use decode::AcceptedTimes;
use domain::TelemetryReceivedEvent;
use hearings::Hearings;
use platform::Runtime;
use platform::outbox::Outbox;
use registry::Registry;
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Ingest {
    runtime: Runtime,
    datasets: DatasetsClient,
    registry: Arc<Registry>,
    admission: admission::Admission,
    bodies: body::Budget,
    workspaces: Arc<Statuses>,
    hearings: Arc<Hearings>,
    outbox: Outbox,
    readings_accepted: metrics::Counter,
    /// By lane.
    publishers: [Publisher<TelemetryReceivedEvent>; 2],
}

impl Ingest {
    /// The times between which a workspace's readings are accepted.
    fn present(&self, workspace: WorkspaceId, now: Timestamp) -> AcceptedTimes {
        AcceptedTimes { now, horizon: self.workspaces.read().horizon(workspace, now) }
    }
}

fn routes() -> OpenApiRouter<Arc<Ingest>> {
    OpenApiRouter::default()
        .routes(routes!(telemetry::post_telemetry))
        .routes(routes!(influxdb::write_v1))
        .routes(routes!(influxdb::write_v2))
        .routes(routes!(thingsboard::post_device_telemetry))
        .routes(routes!(influxdb::query))
        .routes(routes!(telemetry::get_device_setup))
        .routes(routes!(groups::create_group, groups::list_groups))
        .routes(routes!(groups::get_group, groups::replace_group, groups::delete_group))
        .routes(routes!(preview::preview_file))
        .routes(routes!(devices::create_device, devices::list_devices))
        .routes(routes!(devices::get_device, devices::update_device, devices::delete_device))
        .routes(routes!(devices::renew_device_token))
        .route(paths::CALLER, get(devices::identify))
        .route(paths::DATASET_FIT, post(dataset_fit::check_dataset))
        .route(paths::CONFIGURATION, get(configurations::get_configuration))
        .route(paths::GROUP_KEYS, get(configurations::list_group_keys))
        .route(paths::GROUP_CHANGES, get(configurations::get_roster))
        .route(paths::GROUP_RECORD, get(configurations::get_group_record))
        .route(paths::GROUP_CONFIGURATIONS, post(configurations::configure))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(
    runtime: &Runtime,
    bus: &Bus,
    accounts: AccountsClient,
    datasets: DatasetsClient,
) -> (Router, KnownDevices) {
    let outbox = Outbox::new("ingest", &runtime.clock);
    bus.relay(outbox.clone());
    workspaces::erase_deleted(
        runtime,
        "ingest",
        accounts.clone(),
        runtime.database.clone(),
        store::erase,
    );
    let registry = Registry::start(runtime);
    bus.consume(
        DATASET_EVENTS,
        dataset_events::Follower {
            runtime: runtime.clone(),
            registry: registry.clone(),
            outbox: outbox.clone(),
        },
    );
    let publishers = Lane::BOTH.map(|lane| bus.publisher(lane.telemetry_queue()));
    let workspaces = Statuses::start(runtime, StatusFeed(accounts));
    let ingest = Ingest {
        runtime: runtime.clone(),
        datasets,
        registry,
        admission: admission::Admission::default(),
        bodies: body::Budget::default(),
        hearings: Hearings::start(runtime, bus, workspaces.clone()),
        workspaces,
        outbox,
        readings_accepted: metrics::counter!("heatbalance_readings_accepted_total"),
        publishers,
    };
    let ingest = Arc::new(ingest);
    let router = routes().with_state(ingest.clone()).into();
    (router, Arc::new(move |token| ingest.standing_of(ingest.registry.loaded_caller(token)?)))
}
