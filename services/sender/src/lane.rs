//! The worker of every lane. It takes a report one step further, as its row says. Each step is
//! harmless to repeat, and to take twice at once.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use bus::Handler;
use contracts::{Fact, ReportStep, Timestamp, UserId, WorkspaceId};
use errors::{Outage, is_outage};
use platform::RetryPolicy;
use tokio::sync::Semaphore;

use crate::Sender;
use crate::report::{Report, Status};
use crate::store::{reports, steps};

/// Its waits come to about a day.
const RETRIES: RetryPolicy =
    RetryPolicy { most_retries: 180, ..RetryPolicy::growing(0.25, 1.2, 600.0) };
const MAX_CAUSE_CHARS: usize = 600;

pub enum Next {
    /// The step has written what follows.
    Arranged,
    /// Again later, and not before `until`. After many of those, the report has failed.
    Wait {
        cause: String,
        until: Timestamp,
    },
    /// The same, for as long as it takes.
    Follow {
        cause: Option<String>,
        until: Timestamp,
    },
    End(Status, Option<String>),
}

impl Next {
    pub fn wait(cause: impl ToString) -> Self {
        Self::Wait { cause: cause.to_string(), until: Timestamp::EPOCH }
    }

    pub fn follow(cause: Option<String>) -> Self {
        Self::Follow { cause, until: Timestamp::EPOCH }
    }

    pub fn fail(cause: impl ToString) -> Self {
        Self::End(Status::Failed, Some(cause.to_string()))
    }
}

pub struct Lane {
    sender: Arc<Sender>,
    /// For reading a history, which users' summaries wait behind. A step that finds none free is put off.
    turns: Semaphore,
}

impl Lane {
    pub fn new(sender: Arc<Sender>) -> Self {
        Self { sender, turns: Semaphore::new(2) }
    }

    async fn step(&self, report: &Report) -> anyhow::Result<()> {
        let (sender, now) = (&self.sender, self.sender.runtime.clock.now());
        ensure!(sender.workspaces.is_loaded(), Outage("accounts"));
        if sender.workspaces.read().closed.contains(&report.workspace_id) {
            return Ok(
                steps::rest(&sender.runtime.database, report.id, now.plus_seconds(60)).await?
            );
        }
        if report.due_at.is_some_and(|at| at <= now) {
            let next = match report.status {
                Status::Pending => sender.issue(report, &self.turns).await,
                _ => sender.transmit(report).await,
            };
            // An outage is waited out in the table too. If it is the database's, that fails here.
            let next = next.unwrap_or_else(|error| {
                (if is_outage(&error) { Next::wait } else { Next::fail })(format!("{error:#}"))
            });
            return sender.arrange(report, next).await;
        }
        let rest = match self.turns.try_acquire() {
            _ if report.recheck_at.is_none_or(|at| at > now) => return Ok(()),
            Err(_) => 1,
            Ok(_turn) => match sender.recheck(report).await {
                Ok(()) => return Ok(()),
                Err(error) => {
                    tracing::warn!(
                        "cannot compare the report {} with the history: {error:#}",
                        report.id
                    );
                    60
                }
            },
        };
        Ok(steps::recheck_at(&sender.runtime.database, report.id, Some(now.plus_seconds(rest)))
            .await?)
    }
}

impl Handler for Lane {
    type Item = ReportStep;
    const AT_ONCE: Option<u16> = Some(64);
    /// Below the 30 minutes after which RabbitMQ takes a message back.
    const DEADLINE: Duration = Duration::from_secs(25 * 60);

    async fn handle(&self, due: Vec<ReportStep>) -> anyhow::Result<()> {
        let pool = &self.sender.runtime.database;
        for ReportStep { report_id, .. } in due {
            if let Some(report) = reports::by_id(pool, report_id).await? {
                self.step(&report).await?;
            }
            steps::note_taken(pool, report_id).await?;
        }
        Ok(())
    }

    async fn parked(&self, due: Vec<ReportStep>, cause: &str) -> anyhow::Result<()> {
        let pool = &self.sender.runtime.database;
        for ReportStep { report_id, .. } in due {
            if let Some(report) =
                reports::by_id(pool, report_id).await?.filter(|report| report.due_at.is_some())
            {
                self.sender.arrange(&report, Next::fail(cause)).await?;
                steps::note_taken(pool, report_id).await?;
            }
        }
        Ok(())
    }
}

/// An adapter's words are not ours, and PostgreSQL's text cannot hold NUL.
fn printable(cause: String) -> String {
    cause.replace(char::is_control, " ").chars().take(MAX_CAUSE_CHARS).collect()
}

impl Sender {
    async fn arrange(&self, report: &Report, next: Next) -> anyhow::Result<()> {
        let (pool, now) = (&self.runtime.database, self.runtime.clock.now());
        let failures = report.waits.unsigned_abs() + 1;
        let later = now.plus(RETRIES.wait_after(failures));
        match next {
            Next::Arranged => Ok(()),
            Next::Wait { cause, .. } if RETRIES.gives_up_after(failures) => {
                self.end(
                    report,
                    Status::Failed,
                    Some(printable(format!(
                        "gave up after {} tries: {cause}",
                        RETRIES.most_retries
                    ))),
                )
                .await
            }
            Next::Wait { cause, until } => {
                Ok(steps::postpone(pool, report, Some(printable(cause)), later.max(until)).await?)
            }
            Next::Follow { cause, until } => {
                Ok(steps::postpone(pool, report, cause.map(printable), later.max(until)).await?)
            }
            Next::End(status, cause) => self.end(report, status, cause.map(printable)).await,
        }
    }

    /// `None` for a user whom a mail about this workspace would no longer reach.
    pub async fn if_member(
        &self,
        workspace: WorkspaceId,
        user: Option<UserId>,
    ) -> anyhow::Result<Option<UserId>> {
        let Some(user) = user else { return Ok(None) };
        let contact = self.peers.accounts.contact(user).await?;
        Ok(contact
            .is_some_and(|contact| !contact.blocked && contact.workspaces.contains(&workspace))
            .then_some(user))
    }

    async fn end(
        &self,
        report: &Report,
        status: Status,
        cause: Option<String>,
    ) -> anyhow::Result<()> {
        let fact = match status {
            Status::Rejected => Some(Fact::ReportRejected as fn(_) -> _),
            Status::Failed => Some(Fact::ReportFailed as _),
            _ => None,
        };
        let requester = self.if_member(report.workspace_id, fact.and(report.requester_id)).await?;
        let mut transaction = self.runtime.database.begin().await?;
        if steps::end(&mut transaction, report, status, cause.as_deref()).await? {
            metrics::counter!("heatbalance_report_outcomes_total", "status" => notation::word(status)).increment(1);
            if let Some(fact) = fact {
                let fact = fact(report.facts(requester, cause));
                self.announce(&mut transaction, report, fact).await?;
            }
        }
        Ok(transaction.commit().await?)
    }
}
