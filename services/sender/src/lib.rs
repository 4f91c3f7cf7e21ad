//! Reports: made from the history, kept in the archive, and sent to an adapter exactly once.

pub mod archive;
mod document;
mod report;
mod routes;
mod store;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use archive::Archive;
use axum::Router;
use bus::Bus;
use clients::workspaces::{StatusFeed, Statuses};
use clients::{
    AccountsClient, CalculatorClient, DatasetsClient, IngestClient, RunsClient, workspaces,
};
use contracts::{REPORT_QUEUES, WorkspaceId};
use outbound::{Egress, Outbound};
use platform::outbox::Outbox;
use platform::{JobQueue, Runtime};
use sqlx::migrate::Migrator;
pub use store::after_restore;
pub use store::reports::archive_head;
use utoipa::openapi::OpenApi;
use worker::export::{self, Exports};
use worker::{lane, monthly, scheduler, staleness_check};

pub static MIGRATOR: Migrator = sqlx::migrate!();

pub struct Peers {
    pub accounts: AccountsClient,
    pub datasets: DatasetsClient,
    pub ingest: IngestClient,
    pub calculator: CalculatorClient,
    pub runs: RunsClient,
}

struct Sender {
    runtime: Runtime,
    peers: Peers,
    outbox: Outbox,
    outbound: Outbound,
    workspaces: Arc<Statuses>,
    archive: Archive,
    exports: Exports,
}

type Service = axum::extract::State<Arc<Sender>>;

pub fn openapi() -> OpenApi {
    routes::all().into_openapi()
}

/// Every sender must be given the same `archive` folder.
pub fn start(
    runtime: &Runtime,
    bus: &Bus,
    peers: Peers,
    egress: Egress,
    archive: PathBuf,
) -> anyhow::Result<Router> {
    let archive = Archive::open(archive)?;
    let sender = Arc::new(Sender {
        runtime: runtime.clone(),
        outbox: Outbox::new("sender", &runtime.clock),
        outbound: Outbound::new(egress, runtime.clock.clone()),
        workspaces: Statuses::start(runtime, StatusFeed(peers.accounts.clone())),
        peers,
        exports: Exports(archive.0.join("exports")),
        archive,
    });
    bus.relay(sender.outbox.clone());
    // At zero, so that the first of each is seen as a rise.
    metrics::counter!("heatbalance_archive_failures_total").increment(0);
    for status in ["delivered", "rejected", "failed"] {
        metrics::counter!("heatbalance_report_outcomes_total", "status" => status).increment(0);
    }
    for queue in REPORT_QUEUES {
        bus.consume(queue, lane::LaneWorker::new(sender.clone()));
    }
    JobQueue::new("the steps of reports", &["sender.reports"]).start(
        runtime,
        sender.clone(),
        scheduler::queue_steps,
    );
    JobQueue::new("monthly reports", &["sender.schedules"]).start(
        runtime,
        sender.clone(),
        monthly::order_due,
    );
    runtime.every(
        "the check for changed histories",
        staleness_check::HISTORY_CHECK_INTERVAL,
        sender.clone(),
        staleness_check::wake_old_reports,
    );
    runtime.every(
        "the expiry of exports",
        Duration::from_secs(600),
        sender.clone(),
        export::expire,
    );
    workspaces::erase_deleted(
        runtime,
        "sender",
        sender.peers.accounts.clone(),
        sender.clone(),
        erase,
    );
    Ok(routes::all().with_state(sender).into())
}

async fn erase(sender: Arc<Sender>, workspace: WorkspaceId) -> anyhow::Result<()> {
    sender.exports.erase(workspace).await?;
    store::erase(&sender.runtime.database, workspace).await
}
