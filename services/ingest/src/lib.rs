//! Groups, devices, and the route that turns a sensor's POST into a durable message.

mod body;
mod dataset_events;
mod decode;
mod devices;
mod groups;
mod registry;
mod store;
mod telemetry;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use bus::{Bus, Publisher};
use contracts::{Caller, DATASET_EVENTS, Lane, TelemetryReceivedEvent};
use platform::Runtime;
use platform::http::Peer;
use registry::Registry;
use sqlx::migrate::Migrator;
use tower_http::decompression::RequestDecompressionLayer;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Ingest {
    runtime: Runtime,
    datasets: Peer,
    registry: Arc<Registry>,
    bodies: body::Budget,
    /// By lane.
    publishers: [Publisher<TelemetryReceivedEvent>; 2],
}

fn routes() -> OpenApiRouter<Arc<Ingest>> {
    OpenApiRouter::default()
        .routes(routes!(telemetry::post_telemetry))
        .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
        .routes(routes!(groups::create_group, groups::list_groups))
        .routes(routes!(groups::get_group, groups::replace_group, groups::delete_group))
        .routes(routes!(devices::create_device, devices::list_devices))
        .routes(routes!(devices::get_device, devices::update_device, devices::delete_device))
        .routes(routes!(devices::renew_device_token))
        .route(&format!("{}/{{hash}}", Caller::LOOKUP_PATH), get(devices::identify))
        .route("/internal/configurations/{key}", get(groups::get_configuration))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(runtime: &Runtime, bus: &Bus, datasets: Peer) -> Router {
    let registry = Registry::start(runtime);
    bus.consume(
        DATASET_EVENTS,
        dataset_events::Follower { runtime: runtime.clone(), registry: registry.clone() },
    );
    let publishers = Lane::BOTH.map(|lane| bus.publisher(lane.telemetry_queue()));
    let ingest = Ingest {
        runtime: runtime.clone(),
        datasets,
        registry,
        bodies: body::Budget::default(),
        publishers,
    };
    routes().with_state(Arc::new(ingest)).into()
}
