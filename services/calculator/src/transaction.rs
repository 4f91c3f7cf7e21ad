//! Lock the groups, merge and compute, store, commit.

use contracts::SaveRunCommand;
use timeline::Changes;

use crate::Calculator;
use crate::commands::Commands;
use crate::memory::Memory;
use crate::store::{self, READINGS};
use crate::sweep::Sweep;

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
        sweep
            .advance(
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
