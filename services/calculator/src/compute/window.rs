//! Advances merges by one window of blocks: locks their groups, merges, stores and commits.

use contracts::{SaveRunCommand, Timestamp};
use sqlx::PgConnection;
use timeline::{Changes, Window};

use super::configs::ConfigCache;
use super::restore::JoinRestorer;
use crate::Calculator;
use crate::join::{GroupMerge, GroupState, SaveCommands};
use crate::store::blocks::{self, OpenBlock};
use crate::store::{self, READINGS};

/// Advances each merge by one window, in one transaction. `merges` must be sorted by group key.
pub async fn advance_all(
    calculator: &Calculator,
    merges: &mut [GroupMerge],
) -> anyhow::Result<Vec<SaveRunCommand>> {
    let keys: Vec<_> = merges.iter().map(|merge| merge.group.key).collect();
    let start = |merge: &GroupMerge| (merge.group.key, merge.next_time().unwrap_or_default());
    let starts: Vec<_> = merges.iter().map(start).collect();
    let (mut transaction, groups) = store::lock_groups(calculator.pool(), &keys).await?;
    let windows = READINGS.windows_for_write(&mut transaction, &starts).await?;

    let configs = &calculator.configs;
    let mut changes = Changes::default();
    let mut states = Vec::new();
    let mut all_commands = Vec::new();
    for ((merge, group), window) in merges.iter_mut().zip(groups).zip(windows) {
        let mut state = GroupState::unpack(&group.memory)?;
        let mut commands = SaveCommands::new(merge.group, group.revision);
        advance(merge, &mut transaction, configs, &window, &mut state, &mut changes, &mut commands)
            .await?;
        states.push(state.pack()?);
        all_commands.extend(commands.finish());
        // Computing is not I/O, and requests share these threads.
        tokio::task::consume_budget().await;
    }
    READINGS.write(&mut transaction, changes).await?;
    store::save_states(&mut transaction, &keys, &states).await?;
    transaction.commit().await?;
    Ok(all_commands)
}

/// Merges into a window that starts before [`GroupMerge::next_time`]. The group must be locked.
async fn advance(
    merge: &mut GroupMerge,
    transaction: &mut PgConnection,
    configs: &ConfigCache,
    window: &Window,
    state: &mut GroupState,
    changes: &mut Changes,
    commands: &mut SaveCommands,
) -> anyhow::Result<()> {
    let Some(from) = merge.next_time() else { return Ok(()) };
    if let Some(own) = merge.change {
        state.record_change(own);
        configs.load(&mut merge.join, own.configuration).await?;
    }
    for change in &state.part2.config_changes {
        if merge.reconfigure_arrivals(change) {
            configs.load(&mut merge.join, change.configuration).await?;
        }
    }
    let imports = merge.imports();
    if !imports.is_empty() {
        merge.drop_imports(&store::imports::taken_back(transaction, &imports).await?, commands);
    }
    merge.prepare_state(state, from);

    let first_arrivals = merge.first_arrivals(window.end);
    let group = merge.group.key;
    let mut continues = false;
    for (index, block) in window.blocks.iter().enumerate() {
        let stored = OpenBlock::open(block, &mut merge.join.keys)?;
        if index == 0 {
            let until = merge.last_time(stored.last_at()).filter(|_| window.end_of(0).is_none());
            let join = &mut merge.join;
            JoinRestorer { transaction, group, join, state }
                .restore(from, until, &stored, merge.group.owner_id)
                .await?;
            join.exclusions.0.clear();
            if state.part3.excluded_until > Timestamp::EPOCH {
                // An exclusion also applies to a value that is carried forward from before the window.
                let range = join.oldest_in_use(from)..window.end.unwrap_or(Timestamp::FAR_FUTURE);
                if range.start < state.part3.excluded_until {
                    join.exclusions =
                        store::annotations::exclusions(transaction, group, range).await?;
                }
            }
            merge.mark_edited_keys(from);
        }
        let is_appended = stored.last_at() < Some(from);
        let old = if is_appended { Vec::new() } else { stored.moments()? };
        for moment in old.iter().filter(|moment| moment.at >= from) {
            configs.load(&mut merge.join, moment.configuration).await?;
        }
        merge.join.bind_keys(state);
        let end = window.end_of(index);
        let removal = merge.removal(from.max(block.starts_at), end);
        let is_changed =
            merge.next_arrival(end).is_some() || merge.change.is_some() || removal.is_some();
        if let Some(range) = removal {
            commands.remove(range);
        }
        let moments = merge.merge_block(old, from, end, commands)?;
        if is_appended {
            stored.append(moments, &merge.join.keys, window, index, changes)?;
        } else if is_changed {
            blocks::replace(&moments, false, &merge.join.keys, window, index, changes)?;
        }
        continues = merge.continues_after(end);
        if !continues && merge.next_arrival(window.end).is_none() {
            break;
        }
    }
    merge.resume_at = window.end.filter(|_| continues);
    merge.update_state(state, &first_arrivals);
    Ok(())
}
