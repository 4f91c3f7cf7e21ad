//! Lock the groups, merge and compute, store, commit.

use contracts::{SaveRunCommand, Timestamp};
use sqlx::PgConnection;
use timeline::{Changes, Window};

use super::configs::Plans;
use super::restore::LookBack;
use crate::Calculator;
use crate::join::{Commands, Memory, Sweep};
use crate::store::blocks::{self, Stored};
use crate::store::{self, READINGS};

/// Advances each sweep by one window, in one transaction. `sweeps` are in the order of their keys.
pub async fn advance_all(
    calculator: &Calculator,
    sweeps: &mut [Sweep],
) -> anyhow::Result<Vec<SaveRunCommand>> {
    let keys: Vec<_> = sweeps.iter().map(|sweep| sweep.group.key).collect();
    let starts: Vec<_> = sweeps
        .iter()
        .map(|sweep| (sweep.group.key, sweep.next_time().unwrap_or_default()))
        .collect();
    let (mut transaction, groups) = store::lock_groups(&calculator.runtime.database, &keys).await?;
    let windows = READINGS.windows_to_change(&mut transaction, &starts).await?;

    let (mut changes, mut memories, mut all_commands) =
        (Changes::default(), Vec::new(), Vec::new());
    for ((sweep, group), window) in sweeps.iter_mut().zip(groups).zip(windows) {
        let mut memory = Memory::unpack(&group.memory)?;
        let mut commands = Commands::new(sweep.group, group.revision);
        advance(
            sweep,
            &mut transaction,
            &calculator.plans,
            &window,
            &mut memory,
            &mut changes,
            &mut commands,
        )
        .await?;
        memories.push(memory.pack()?);
        all_commands.extend(commands.finish());
        // Computing is not I/O, and requests share these threads.
        tokio::task::consume_budget().await;
    }
    READINGS.write(&mut transaction, changes).await?;
    store::save_memories(&mut transaction, &keys, &memories).await?;
    transaction.commit().await?;
    Ok(all_commands)
}

/// Merges into a window that starts before [`Sweep::next_time`]. The group must be locked.
async fn advance(
    sweep: &mut Sweep,
    transaction: &mut PgConnection,
    plans: &Plans,
    window: &Window,
    memory: &mut Memory,
    changes: &mut Changes,
    commands: &mut Commands,
) -> anyhow::Result<()> {
    let Some(from) = sweep.next_time() else { return Ok(()) };
    if let Some(own) = sweep.correction {
        memory.note_correction(own);
        plans.load(&mut sweep.join, own.configuration).await?;
    }
    for change in &memory.further.corrections {
        if sweep.reconfigure_arrivals(change) {
            plans.load(&mut sweep.join, change.configuration).await?;
        }
    }
    let imports = sweep.imports();
    if !imports.is_empty() {
        sweep.drop_imports(&store::imports::taken_back(transaction, &imports).await?, commands);
    }
    sweep.prepare_state(memory, from);

    let first_arrivals = sweep.first_arrivals(window.end);
    let group = sweep.group.key;
    let mut continues = false;
    for (index, block) in window.blocks.iter().enumerate() {
        let stored = Stored::open(block, &mut sweep.join.keys)?;
        if index == 0 {
            let join = &mut sweep.join;
            LookBack { transaction, group, join, memory }.recall(from, &stored).await?;
            // An exclusion also applies to a value that is carried forward from before the window.
            let range = join.oldest_in_use(from)..window.end.unwrap_or(Timestamp::FAR_FUTURE);
            join.exclusions.0.clear();
            if range.start.max(Timestamp::EPOCH) < memory.recent.excluded_until {
                join.exclusions = store::annotations::exclusions(transaction, group, range).await?;
            }
            sweep.note_edit(from);
        }
        let is_appended = stored.last_at() < Some(from);
        let old = if is_appended { Vec::new() } else { stored.moments()? };
        for moment in old.iter().filter(|moment| moment.at >= from) {
            plans.load(&mut sweep.join, moment.configuration).await?;
        }
        sweep.join.wire(memory);
        let end = window.end_of(index);
        let removal = sweep.removal(from.max(block.starts_at), end);
        let is_changed =
            sweep.next_arrival(end).is_some() || sweep.correction.is_some() || removal.is_some();
        if let Some(range) = removal {
            commands.remove(range);
        }
        let moments = sweep.merge_block(old, from, end, commands)?;
        if is_appended {
            stored.append(moments, &sweep.join.keys, window, index, changes)?;
        } else if is_changed {
            blocks::replace(&moments, None, &sweep.join.keys, window, index, changes)?;
        }
        continues = sweep.continues_after(end);
        if !continues && sweep.next_arrival(window.end).is_none() {
            break;
        }
    }
    sweep.resume_at = window.end.filter(|_| continues);
    sweep.remember(memory, &first_arrivals);
    Ok(())
}
