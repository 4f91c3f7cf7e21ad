//! The background work that takes a report from its order to its receiver.

pub mod export;
mod issue;
mod lane;
pub mod monthly;
mod outcome;
mod scheduler;
mod staleness_check;
mod transmission;

use std::sync::Arc;

use bus::Bus;
use clients::workspaces::erase_deleted;
use contracts::{REPORT_QUEUES, WorkspaceId};

use crate::{Sender, store};

pub fn start(sender: &Arc<Sender>, bus: &Bus) {
    let runtime = &sender.runtime;
    // The counters start at zero, so that their first increase shows.
    metrics::counter!("heatbalance_archive_failures_total").increment(0);
    for status in ["delivered", "rejected", "failed"] {
        metrics::counter!("heatbalance_report_outcomes_total", "status" => status).increment(0);
    }
    for queue in REPORT_QUEUES {
        bus.consume(queue, lane::LaneWorker::new(sender.clone()));
    }
    sender.jobs.work_on(scheduler::ReportSteps(sender.clone()));
    sender.jobs.work_on(monthly::MonthlyReports(sender.clone()));
    runtime.every(
        "the check for changed histories",
        staleness_check::HISTORY_CHECK_INTERVAL,
        sender.clone(),
        staleness_check::recheck_old_reports,
    );
    runtime.every("the expiry of exports", export::EXPIRY_INTERVAL, sender.clone(), export::expire);
    erase_deleted(&sender.jobs, sender.accounts.clone(), sender.clone(), erase);
}

async fn erase(sender: Arc<Sender>, workspace: WorkspaceId) -> anyhow::Result<()> {
    let exports = sender.exports.0.join(workspace.to_string());
    export::ignore_not_found(tokio::fs::remove_dir_all(exports).await)?;
    store::erase(sender.pool(), workspace).await
}
