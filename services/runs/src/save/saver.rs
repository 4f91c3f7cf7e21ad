//! Saves runs and their receipts in one transaction. Of two runs for one time the higher revision
//! wins, so repeats and reordering are harmless.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use bus::Handler;
use contracts::{ConfigurationKey, GroupKey, Outcome, SaveRunCommand, Timestamp};
use sqlx::PgConnection;
use timeline::{Changes, Window};

use crate::model::{Removal, StoredRun};
use crate::store::batch_index::IndexChanges;
use crate::store::groups::LockedGroup;
use crate::store::{BLOCKS, assessments, groups, history_changes, receipts, removals, rollups};
use crate::{Runs, rollup_maker};

/// A run that is older is an import or a correction, which a group's yearly figures must show at once.
const PRESENT_SECONDS: i32 = 600;

pub struct Saver(pub Arc<Runs>);

impl Handler for Saver {
    type Item = SaveRunCommand;

    async fn handle(&self, mut commands: Vec<SaveRunCommand>) -> anyhow::Result<()> {
        let removals = Removal::extract(&mut commands);
        let receipts = receipts::pack(&commands)?;
        // A shared device has only receipts.
        commands.retain(|command| !command.group.is_shared_device());
        let runs = commands.iter().flat_map(|command| &command.runs);
        let configs = self.0.configs.get_all(runs.map(|run| run.configuration).collect()).await?;
        let live = self.0.forwarder.observations(&configs, &commands).await?;
        let groups: BTreeMap<_, _> =
            commands.iter().map(|command| (command.group.key, command.group)).collect();
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        for SaveRunCommand { group, revision, runs, .. } in commands {
            by_group.entry(group.key).or_default().extend(runs.into_iter().map(|run| StoredRun {
                at: run.timestamp,
                revision,
                configuration: run.configuration,
                body: run.body,
            }));
        }
        let indexed = configs.values().filter(|config| config.has_meters || config.in_batches());
        let indexed: BTreeSet<_> = indexed.map(|config| config.key).collect();
        let count = by_group.values().map(Vec::len).sum::<usize>();
        by_group.values_mut().for_each(keep_highest_revisions);

        let (mut transaction, locked) =
            groups::begin_locked(self.0.pool(), groups.values().copied()).await?;
        let first_change = |group: &LockedGroup| {
            let removed = removals.iter().filter(|removal| removal.group == group.key);
            let saved = by_group[&group.key].first().map(|run| run.at);
            removed.map(|removal| removal.range.start).chain(saved).min()
        };
        let changes =
            Vec::from_iter(locked.iter().filter_map(|group| Some((group, first_change(group)?))));
        rollups::invalidate(&mut transaction, &changes).await?;
        for removal in &removals {
            removal.apply(&mut transaction).await?;
        }
        for group in &locked {
            let is_removing = removals.iter().any(|removal| removal.group == group.key);
            if let Some(runs) = by_group.get_mut(&group.key) {
                drop_removed(&mut transaction, group, is_removing, runs).await?;
            }
        }
        let counts = BTreeMap::from_iter(by_group.iter().map(|(group, runs)| (*group, runs.len())));
        let reaches_back = store_runs(&mut transaction, by_group, &indexed).await?;
        if reaches_back {
            rollups::invalidate(&mut transaction, &changes).await?;
        }
        let now = self.0.now();
        history_changes::record(&mut transaction, &changes, !indexed.is_empty(), now).await?;
        let is_past = |from: Timestamp| from < now.minus_seconds(PRESENT_SECONDS);
        let past = changes.iter().filter(|(_, from)| is_past(*from));
        assessments::expire(
            &mut transaction,
            &Vec::from_iter(past.map(|(group, _)| group.key)),
            now,
        )
        .await?;
        receipts::insert(&mut transaction, receipts).await?;
        transaction.commit().await?;
        for (group, from) in &changes {
            rollup_maker::count_saved(
                &self.0,
                groups[&group.key],
                counts[&group.key],
                *from,
                is_past(*from),
            );
        }
        metrics::counter!("heatbalance_runs_saved_total").increment(count as u64);
        self.0.forwarder.publish(live).await
    }

    async fn parked(&self, mut commands: Vec<SaveRunCommand>, cause: &str) -> anyhow::Result<()> {
        for command in &mut commands {
            command.runs.clear();
            for receipt in &mut command.receipts {
                receipt.outcome = Outcome::failed(cause);
            }
        }
        self.handle(commands).await
    }
}

/// Sorts the runs by time, and keeps the highest revision for each time.
fn keep_highest_revisions(runs: &mut Vec<StoredRun>) {
    runs.sort_by_key(|run| (run.at, Reverse(run.revision)));
    runs.dedup_by_key(|run| run.at);
}

/// Leaves out the runs that a later removal covers.
async fn drop_removed(
    transaction: &mut PgConnection,
    group: &LockedGroup,
    is_removing: bool,
    runs: &mut Vec<StoredRun>,
) -> sqlx::Result<()> {
    let oldest = runs.iter().map(|run| run.revision).min();
    if let Some(oldest) = oldest.filter(|oldest| is_removing || *oldest < group.last_removal) {
        let removals = removals::later_than(transaction, group.key, oldest).await?;
        runs.retain(|run| !removals.iter().any(|removal| removal.removes(run)));
    }
    Ok(())
}

/// Writes the runs into their blocks. `indexed` are the configurations that have meters or batches.
/// Returns whether a run changes the totals of times long before it.
async fn store_runs(
    transaction: &mut PgConnection,
    by_group: BTreeMap<GroupKey, Vec<StoredRun>>,
    indexed: &BTreeSet<ConfigurationKey>,
) -> anyhow::Result<bool> {
    let mut reaches_back = false;
    let mut pending: Vec<_> =
        by_group.into_iter().map(|(group, runs)| (group, VecDeque::from(runs))).collect();
    loop {
        pending.retain(|(_, runs)| !runs.is_empty());
        if pending.is_empty() {
            return Ok(reaches_back);
        }
        let starts: Vec<_> = pending.iter().map(|(group, runs)| (*group, runs[0].at)).collect();
        let mut changes = Changes::default();
        let mut index_changes = IndexChanges::default();
        let windows = BLOCKS.windows_for_write(transaction, &starts).await?;
        for (window, (_, runs)) in windows.into_iter().zip(&mut pending) {
            merge(&window, runs, &mut changes, |run| {
                index_changes.add(window.group, run, indexed.contains(&run.configuration))
            })?;
        }
        BLOCKS.write(transaction, changes).await?;
        reaches_back |= index_changes.reaches_back();
        index_changes.save(transaction).await?;
    }
}

/// Moves the window's runs into its blocks, and calls `on_saved` for each that is kept.
fn merge(
    window: &Window,
    runs: &mut VecDeque<StoredRun>,
    changes: &mut Changes,
    mut on_saved: impl FnMut(&StoredRun) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    for (index, block) in window.blocks.iter().enumerate() {
        let inside =
            runs.partition_point(|run| window.end_of(index).is_none_or(|end| run.at < end));
        if inside == 0 {
            continue;
        }
        let last_at = block.header_and_times::<()>()?.1.pop();
        let new = runs.range(..inside);
        if let Some(last_at) = last_at.filter(|last_at| *last_at < runs[0].at)
            && changes.append(window.group, block, last_at, new.map(StoredRun::pack))?
        {
            runs.drain(..inside).try_for_each(|run| on_saved(&run))?;
            continue;
        }
        let is_appended = last_at < Some(runs[0].at);
        let mut merged =
            if is_appended && block.is_segment() { Vec::new() } else { StoredRun::unpack(block)? };
        for run in runs.range(..inside) {
            let old = merged.binary_search_by_key(&run.at, |old| old.at).ok();
            if old.is_none_or(|index| merged[index].revision < run.revision) {
                on_saved(run)?;
            }
        }
        merged.extend(runs.drain(..inside));
        keep_highest_revisions(&mut merged);
        let entries = merged.iter().map(StoredRun::pack).collect::<anyhow::Result<Vec<_>>>()?;
        changes.replace(window, index, &entries, is_appended, |_| ())?;
    }
    Ok(())
}
