//! Records how an attempt ended, and what follows: a retry, a paused channel or a chained event.

use contracts::{Fact, WorkspaceEventFacts};
use outbound::{Failure, FailureKind};
use platform::secrets;

use super::retry;
use crate::Dispatcher;
use crate::model::{Attempt, ChainedEvent, Medium, Status};
use crate::store::queue::{self, Claimed};
use crate::store::{self, timers};
use crate::text::notice;

pub enum Outcome {
    Attempted(Medium, Result<(), Failure>),
    /// The delivery was not sent, and no attempt is counted.
    NotSent(Status, String),
    /// The lease had ended, and another worker has claimed the delivery.
    TakenOver,
}

impl Dispatcher {
    pub async fn record_outcome(
        &self,
        claimed: &Claimed<'_>,
        outcome: &Outcome,
        began: contracts::Timestamp,
    ) -> anyhow::Result<()> {
        let now = self.now();
        let attempts = claimed.attempts + i32::from(matches!(outcome, Outcome::Attempted(..)));
        let mut transaction = self.pool().begin().await?;
        let ((status, due_at), error) = match outcome {
            Outcome::TakenOver => return Ok(()),
            Outcome::NotSent(status, cause) => ((*status, None), Some(cause)),
            Outcome::Attempted(_, Ok(())) => {
                if let Some(chained) = &claimed.payload.then {
                    self.emit_chained_event(&mut transaction, claimed, chained).await?;
                }
                ((Status::Delivered, None), None)
            }
            Outcome::Attempted(medium, Err(Failure { kind, cause })) => {
                let next = match (*kind, claimed.payload.device) {
                    (FailureKind::Transient { retry_after_seconds }, _) => {
                        // A push service's `Retry-After` holds for one device, any other for the whole channel.
                        if let Some(seconds) = retry_after_seconds
                            && *medium != Medium::Push
                        {
                            let until = now.plus_seconds(seconds.clamp(0, retry::MAX_WAIT_SECONDS));
                            store::channels::pause_until(&mut transaction, claimed.channel, until)
                                .await?;
                        }
                        retry::next(*medium, attempts, claimed.created_at, now, retry_after_seconds)
                    }
                    (FailureKind::Gone, Some(device)) => {
                        self.accounts.expire_push_device(device).await?;
                        (Status::Failed, None)
                    }
                    (FailureKind::Gone, None) => {
                        store::channels::disable(&mut transaction, claimed.channel).await?;
                        (Status::Failed, None)
                    }
                    (FailureKind::Permanent, _) => (Status::Failed, None),
                };
                (next, Some(cause))
            }
        };
        let attempt = Attempt {
            at: began,
            outcome: status,
            error: error.cloned(),
            milliseconds: (now.0 - began.0) / 1000,
        };
        // A process that has lost its lease records only a success, which also stops the other's attempt.
        if status == Status::Delivered {
            self.jobs.revoke(&mut *transaction, claimed.id.0).await?;
        }
        if status == Status::Delivered || claimed.lease.release(&mut *transaction).await? {
            queue::record_attempt(&mut transaction, claimed, attempts, due_at, &attempt).await?;
        }
        transaction.commit().await?;
        claimed.lease.skip_release();
        metrics::counter!("heatbalance_delivery_outcomes_total", "status" => format!("{status:?}").to_lowercase()).increment(1);
        Ok(())
    }

    /// Sets the timer of an action's `then` event. Its id derives from the chain's first event and its type,
    /// so it is emitted once however many deliveries succeed, and no chain can loop for ever.
    async fn emit_chained_event(
        &self,
        transaction: &mut sqlx::PgConnection,
        claimed: &Claimed<'_>,
        chained: &ChainedEvent,
    ) -> anyhow::Result<()> {
        let event = &claimed.event;
        let root_id = match &event.fact {
            Fact::WorkspaceEvent(custom) => custom.root_id,
            _ => event.id,
        };
        let custom =
            WorkspaceEventFacts { name: chained.event.clone(), data: notice::data(event), root_id };
        let id = secrets::derived_id(root_id.0, &chained.event);
        if !store::events::insert_chained(transaction, id.into(), event.id).await? {
            return Ok(());
        }
        let due_at = self.now().plus_seconds(chained.delay_seconds);
        let key = timers::Key { workspace: event.owner_id, is_own: true, key: &id.to_string() };
        let next = event.followed_by(id.into(), due_at, Fact::WorkspaceEvent(custom));
        timers::insert(transaction, key, &next, false).await
    }
}
