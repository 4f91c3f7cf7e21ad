//! Saves runs, and serves history, summaries and receipts.

mod catalogue;
mod history;
mod receipts;
mod routes;
mod run;
mod saver;
mod store;
mod stored;
mod summary;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use bus::Bus;
use catalogue::Catalogue;
use contracts::Lane;
use platform::Runtime;
use platform::http::Peer;
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Runs {
    runtime: Runtime,
    datasets: Peer,
    ingest: Peer,
    catalogue: Catalogue,
}

fn routes() -> OpenApiRouter<Arc<Runs>> {
    OpenApiRouter::default()
        .routes(routes!(routes::runs::create_run, routes::runs::list_runs))
        .routes(routes!(routes::runs::get_run))
        .routes(routes!(routes::groups::get_latest_run))
        .routes(routes!(routes::groups::get_summary))
        .routes(routes!(routes::receipts::get_receipt))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(runtime: &Runtime, bus: &Bus, datasets: Peer, ingest: Peer) -> Router {
    let catalogue = Catalogue::new(runtime.database.clone(), ingest.clone());
    let runs = Arc::new(Runs { runtime: runtime.clone(), datasets, ingest, catalogue });
    for lane in Lane::BOTH {
        bus.consume(lane.save_run_queue(), saver::Saver(runs.clone()));
    }
    let (pool, clock) = (runtime.database.clone(), runtime.clock.clone());
    runtime.every("the expiry of receipts", Duration::from_secs(600), move || {
        store::expire_receipts(pool.clone(), clock.now().minus_seconds(receipts::KEPT_SECONDS))
    });
    routes().with_state(runs).into()
}
