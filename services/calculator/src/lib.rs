//! Keeps readings, joins them by time, and computes their balances.

mod commands;
mod consumer;
mod memory;
mod moment;
mod plan;
mod routes;
mod store;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use bus::Bus;
use contracts::Lane;
use platform::Runtime;
use platform::http::Peer;
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

const IDEMPOTENCY_SECONDS: i32 = 7 * 86_400;

fn routes() -> OpenApiRouter {
    OpenApiRouter::default().routes(routes!(routes::calculate))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(runtime: &Runtime, bus: &Bus, ingest: Peer) -> Router {
    let plans = Arc::new(plan::Plans::new(ingest));
    let bulk_lane = Arc::new(bus.publisher(Lane::Bulk.telemetry_queue()));
    for lane in Lane::BOTH {
        let saver = bus.publisher(lane.save_run_queue());
        let calculator = consumer::Calculator {
            pool: runtime.database.clone(),
            plans: plans.clone(),
            lane,
            saver,
            bulk_lane: bulk_lane.clone(),
        };
        bus.consume(lane.telemetry_queue(), calculator);
    }
    let (pool, clock) = (runtime.database.clone(), runtime.clock.clone());
    runtime.every("the expiry of idempotency keys", Duration::from_secs(600), move || {
        store::expire_idempotency_keys(pool.clone(), clock.now().minus_seconds(IDEMPOTENCY_SECONDS))
    });
    routes().into()
}
