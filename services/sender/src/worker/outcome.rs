//! What a report's step can end with, and how that is recorded.

use contracts::{Fact, Timestamp, UserId};
use platform::RetryPolicy;

use crate::Sender;
use crate::report::{Report, Status};
use crate::store::steps;

/// The retries of a step. Their waits add up to about a day.
const RETRIES: RetryPolicy =
    RetryPolicy { max_retries: 180, ..RetryPolicy::growing(0.25, 1.2, 600.0) };
const MAX_CAUSE_CHARS: usize = 600;

pub enum Outcome {
    /// The step has itself recorded what comes next.
    Recorded,
    /// Try again later, and not before `until`. After too many tries the report fails.
    Retry {
        cause: String,
        until: Timestamp,
    },
    /// Like `Retry`, but it never gives up.
    Poll {
        cause: Option<String>,
        until: Timestamp,
    },
    End(Status, Option<String>),
}

impl Outcome {
    pub fn retry(cause: impl ToString) -> Self {
        Self::Retry { cause: cause.to_string(), until: Timestamp::EPOCH }
    }

    pub fn poll(cause: Option<String>) -> Self {
        Self::Poll { cause, until: Timestamp::EPOCH }
    }

    pub fn fail(cause: impl ToString) -> Self {
        Self::End(Status::Failed, Some(cause.to_string()))
    }
}

/// Shortens a cause and removes control characters: an adapter may have written it, and text cannot hold NUL.
fn printable(cause: String) -> String {
    cause.replace(char::is_control, " ").chars().take(MAX_CAUSE_CHARS).collect()
}

impl Sender {
    pub async fn record_outcome(&self, report: &Report, outcome: Outcome) -> anyhow::Result<()> {
        let failures = report.waits.unsigned_abs() + 1;
        let later = self.now().plus(RETRIES.wait_after(failures));
        let (cause, until) = match outcome {
            Outcome::Recorded => return Ok(()),
            Outcome::End(status, cause) => return self.end(report, status, cause).await,
            Outcome::Retry { cause, .. } if RETRIES.gives_up_after(failures) => {
                let cause = format!("gave up after {} tries: {cause}", RETRIES.max_retries);
                return self.end(report, Status::Failed, Some(cause)).await;
            }
            Outcome::Retry { cause, until } => (Some(cause), until),
            Outcome::Poll { cause, until } => (cause, until),
        };
        Ok(steps::schedule_retry(self.pool(), report, cause.map(printable), later.max(until))
            .await?)
    }

    /// Returns who ordered the report, unless they are blocked or have left and must not hear of it.
    pub async fn requester_to_notify(&self, report: &Report) -> anyhow::Result<Option<UserId>> {
        let Some(user) = report.requester_id else { return Ok(None) };
        let Some(contact) = self.accounts.contact(user).await? else { return Ok(None) };
        Ok((!contact.blocked && contact.workspaces.contains(&report.workspace_id)).then_some(user))
    }

    async fn end(
        &self,
        report: &Report,
        status: Status,
        cause: Option<String>,
    ) -> anyhow::Result<()> {
        let cause = cause.map(printable);
        let fact = match status {
            Status::Rejected => Some(Fact::ReportRejected as fn(_) -> _),
            Status::Failed => Some(Fact::ReportFailed as _),
            _ => None,
        };
        let requester = if fact.is_some() { self.requester_to_notify(report).await? } else { None };
        let mut transaction = self.pool().begin().await?;
        if steps::end(&mut transaction, report, status, cause.as_deref()).await? {
            metrics::counter!("heatbalance_report_outcomes_total", "status" => notation::api_name(status)).increment(1);
            if let Some(fact) = fact {
                let fact = fact(report.facts(requester, cause));
                self.announce(&mut transaction, report, fact).await?;
            }
        }
        Ok(transaction.commit().await?)
    }
}
