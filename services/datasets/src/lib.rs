//! The datasets service: the constants of a plant's units, their versions, and their cache.

mod cache;
mod changes;
mod routes;
mod store;
mod validity;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use bus::Bus;
use cache::Cache;
pub use cache::{check_cache, clear_cache};
use clients::{IngestClient, Peers, workspaces};
use contracts::internal_paths::DATASET_CHANGES;
use platform::{JobQueue, Outbox, Runtime};
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Datasets {
    runtime: Runtime,
    ingest: IngestClient,
    outbox: Outbox,
    cache: Arc<Cache>,
}

fn routes() -> OpenApiRouter<Arc<Datasets>> {
    OpenApiRouter::default()
        .routes(routes!(routes::create_dataset, routes::list_datasets))
        .routes(routes!(routes::get_dataset, routes::replace_dataset, routes::delete_dataset))
        .routes(routes!(routes::list_dataset_versions))
        .route(DATASET_CHANGES, get(routes::get_changes))
}

/// The extractor that gives a route the service.
type AppState = axum::extract::State<Arc<Datasets>>;

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(
    runtime: &Runtime,
    bus: &Bus,
    peers: &Peers,
    redis_url: &str,
) -> anyhow::Result<Router> {
    let cache = Cache::start(runtime, redis_url)?;
    let datasets = Arc::new(Datasets {
        runtime: runtime.clone(),
        ingest: peers.client()?,
        outbox: bus.outbox("datasets"),
        cache,
    });
    let jobs = JobQueue::start(runtime, "datasets");
    workspaces::erase_deleted(&jobs, peers.client()?, datasets.clone(), changes::erase);
    Ok(routes().with_state(datasets).into())
}
