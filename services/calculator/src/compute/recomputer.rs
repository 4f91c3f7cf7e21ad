//! Works through recomputations and edits, a few windows at a time.
//!
//! Progress is recorded only once its runs are saved. So a crash repeats at most those windows, and
//! the save-run queue never holds more than those from each calculator.

use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use bus::Handler;
use contracts::{
    GroupAttachedEvent, KeyName, Lane, LogId, ManualEntry, Outcome, ReceiptPart, ReceiptState,
    ReceiptStatus, Timestamp, Value,
};
use errors::is_outage;
use indexmap::IndexMap;
use platform::NextDue;
use tokio::time::sleep;
use uuid::Uuid;

use super::retention;
use super::window::advance_all;
use crate::Calculator;
use crate::inputs::ENTRY_DEVICE;
use crate::join::{ConfigChange, GroupMerge};
use crate::store::entries;
use crate::store::recomputations::{self as store, Job};

const WINDOWS_PER_CLAIM: usize = 4;
const RECEIPT_PAUSE: Duration = Duration::from_millis(25);

/// Advances the job that has waited longest.
pub async fn work(calculator: Arc<Calculator>) -> anyhow::Result<NextDue> {
    let runtime = &calculator.runtime;
    // The row's lock keeps other calculators off this job, and ends with this process.
    let mut claim = runtime.database.begin().await?;
    let Some(job) = store::claim(&mut claim).await? else { return Ok(None) };
    let (done_until, failure) = match advance_job(&calculator, &job).await {
        Ok(reached) => (reached, None),
        Err(error) if is_outage(&error) => return Err(error),
        Err(fault) => {
            if errors::is_time_out(&fault) {
                let time_outs = store::count_time_out(&mut claim, job.id).await?;
                if !platform::RetryPolicy::QUICK.gives_up_after(time_outs.unsigned_abs()) {
                    claim.commit().await?;
                    return Ok(Some(Timestamp::EPOCH));
                }
            }
            (job.done_until, Some(format!("{fault:#}")))
        }
    };
    store::save_progress(&mut claim, job.id, done_until, failure, runtime.clock.now()).await?;
    claim.commit().await?;
    Ok(Some(Timestamp::EPOCH))
}

/// Computes a few windows and waits until their runs are saved. Returns the time up to which the job is done.
async fn advance_job(calculator: &Calculator, job: &Job) -> anyhow::Result<Timestamp> {
    let horizon = retention::horizon(calculator, job.group.owner_id).await?;
    let from = job.done_until.max(horizon.unwrap_or_default());
    let mut merge = [merge_for(calculator, job, from).await?];
    let mut awaited = Vec::new();
    for _ in 0..WINDOWS_PER_CLAIM {
        if merge[0].next_time().is_none() {
            break;
        }
        let mut commands = advance_all(calculator, &mut merge).await?;
        let log_id = calculator.runtime.clock.new_id();
        let total = commands.len() as u32;
        for (first, command) in (0..).zip(&mut commands) {
            command.receipts.push(ReceiptPart {
                log_id,
                total,
                first,
                count: 1,
                // No reading has this time, so the alert rules see none of these runs.
                earliest: Timestamp::EPOCH,
                latest: Timestamp::EPOCH,
                outcome: Outcome::Saved,
            });
        }
        awaited.extend((total > 0).then_some(log_id));
        calculator.saver(Lane::Bulk).send(commands).await?;
    }
    for log_id in awaited {
        wait_until_saved(calculator, log_id).await?;
    }
    Ok(merge[0].next_time().unwrap_or(job.change.to))
}

async fn merge_for(
    calculator: &Calculator,
    job: &Job,
    from: Timestamp,
) -> anyhow::Result<GroupMerge> {
    let Some(edit) = job.edit.clone() else {
        return Ok(GroupMerge::for_recomputation(job.group, job.change, from));
    };
    let range = edit.range.clone();
    let has_entries = edit.removes == Some(ENTRY_DEVICE) && from <= range.start;
    let mut merge = GroupMerge::for_edit(job.group, edit, from);
    if has_entries {
        let at = range.start;
        let entries =
            entries::list(calculator.pool(), job.group.key, range, Uuid::nil(), i64::MAX).await?;
        if let Some(last) = entries.last() {
            calculator.configs.load(&mut merge.join, job.change.configuration).await?;
            merge.add_entries(at, last.created_at, values_of(&entries), job.change.configuration);
        }
    }
    Ok(merge)
}

/// Merges the entries' values. For each key, the later entry wins.
fn values_of(entries: &[ManualEntry]) -> Vec<(KeyName, Value)> {
    let values: IndexMap<_, _> = entries.iter().flat_map(|entry| &entry.values).collect();
    let packed = |value: &serde_json::Value| match value.as_f64() {
        Some(number) => Value::Number(number),
        None => Value::Text(value.as_str().unwrap_or_default().into()),
    };
    values.into_iter().map(|(key, value)| (key.into(), packed(value))).collect()
}

async fn wait_until_saved(calculator: &Calculator, log_id: LogId) -> anyhow::Result<()> {
    loop {
        match calculator.runs.receipt(log_id).await? {
            ReceiptState { status: ReceiptStatus::Queued, .. } => sleep(RECEIPT_PAUSE).await,
            ReceiptState { cause: Some(cause), .. } => {
                bail!("some runs could not be saved: {cause}")
            }
            _ => return Ok(()),
        }
    }
}

/// Queues a recomputation when a group gets a dataset: of its readings without a run, or of all since the plant changed.
pub struct AttachmentHandler(pub Arc<Calculator>);

impl Handler for AttachmentHandler {
    type Item = GroupAttachedEvent;

    async fn handle(&self, events: Vec<GroupAttachedEvent>) -> anyhow::Result<()> {
        for event in events {
            let change = ConfigChange {
                configuration: event.configuration,
                from: event.changed_from.unwrap_or_default(),
                to: Timestamp::FAR_FUTURE,
                ordered_at: event.timestamp,
                only_held: event.changed_from.is_none(),
            };
            let configuration = self.0.ingest.configuration(event.configuration).await?;
            let id = event.attachment_id.into();
            store::insert(self.0.pool(), id, &configuration, &change).await?;
        }
        Ok(())
    }
}
