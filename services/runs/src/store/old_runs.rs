//! Queries on the runs before a time, for retention and its preview.

use contracts::{GroupKey, Timestamp, WorkspaceId};
use sqlx::{PgConnection, PgPool, Result, query, query_as, query_scalar};
use timeline::Block;

use super::BLOCKS;

/// Nearly always the first block that is looked at has a run.
const BLOCKS_AT_ONCE: usize = 4;

fn times_before(block: &Block, before: Timestamp) -> anyhow::Result<Vec<Timestamp>> {
    let ((), entries) = block.unpack()?;
    Ok(entries.into_iter().map(|(at, _)| at).take_while(|at| *at < before).collect())
}

pub async fn first(
    connection: &mut PgConnection,
    group: GroupKey,
    before: Timestamp,
) -> anyhow::Result<Option<Timestamp>> {
    let mut cursor = BLOCKS.cursor(group, Timestamp::EPOCH..before);
    while let Some(blocks) = cursor.next(connection).await? {
        for block in &blocks {
            if let Some(first) = times_before(block, before)?.first() {
                return Ok(Some(*first));
            }
        }
    }
    Ok(None)
}

pub async fn last(
    connection: &mut PgConnection,
    group: GroupKey,
    mut before: Timestamp,
) -> anyhow::Result<Option<Timestamp>> {
    loop {
        let blocks = BLOCKS.before(connection, group, before, BLOCKS_AT_ONCE).await?;
        if blocks.is_empty() {
            return Ok(None);
        }
        for block in &blocks {
            if let Some(last) = times_before(block, before)?.pop() {
                return Ok(Some(last));
            }
            before = block.starts_at;
        }
    }
}

pub struct Count {
    pub runs: u64,
    pub is_estimate: bool,
}

/// Where there are more than `most_blocks`, it reads that many, evenly spread, and estimates.
pub async fn count(
    connection: &mut PgConnection,
    group: GroupKey,
    before: Timestamp,
    most_blocks: u64,
) -> anyhow::Result<Count> {
    let blocks = query_scalar!(
        r#"SELECT count(*) AS "count!" FROM runs.blocks WHERE group_key = $1 AND starts_at < $2"#,
        group,
        before
    );
    let blocks = u64::try_from(blocks.fetch_one(&mut *connection).await?)?;
    let stride = blocks.div_ceil(most_blocks).max(1);
    let sample = query_as!(
        Block,
        r#"SELECT b.starts_at AS "starts_at!", b.data AS "data!"
           FROM (SELECT starts_at, row_number() OVER (ORDER BY starts_at) AS position
                 FROM runs.blocks WHERE group_key = $1 AND starts_at < $2) numbered
           JOIN runs.blocks b ON b.group_key = $1 AND b.starts_at = numbered.starts_at
           WHERE position % $3 = 0"#,
        group,
        before,
        i64::try_from(stride)?
    );
    let sample = sample.fetch_all(connection).await?;
    let mut runs = 0;
    for block in &sample {
        runs += times_before(block, before)?.len() as u64;
    }
    Ok(Count { runs: runs * blocks / sample.len().max(1) as u64, is_estimate: stride > 1 })
}

pub async fn count_manual(pool: &PgPool, workspace: WorkspaceId, before: Timestamp) -> Result<i64> {
    query_scalar!(
        r#"SELECT count(*) AS "count!" FROM runs.manual_runs WHERE workspace_id = $1 AND at < $2"#,
        workspace.0,
        before
    )
    .fetch_one(pool)
    .await
}

/// For each workspace that has frozen totals, the time at which they end.
pub async fn frozen_until(pool: &PgPool) -> Result<Vec<(WorkspaceId, Timestamp)>> {
    query!(
        r#"SELECT workspace_id, max(last.starts_at) + interval '15 min' AS "until!"
           FROM runs.groups g,
           LATERAL (SELECT starts_at FROM runs.quarter_hours WHERE group_key = g.key ORDER BY starts_at DESC LIMIT 1) last
           GROUP BY workspace_id"#
    )
    .map(|row| (WorkspaceId(row.workspace_id), row.until))
    .fetch_all(pool)
    .await
}
