//! Reports: made from the history, kept in the archive, and sent to an adapter exactly once.

mod agenda;
pub mod archive;
mod document;
mod export;
mod issue;
mod lane;
mod monthly;
mod peers;
mod report;
mod routes;
mod store;
mod transmission;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use archive::Archive;
use axum::Router;
use bus::Bus;
use contracts::REPORT_QUEUES;
use export::Exports;
use outbound::{Egress, Outbound};
pub use peers::Peers;
use platform::closure::{self, ClosedWorkspaces};
use platform::outbox::Outbox;
use platform::{JobQueue, Runtime};
use sqlx::migrate::Migrator;
pub use store::after_restore;
pub use store::reports::archive_head;
use utoipa::openapi::OpenApi;

pub static MIGRATOR: Migrator = sqlx::migrate!();

struct Sender {
    runtime: Runtime,
    peers: Peers,
    outbox: Outbox,
    outbound: Outbound,
    closed: Arc<ClosedWorkspaces>,
    archive: Archive,
    exports: Exports,
}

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
        closed: ClosedWorkspaces::start(runtime, peers.accounts.clone()),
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
        bus.consume(queue, lane::Lane::new(sender.clone()));
    }
    JobQueue::new("the steps of reports", &["sender.reports"]).start(
        runtime,
        sender.clone(),
        agenda::queue_steps,
    );
    JobQueue::new("monthly reports", &["sender.schedules"]).start(
        runtime,
        sender.clone(),
        monthly::order_due,
    );
    let [expiring, erasing] = std::array::repeat(sender.clone());
    runtime.every("the expiry of exports", Duration::from_secs(600), move || {
        export::expire(expiring.clone())
    });
    closure::erase_in_turn(runtime, "sender", sender.peers.accounts.clone(), move |workspace| {
        let sender = erasing.clone();
        async move {
            sender.exports.erase(workspace).await?;
            store::erase(&sender.runtime.database, workspace).await
        }
    });
    Ok(routes::all().with_state(sender).into())
}
