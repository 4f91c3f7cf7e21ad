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

use axum::Router;
use axum::routing::get;
use bus::{Bus, Publisher};
use clients::{AccountsClient, IngestClient, RunsClient, workspaces};
use contracts::{GROUP_EVENTS, Lane, SaveRunCommand, internal_paths as paths};
use domain::TelemetryReceivedEvent;
pub use offline::Offline;
use plan::Plans;
use platform::{JobQueue, Runtime};
pub use routes::progress::computed_until;
use routes::{annotations, calculations, entries, progress, readings, recomputations};
use sqlx::migrate::Migrator;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

const IDEMPOTENCY_SECONDS: i32 = 7 * 86_400;

struct Calculator {
    runtime: Runtime,
    accounts: AccountsClient,
    ingest: IngestClient,
    runs: RunsClient,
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
        .route(paths::COMPUTED_UNTIL, get(progress::get_computed_until))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(
    runtime: &Runtime,
    bus: &Bus,
    accounts: AccountsClient,
    ingest: IngestClient,
    runs: RunsClient,
) -> Router {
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
    workspaces::erase_deleted(
        runtime,
        "calculator",
        accounts.clone(),
        calculator.clone(),
        retention::erase,
    );
    workspaces::enforce_retention(
        runtime,
        "the retention of readings",
        accounts,
        calculator.clone(),
    );
    runtime.expire("the expiry of idempotency keys", |pool, now| {
        store::expire_idempotency_keys(pool, now.minus_seconds(IDEMPOTENCY_SECONDS))
    });
    routes().with_state(calculator).into()
}
