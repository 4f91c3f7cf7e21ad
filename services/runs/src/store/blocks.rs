//! Queries on the packed blocks that hold the runs from telemetry.

use contracts::{GroupKey, Timestamp};
use sqlx::{PgConnection, query_as, query_scalar};
use timeline::Block;

use crate::model::StoredRun;
use crate::store::BLOCKS;

pub async fn last_until(
    connection: &mut PgConnection,
    group: GroupKey,
    at: Timestamp,
) -> anyhow::Result<Option<StoredRun>> {
    let blocks = BLOCKS.before(connection, group, Timestamp(at.0 + 1), 1).await?;
    Ok(StoredRun::unpack_all(&blocks)?.into_iter().rfind(|run| run.at <= at))
}

pub async fn run_at(
    connection: &mut PgConnection,
    group: GroupKey,
    at: Timestamp,
) -> anyhow::Result<Option<StoredRun>> {
    Ok(last_until(connection, group, at).await?.filter(|run| run.at == at))
}

fn times_before(block: &Block, before: Timestamp) -> anyhow::Result<Vec<Timestamp>> {
    let ((), entries) = block.unpack()?;
    Ok(entries.into_iter().map(|(at, _)| at).take_while(|at| *at < before).collect())
}

/// The time of the group's first run, if that is before `before`.
pub async fn first_time(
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

pub struct Count {
    pub runs: u64,
    pub is_estimate: bool,
}

/// Counts the runs before a time, or estimates that from an even sample of `max_blocks`.
pub async fn count(
    connection: &mut PgConnection,
    group: GroupKey,
    before: Timestamp,
    max_blocks: u64,
) -> anyhow::Result<Count> {
    let blocks = query_scalar!(
        r#"SELECT count(*) AS "count!" FROM runs.blocks WHERE group_key = $1 AND starts_at < $2"#,
        group,
        before
    );
    let blocks = u64::try_from(blocks.fetch_one(&mut *connection).await?)?;
    let stride = blocks.div_ceil(max_blocks).max(1);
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
