//! Keeps readings, joins them by time, computes their balances, and computes history again.

mod commands;
mod consumer;
mod correction;
mod edit;
mod exclusions;
mod freshness;
mod history;
mod imports;
mod join;
mod measurement;
mod memory;
mod meter;
mod meter_step;
mod moment;
mod offline;
mod pace;
mod plan;
mod preview;
mod quality;
mod recall;
mod recomputer;
mod retention;
mod revising;
mod routes;
mod run;
mod search;
mod spans;
mod store;
mod stored;
mod sweep;
mod track;
mod transaction;
mod wiring;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use bus::{Bus, Publisher};
use contracts::{GROUP_EVENTS, Lane, SaveRunCommand};
use domain::TelemetryReceivedEvent;
pub use offline::Offline;
use plan::Plans;
use platform::http::Peer;
use platform::{JobQueue, Runtime};
pub use routes::progress::has_computed;
use routes::{annotations, calculations, entries, progress, readings, recomputations};
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

const IDEMPOTENCY_SECONDS: i32 = 7 * 86_400;

struct Calculator {
    runtime: Runtime,
    accounts: Peer,
    ingest: Peer,
    runs: Peer,
    plans: Plans,
    /// By lane.
    savers: [Publisher<SaveRunCommand>; 2],
    bulk_lane: Publisher<TelemetryReceivedEvent>,
}

impl Calculator {
    fn saver(&self, lane: Lane) -> &Publisher<SaveRunCommand> {
        &self.savers[lane as usize]
    }
}

fn routes() -> OpenApiRouter<Arc<Calculator>> {
    OpenApiRouter::default()
        .routes(routes!(calculations::calculate))
        .routes(routes!(readings::export_readings))
        .routes(routes!(recomputations::create_recomputation, recomputations::list_recomputations))
        .routes(routes!(recomputations::get_recomputation, recomputations::delete_recomputation))
        .routes(routes!(recomputations::preview_recomputation))
        .routes(routes!(annotations::create_annotation, annotations::list_annotations))
        .routes(routes!(annotations::delete_annotation))
        .routes(routes!(entries::create_entry, entries::list_entries))
        .routes(routes!(entries::delete_entry))
        .routes(routes!(routes::imports::list_imports))
        .routes(routes!(routes::imports::delete_import))
        .route("/internal/groups/{id}/caught-up/{accepted_by}", get(progress::is_caught_up))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(runtime: &Runtime, bus: &Bus, accounts: Peer, ingest: Peer, runs: Peer) -> Router {
    let calculator = Arc::new(Calculator {
        runtime: runtime.clone(),
        accounts: accounts.clone(),
        plans: Plans::new(ingest.clone()),
        ingest,
        runs,
        savers: Lane::BOTH.map(|lane| bus.publisher(lane.save_run_queue())),
        bulk_lane: bus.publisher(Lane::Bulk.telemetry_queue()),
    });
    for lane in Lane::BOTH {
        bus.consume(
            lane.telemetry_queue(),
            consumer::Consumer { calculator: calculator.clone(), lane },
        );
    }
    bus.consume(GROUP_EVENTS, recomputer::Attachments(calculator.clone()));
    JobQueue::new("recomputations", &["calculator.recomputations"]).start(
        runtime,
        calculator.clone(),
        recomputer::work,
    );
    let erasing = calculator.clone();
    platform::closure::erase_in_turn(runtime, "calculator", accounts.clone(), move |workspace| {
        retention::erase(erasing.clone(), workspace)
    });
    let removing = calculator.clone();
    platform::retention::enforce(
        runtime,
        "the retention of readings",
        accounts,
        move |workspace, cut| retention::remove(removing.clone(), workspace, cut),
    );
    let (pool, clock) = (runtime.database.clone(), runtime.clock.clone());
    runtime.every("the expiry of idempotency keys", Duration::from_secs(600), move || {
        store::expire_idempotency_keys(pool.clone(), clock.now().minus_seconds(IDEMPOTENCY_SECONDS))
    });
    routes().with_state(calculator).into()
}
