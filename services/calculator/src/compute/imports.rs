//! Stores each imported file's readings as those of a device of its own.
//!
//! So the values that they override stay stored, and count again when the file is taken back.

use contracts::{GroupRef, Timestamp};
use domain::{TelemetryKind, TelemetryReceivedEvent};
use sqlx::PgConnection;

use crate::Calculator;
use crate::join::Edit;
use crate::store::imports::{self as store, StoredImport};
use crate::store::{lock_groups, recomputations};

/// Gives an event that is part of a file the key of its import, in place of its device's.
pub async fn register(
    calculator: &Calculator,
    event: &mut TelemetryReceivedEvent,
) -> anyhow::Result<()> {
    let TelemetryKind::File(file) = &event.extra else { return Ok(()) };
    let (mut transaction, _) = lock_groups(calculator.pool(), &[event.group.key]).await?;
    let known = store::list_for_file(&mut transaction, event.group.key, &file.hash).await?;
    let is_own = |import: &&StoredImport| {
        import.options_hash == file.options_hash
            && import.removed_at.is_none_or(|at| at >= event.received_at)
    };
    let key = match known.iter().find(is_own) {
        Some(import) => import.key,
        None => {
            // If a file is imported twice with different options, the later import wins.
            let current = known.iter().find(|import| import.removed_at.is_none());
            let removed_at =
                current.map(|import| import.created_at).filter(|at| *at > event.received_at);
            if let Some(import) = current.filter(|_| removed_at.is_none()) {
                take_back(calculator, &mut transaction, event.group, import, event.received_at)
                    .await?;
            }
            let id = calculator.runtime.clock.new_id();
            store::insert(&mut transaction, id, event, file, removed_at).await?
        }
    };
    if let Some((first, last)) = event.readings.first().zip(event.readings.last()) {
        let step = last.timestamp.seconds_since(first.timestamp)
            / (event.readings.len() - 1).max(1) as f64;
        store::widen(&mut transaction, key, first.timestamp, last.timestamp, step as i32).await?;
    }
    transaction.commit().await?;
    event.device_key = -key;
    event.extra = TelemetryKind::None;
    Ok(())
}

/// Queues the removal of an import's readings. Its parts that were accepted up to `as_of` are
/// dropped when they arrive. The group must be locked.
pub async fn take_back(
    calculator: &Calculator,
    transaction: &mut PgConnection,
    group: GroupRef,
    import: &StoredImport,
    as_of: Timestamp,
) -> anyhow::Result<()> {
    store::mark_removed(transaction, import.key, as_of).await?;
    let range = import.first_at..Timestamp(import.last_at.0 + 1);
    let edit = Edit::of_import(-import.key, range, import.step_seconds as u32);
    recomputations::insert_edit(transaction, &calculator.runtime.clock, group, 0, &edit).await
}
