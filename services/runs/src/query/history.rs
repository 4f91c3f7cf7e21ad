//! Reads runs in time order, across groups and together with manual runs.

use std::sync::Arc;

use contracts::{GroupRef, RunId, Timestamp};
use domain::Run;
use timeline::window_length;
use uuid::Uuid;

use crate::Runs;
use crate::model::{Filter, Position, RunConfiguration, StoredRun, TimeRange, telemetry_run_id};
use crate::store::{BLOCKS, blocks, groups, manual_runs};

const GROUPS_AT_ONCE: usize = 128;
/// Roughly the fewest runs that a block holds.
const RUNS_IN_BLOCK: usize = 8;

/// A run of a list, which is still packed if it is from telemetry.
pub enum Listed {
    Manual(Box<Run>),
    Stored(GroupRef, Arc<RunConfiguration>, StoredRun),
}

/// The first `rows` runs that pass the filter and come after the cursor.
pub async fn list(
    runs: &Runs,
    filter: &Filter,
    cursor: Option<Position>,
    rows: usize,
) -> anyhow::Result<Vec<Run>> {
    let unpack = |(_, listed)| match listed {
        Listed::Manual(run) => Ok(*run),
        Listed::Stored(group, config, run) => Ok(config.run(group, run.at, run.open()?)),
    };
    list_packed(runs, filter, cursor, rows).await?.into_iter().map(unpack).collect()
}

/// Like [`list`], with each run's place in it.
pub async fn list_packed(
    runs: &Runs,
    filter: &Filter,
    cursor: Option<Position>,
    rows: usize,
) -> anyhow::Result<Vec<(Position, Listed)>> {
    let start = Position { at: filter.range.start, id: RunId(Uuid::nil()) };
    let after = cursor.map_or(start, |cursor| cursor.max(start));
    let mut listed = from_telemetry(runs, filter, after, rows).await?;
    if filter.group.is_none() && filter.reach.is_none() {
        let manual = manual_runs::list(runs.pool(), filter, after, rows as i64).await?;
        listed
            .extend(manual.into_iter().map(|run| (Position::of(&run), Listed::Manual(run.into()))));
        listed.sort_by_key(|(position, _)| *position);
    }
    listed.truncate(rows);
    Ok(listed)
}

/// The first `rows` runs from telemetry. Each group is read while it may still have one of them.
async fn from_telemetry(
    runs: &Runs,
    filter: &Filter,
    after: Position,
    rows: usize,
) -> anyhow::Result<Vec<(Position, Listed)>> {
    let pool = runs.pool();
    let mut groups = groups::list(pool, filter.workspace, filter.group, filter.dataset).await?;
    groups.retain(|group| filter.reach.as_ref().is_none_or(|reach| reach.has(group.id.0)));
    // Twice its share, so that most groups are read once.
    let most_of_group =
        (2 * rows / groups.len().max(1)).clamp(RUNS_IN_BLOCK, rows.max(RUNS_IN_BLOCK)) + 1;
    let mut unread: Vec<_> = groups.into_iter().map(|group| (group, after.at)).collect();
    let mut found: Vec<(Position, _)> = Vec::new();
    while !unread.is_empty() {
        let chunk: Vec<_> = unread.drain(..unread.len().min(GROUPS_AT_ONCE)).collect();
        let starts: Vec<_> = chunk.iter().map(|(group, from)| (group.key, *from)).collect();
        let length = window_length(chunk.len()).min(2 + rows / RUNS_IN_BLOCK);
        let windows = BLOCKS.windows(&mut *pool.acquire().await?, &starts, length).await?;
        for ((group, from), mut window) in chunk.into_iter().zip(windows) {
            window.narrow::<()>(from, 0, most_of_group)?;
            let stored = StoredRun::unpack_all(&window.blocks)?;
            for run in stored.into_iter().filter(|run| (from..filter.range.end).contains(&run.at)) {
                let position = Position { at: run.at, id: telemetry_run_id(group.key, run.at) };
                let config = runs.configs.get(run.configuration).await?;
                let dataset = config.dataset_id;
                // A meter's runs are listed only if it is asked for.
                let is_listed = filter.group.is_some() || dataset.0 != group.id.0;
                if position > after
                    && is_listed
                    && filter.dataset.is_none_or(|wanted| wanted == dataset)
                {
                    found.push((position, Listed::Stored(group, config, run)));
                }
            }
            unread.extend(window.end.filter(|end| *end < filter.range.end).map(|end| (group, end)));
        }
        found.sort_by_key(|(position, ..)| *position);
        found.truncate(rows);
        if let Some((last, ..)) = found.get(rows - 1) {
            unread.retain(|(_, from)| *from <= last.at);
        }
    }
    Ok(found)
}

/// A group's last `rows` runs in a range, the newest first.
pub async fn newest_first(
    runs: &Runs,
    group: GroupRef,
    range: TimeRange,
    rows: usize,
) -> anyhow::Result<Vec<Run>> {
    let mut listed = Vec::new();
    let mut before = range.end;
    while listed.len() < rows && before > range.start {
        let length = 2 + (rows - listed.len()) / RUNS_IN_BLOCK;
        let mut blocks =
            BLOCKS.before(&mut *runs.pool().acquire().await?, group.key, before, length).await?;
        let Some(oldest) = blocks.last_mut() else { break };
        oldest.narrow(before, rows, 0)?;
        let oldest_start = oldest.starts_at;
        let mut stored = StoredRun::unpack_all(&blocks)?;
        stored.retain(|run| (range.start..before).contains(&run.at));
        stored.sort_by_key(|run| std::cmp::Reverse(run.at));
        for run in stored.iter().take(rows - listed.len()) {
            listed.push(runs.configs.run(group, run).await?);
        }
        before = oldest_start;
    }
    Ok(listed)
}

/// The group's last run at or before `at`.
pub async fn last_until(
    runs: &Runs,
    group: GroupRef,
    at: Timestamp,
) -> anyhow::Result<Option<Run>> {
    let stored = blocks::last_until(&mut *runs.pool().acquire().await?, group.key, at).await?;
    let Some(run) = stored else { return Ok(None) };
    runs.configs.run(group, &run).await.map(Some)
}
