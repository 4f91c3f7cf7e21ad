//! Saves runs, and serves history, batches, summaries, exports and receipts.

mod account;
mod batch;
mod batches;
mod books;
mod calendar;
mod catalogue;
mod coverage;
mod digest;
mod export;
mod history;
mod horizon;
mod itemised;
mod ledger;
mod live;
mod operation;
mod receipts;
mod removal;
mod retention;
mod routes;
mod run;
mod saver;
mod scan;
mod sensors;
mod slot;
mod span;
mod store;
mod stored;
mod summary;
mod table;
mod totals;
mod trend;
mod window;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use bus::Bus;
use catalogue::Catalogue;
pub use catalogue::Setup;
use clients::{
    AccountsClient, AlertsClient, CalculatorClient, DatasetsClient, IngestClient, workspaces,
};
use contracts::{Lane, internal_paths as paths};
use platform::Runtime;
use sqlx::PgTransaction;
use sqlx::migrate::Migrator;
pub use table::RunTable;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Runs {
    runtime: Runtime,
    accounts: AccountsClient,
    datasets: DatasetsClient,
    ingest: IngestClient,
    calculator: CalculatorClient,
    catalogue: Catalogue,
    lookout: live::Lookout,
    windows: window::Windows,
    snapshots: Semaphore,
    /// Each group takes one of these while its digests are made.
    digesting: [Mutex<()>; 16],
}

/// Each holds a connection for as long as it reads, and the savers need theirs.
const MOST_SNAPSHOTS: usize = 4;

impl Runs {
    /// For a long read that must see neither half of a revision nor half of a removal.
    async fn snapshot(&self) -> anyhow::Result<(PgTransaction<'static>, SemaphorePermit<'_>)> {
        let turn = self.snapshots.acquire().await?;
        let begin =
            self.runtime.database.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
        Ok((begin.await?, turn))
    }
}

fn routes() -> OpenApiRouter<Arc<Runs>> {
    OpenApiRouter::default()
        .routes(routes!(routes::runs::create_run, routes::runs::list_runs))
        .routes(routes!(routes::runs::get_run))
        .routes(routes!(routes::groups::get_latest_run))
        .routes(routes!(routes::groups::get_summary))
        .routes(routes!(routes::groups::get_trend))
        .routes(routes!(routes::insight::get_uncertainty))
        .routes(routes!(routes::insight::what_if))
        .routes(routes!(routes::advice::get_savings))
        .routes(routes!(routes::sensors::list_sensors))
        .routes(routes!(routes::drift::get_drift))
        .routes(routes!(routes::batches::list_batches))
        .routes(routes!(routes::receipts::get_receipt))
        .routes(routes!(routes::retention::preview_retention))
        .route(paths::REPORT_BASIS, get(routes::groups::get_account))
        .route(paths::CHANGED_HISTORIES, get(routes::groups::list_changed_histories))
        .route(paths::SAVED_UNTIL, get(routes::groups::get_saved_until))
        .route(paths::RECEIPT, get(routes::receipts::get_receipt_state))
}

pub fn openapi() -> OpenApi {
    routes().into_openapi()
}

pub fn start(
    runtime: &Runtime,
    bus: &Bus,
    accounts: AccountsClient,
    datasets: DatasetsClient,
    ingest: IngestClient,
    calculator: CalculatorClient,
    alerts: AlertsClient,
) -> Router {
    let catalogue = Catalogue::new(runtime.database.clone(), ingest.clone());
    let runs = Arc::new(Runs {
        runtime: runtime.clone(),
        accounts: accounts.clone(),
        digesting: Default::default(),
        datasets,
        ingest,
        calculator,
        catalogue,
        lookout: live::Lookout::new(bus, alerts),
        windows: Default::default(),
        snapshots: Semaphore::new(MOST_SNAPSHOTS),
    });
    workspaces::erase_deleted(
        runtime,
        "runs",
        accounts.clone(),
        runtime.database.clone(),
        store::erase,
    );
    workspaces::enforce_retention(runtime, "the retention of runs", accounts, runs.clone());
    runtime.every(
        "the report of frozen totals",
        Duration::from_secs(86_400),
        runs.clone(),
        horizon::note_frozen_totals,
    );
    for lane in Lane::BOTH {
        bus.consume(lane.save_run_queue(), saver::Saver(runs.clone()));
    }
    runtime.expire("the expiry of receipts", |pool, now| {
        store::expire_receipts(pool, now.minus_seconds(receipts::KEPT_SECONDS))
    });
    routes().with_state(runs).into()
}
