//! Parameter templates, their versions, and their cache.

mod cache;
mod routes;
mod store;

use std::sync::Arc;

use axum::Router;
use bus::Bus;
use cache::Cache;
use contracts::DATASET_EVENTS;
use platform::Runtime;
use platform::outbox::Outbox;
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Datasets {
    runtime: Runtime,
    outbox: Outbox,
    cache: Arc<Cache>,
}

fn routes() -> OpenApiRouter<Arc<Datasets>> {
    OpenApiRouter::default()
        .routes(routes!(routes::create_dataset, routes::list_datasets))
        .routes(routes!(routes::get_dataset, routes::replace_dataset, routes::delete_dataset))
        .routes(routes!(routes::list_dataset_versions))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(runtime: &Runtime, bus: &Bus, redis_url: &str) -> anyhow::Result<Router> {
    let outbox = Outbox::new("datasets");
    bus.relay(outbox.clone(), DATASET_EVENTS);
    let datasets =
        Datasets { runtime: runtime.clone(), outbox, cache: Cache::start(runtime, redis_url)? };
    Ok(routes().with_state(Arc::new(datasets)).into())
}
