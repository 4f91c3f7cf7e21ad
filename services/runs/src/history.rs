//! Reads runs in time order, across groups and together with manual runs.

use std::fmt;
use std::str::FromStr;

use contracts::{DatasetId, GroupId, GroupKey, GroupRef, RunId, Timestamp, WorkspaceId};
use domain::Run;
use sqlx::PgConnection;
use timeline::window_length;
use uuid::Uuid;

use crate::Runs;
use crate::run::telemetry_run_id;
use crate::store::{self, BLOCKS};
use crate::stored::StoredRun;

const GROUPS_AT_ONCE: usize = 256;
/// About how many runs a block holds at the least.
const RUNS_IN_BLOCK: usize = 8;

pub struct Filter {
    pub workspace: WorkspaceId,
    pub group: Option<GroupId>,
    pub dataset: Option<DatasetId>,
    pub from: Timestamp,
    pub to: Timestamp,
}

/// A run's place in a list, and so the cursor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub at: Timestamp,
    pub id: RunId,
}

impl Position {
    pub fn of(run: &Run) -> Self {
        Self { at: run.timestamp, id: run.id }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.at.0, self.id.0.simple())
    }
}

impl FromStr for Position {
    type Err = anyhow::Error;

    fn from_str(cursor: &str) -> anyhow::Result<Self> {
        let (at, id) = cursor.split_once('_').unwrap_or_default();
        Ok(Self { at: Timestamp(at.parse()?).min(Timestamp::FAR_FUTURE), id: RunId(id.parse()?) })
    }
}

/// The first `rows` runs that pass the filter and come after the cursor.
pub async fn list(
    runs: &Runs,
    filter: &Filter,
    cursor: Option<Position>,
    rows: usize,
) -> anyhow::Result<Vec<Run>> {
    let start = Position { at: filter.from, id: RunId(Uuid::nil()) };
    let after = cursor.map_or(start, |cursor| cursor.max(start));
    let mut listed = match filter.group {
        Some(_) => Vec::new(),
        None => store::manual_runs(&runs.runtime.database, filter, after, rows as i64).await?,
    };
    for (_, group, stored) in from_telemetry(runs, filter, after, rows).await? {
        listed.push(runs.catalogue.run(group, &stored).await?);
    }
    listed.sort_by_key(Position::of);
    listed.truncate(rows);
    Ok(listed)
}

/// Reads on in each group for as long as it could still have one of the earliest runs.
async fn from_telemetry(
    runs: &Runs,
    filter: &Filter,
    after: Position,
    rows: usize,
) -> anyhow::Result<Vec<(Position, GroupRef, StoredRun)>> {
    let pool = &runs.runtime.database;
    let mut unread: Vec<_> =
        store::groups(pool, filter).await?.into_iter().map(|group| (group, after.at)).collect();
    let mut found: Vec<(Position, _, _)> = Vec::new();
    while !unread.is_empty() {
        let batch: Vec<_> = unread.drain(..unread.len().min(GROUPS_AT_ONCE)).collect();
        let starts: Vec<_> = batch.iter().map(|(group, from)| (group.key, *from)).collect();
        let length = window_length(batch.len()).min(2 + rows / RUNS_IN_BLOCK);
        let windows = BLOCKS.windows(&mut *pool.acquire().await?, &starts, length).await?;
        for ((group, from), window) in batch.into_iter().zip(windows) {
            for block in &window.blocks {
                for run in StoredRun::unpack(block)?
                    .into_iter()
                    .filter(|run| (from..filter.to).contains(&run.at))
                {
                    let position = Position { at: run.at, id: telemetry_run_id(group.key, run.at) };
                    let dataset = runs.catalogue.get(run.configuration).await?.dataset_id;
                    if position > after && filter.dataset.is_none_or(|wanted| wanted == dataset) {
                        found.push((position, group, run));
                    }
                }
            }
            unread.extend(window.end.filter(|end| *end < filter.to).map(|end| (group, end)));
        }
        found.sort_by_key(|(position, ..)| *position);
        found.truncate(rows);
        if let Some((last, ..)) = found.get(rows - 1) {
            unread.retain(|(_, from)| *from <= last.at);
        }
    }
    Ok(found)
}

/// The group's last run at or before `at`.
pub async fn last_until(
    runs: &Runs,
    group: GroupRef,
    at: Timestamp,
) -> anyhow::Result<Option<Run>> {
    let stored = stored_until(&mut *runs.runtime.database.acquire().await?, group.key, at).await?;
    match stored {
        Some(run) => runs.catalogue.run(group, &run).await.map(Some),
        None => Ok(None),
    }
}

pub async fn stored_until(
    connection: &mut PgConnection,
    group: GroupKey,
    at: Timestamp,
) -> anyhow::Result<Option<StoredRun>> {
    let block = BLOCKS.before(connection, group, Timestamp(at.0 + 1), 1).await?.pop();
    let stored = block.as_ref().map(StoredRun::unpack).transpose()?.unwrap_or_default();
    Ok(stored.into_iter().rfind(|run| run.at <= at))
}

pub async fn stored_at(
    connection: &mut PgConnection,
    group: GroupKey,
    at: Timestamp,
) -> anyhow::Result<Option<StoredRun>> {
    Ok(stored_until(connection, group, at).await?.filter(|run| run.at == at))
}
