//! The consumer of each lane, which is the queue of one class of reports. It takes the step that a
//! report's row says is next. Each step is harmless to repeat, and to take twice at once.

use std::sync::Arc;
use std::time::Duration;

use bus::Handler;
use clients::workspaces::is_closed;
use contracts::ReportStep;
use errors::is_outage;
use tokio::sync::Semaphore;

use super::outcome::Outcome;
use super::scheduler::step_taken;
use crate::Sender;
use crate::report::{Report, Status};
use crate::store::{reports, steps};

pub struct LaneWorker {
    sender: Arc<Sender>,
    /// Limits the steps that read a history, since they slow users' queries. Further steps are delayed.
    history_readers: Semaphore,
}

impl LaneWorker {
    pub fn new(sender: Arc<Sender>) -> Self {
        Self { sender, history_readers: Semaphore::new(2) }
    }

    async fn step(&self, report: &Report) -> anyhow::Result<()> {
        let sender = &self.sender;
        let now = sender.now();
        if is_closed(&sender.workspaces, report.workspace_id)? {
            return Ok(steps::defer(sender.pool(), report.id, now.plus_seconds(60)).await?);
        }
        if report.due_at.is_some_and(|at| at <= now) {
            let outcome = match report.status {
                Status::Pending => sender.issue(report, &self.history_readers).await,
                _ => sender.transmit(report).await,
            };
            // An outage or a time-out is retried through the table too. If the database is down, recording that fails.
            let outcome = outcome.unwrap_or_else(|error| {
                let cause = format!("{error:#}");
                if is_outage(&error) || errors::is_time_out(&error) {
                    Outcome::retry(cause)
                } else {
                    Outcome::fail(cause)
                }
            });
            return sender.record_outcome(report, outcome).await;
        }
        if report.recheck_at.is_none_or(|at| at > now) {
            return Ok(());
        }
        let delay = match self.history_readers.try_acquire() {
            Err(_) => 1,
            Ok(_permit) => {
                let Err(error) = sender.recheck(report).await else { return Ok(()) };
                let error = format!("{error:#}");
                tracing::warn!(report = %report.id, error, "cannot compare a report with the history");
                60
            }
        };
        Ok(steps::set_recheck_at(sender.pool(), report.id, Some(now.plus_seconds(delay))).await?)
    }
}

impl Handler for LaneWorker {
    type Item = ReportStep;
    const CONCURRENCY: Option<u16> = Some(64);
    /// This is below the 30 minutes after which RabbitMQ takes a message back.
    const DEADLINE: Duration = Duration::from_secs(25 * 60);

    async fn handle(&self, due: Vec<ReportStep>) -> anyhow::Result<()> {
        let pool = self.sender.pool();
        for ReportStep { report_id, .. } in due {
            if let Some(report) = reports::by_id(pool, report_id).await? {
                self.step(&report).await?;
            }
            step_taken(&self.sender, report_id).await?;
        }
        Ok(())
    }

    async fn parked(&self, due: Vec<ReportStep>, cause: &str) -> anyhow::Result<()> {
        let pool = self.sender.pool();
        for ReportStep { report_id, .. } in due {
            let report = reports::by_id(pool, report_id).await?;
            if let Some(report) = report.filter(|report| report.due_at.is_some()) {
                self.sender.record_outcome(&report, Outcome::fail(cause)).await?;
                step_taken(&self.sender, report_id).await?;
            }
        }
        Ok(())
    }
}
