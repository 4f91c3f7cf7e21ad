//! The queries on a table of `(group_key, starts_at, data)`. Two services have one, so the SQL
//! is built at run time from the table's name.

use contracts::{GroupKey, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{AssertSqlSafe, PgConnection, PgPool};

use crate::{Block, Changes};

/// The name of a table of blocks.
#[derive(Clone, Copy)]
pub struct Table(pub &'static str);

/// Consecutive blocks of one group.
pub struct Window {
    pub group: GroupKey,
    /// The blocks in time order. There is at least one.
    pub blocks: Vec<Block>,
    /// Where the next block starts, if there is one.
    pub end: Option<Timestamp>,
}

impl Window {
    /// Returns the start of the block after the one at `index`, if there is one.
    pub fn end_of(&self, index: usize) -> Option<Timestamp> {
        self.blocks.get(index + 1).map(|next| next.starts_at).or(self.end)
    }
}

/// Returns how many blocks to load for each of `groups` groups. Two is the fewest that make progress,
/// since a window starts before the time asked for.
pub fn window_length(groups: usize) -> usize {
    (512 / groups.max(1)).clamp(2, 64)
}

impl Table {
    /// Loads up to `length` blocks for each group, from the last that starts before its time.
    pub async fn windows(
        self,
        connection: &mut PgConnection,
        starts: &[(GroupKey, Timestamp)],
        length: usize,
    ) -> sqlx::Result<Vec<Window>> {
        let sql = format!(
            "SELECT wanted.position, block.starts_at, block.data
             FROM unnest($1::int4[], $2::timestamptz[]) WITH ORDINALITY AS wanted (group_key, at, position),
             LATERAL (SELECT starts_at FROM {0} WHERE group_key = wanted.group_key AND starts_at < wanted.at
                      ORDER BY starts_at DESC LIMIT 1) AS first,
             LATERAL (SELECT starts_at, data FROM {0} WHERE group_key = wanted.group_key AND starts_at >= first.starts_at
                      ORDER BY starts_at LIMIT $3) AS block",
            self.0
        );
        let (groups, times): (Vec<_>, Vec<_>) =
            starts.iter().map(|(group, at)| (*group, Timestamp(at.0.max(1)))).unzip();
        let rows: Vec<(i64, Timestamp, Vec<u8>)> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(&groups)
            .bind(times)
            .bind(length as i64 + 1)
            .fetch_all(connection)
            .await?;

        let empty = |group| Window { group, blocks: Vec::new(), end: None };
        let mut windows: Vec<_> = groups.into_iter().map(empty).collect();
        for (position, starts_at, data) in rows {
            windows[position as usize - 1].blocks.push(Block { starts_at, data });
        }
        for window in &mut windows {
            window.blocks.sort_by_key(|block| block.starts_at);
            if window.blocks.len() > length {
                window.end = window.blocks.pop().map(|next| next.starts_at);
            } else if window.blocks.is_empty() {
                window.blocks.push(Block::first());
            }
        }
        Ok(windows)
    }

    /// Like [`Self::windows`] for a writer, who mostly needs only the newest block: one index
    /// look-up.
    pub async fn windows_for_write(
        self,
        connection: &mut PgConnection,
        starts: &[(GroupKey, Timestamp)],
    ) -> sqlx::Result<Vec<Window>> {
        let sql = format!(
            "SELECT wanted.position, newest.starts_at, newest.data
             FROM unnest($1::int4[]) WITH ORDINALITY AS wanted (group_key, position),
             LATERAL (SELECT starts_at, data FROM {} WHERE group_key = wanted.group_key
                      ORDER BY starts_at DESC LIMIT 1) AS newest",
            self.0
        );
        let groups = Vec::from_iter(starts.iter().map(|(group, _)| *group));
        let rows: Vec<(i64, Timestamp, Vec<u8>)> =
            sqlx::query_as(AssertSqlSafe(sql)).bind(&groups).fetch_all(&mut *connection).await?;

        let empty = |group| Window { group, blocks: vec![Block::first()], end: None };
        let mut windows = Vec::from_iter(groups.into_iter().map(empty));
        let mut late = Vec::new();
        for (position, starts_at, data) in rows {
            let index = position as usize - 1;
            if starts_at < starts[index].1 {
                windows[index].blocks[0] = Block { starts_at, data };
            } else {
                late.push(index);
            }
        }
        if !late.is_empty() {
            let starts = Vec::from_iter(late.iter().map(|index| starts[*index]));
            let found = self.windows(connection, &starts, window_length(late.len())).await?;
            late.into_iter().zip(found).for_each(|(index, window)| windows[index] = window);
        }
        Ok(windows)
    }

    /// Loads up to `length` blocks that start before `at`, newest first.
    pub async fn before(
        self,
        connection: &mut PgConnection,
        group: GroupKey,
        at: Timestamp,
        length: usize,
    ) -> sqlx::Result<Vec<Block>> {
        let sql = format!(
            "SELECT starts_at, data FROM {} WHERE group_key = $1 AND starts_at < $2 ORDER BY starts_at DESC LIMIT $3",
            self.0
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(group).bind(at).bind(length as i64);
        let rows: Vec<(Timestamp, Vec<u8>)> = query.fetch_all(connection).await?;
        Ok(rows.into_iter().map(|(starts_at, data)| Block { starts_at, data }).collect())
    }

    /// Returns the start of the group's block at `position`, if it has so many.
    pub async fn start_of(
        self,
        connection: &mut PgConnection,
        group: GroupKey,
        position: i64,
    ) -> sqlx::Result<Option<Timestamp>> {
        let sql = format!(
            "SELECT starts_at FROM {} WHERE group_key = $1 ORDER BY starts_at OFFSET $2 LIMIT 1",
            self.0
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(group).bind(position);
        query.fetch_optional(connection).await
    }

    /// Removes every entry before `at`. The first block stays, emptied.
    pub async fn remove_before<Header: Serialize + DeserializeOwned + Default>(
        self,
        connection: &mut PgConnection,
        group: GroupKey,
        at: Timestamp,
    ) -> anyhow::Result<()> {
        let Some(last) = self.before(connection, group, at, 1).await?.pop() else { return Ok(()) };
        let (header, entries) = last.unpack::<Header>()?;
        let kept = &entries[entries.partition_point(|(time, _)| *time < at)..];
        let sql = format!(
            "WITH whole AS (DELETE FROM {0} WHERE group_key = $1 AND starts_at > 'epoch' AND starts_at < $2),
                  first AS (UPDATE {0} SET data = '' WHERE group_key = $1 AND starts_at = 'epoch' AND starts_at < $2 AND data <> '')
             UPDATE {0} SET data = $3 WHERE group_key = $1 AND starts_at = $2 AND data <> $3",
            self.0
        );
        let data = if kept.is_empty() {
            Vec::new()
        } else {
            Block::pack(last.starts_at, &header, kept)?.data
        };
        let query = sqlx::query(AssertSqlSafe(sql)).bind(group).bind(last.starts_at).bind(data);
        query.execute(connection).await?;
        Ok(())
    }

    /// Removes the groups whole, in steps that each commit. A `ctid` is unique only within a partition.
    pub async fn erase(self, pool: &PgPool, groups: &[GroupKey]) -> sqlx::Result<()> {
        let sql = format!(
            "DELETE FROM {0} WHERE group_key = ANY($1)
             AND ctid = ANY(ARRAY(SELECT ctid FROM {0} WHERE group_key = ANY($1) LIMIT 10000))",
            self.0
        );
        let step = || sqlx::query(AssertSqlSafe(sql.as_str())).bind(groups).execute(pool);
        while step().await?.rows_affected() > 0 {}
        Ok(())
    }

    pub async fn write(self, connection: &mut PgConnection, changes: Changes) -> sqlx::Result<()> {
        if !changes.deleted.is_empty() {
            let (groups, starts): (Vec<_>, Vec<_>) = changes.deleted.iter().copied().unzip();
            let sql = format!(
                "DELETE FROM {} WHERE (group_key, starts_at) IN (SELECT * FROM unnest($1::int4[], $2::timestamptz[]))",
                self.0
            );
            let query = sqlx::query(AssertSqlSafe(sql)).bind(groups).bind(starts);
            query.execute(&mut *connection).await?;
        }
        let (groups, starts, data) = changes.into_columns();
        if groups.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "INSERT INTO {} (group_key, starts_at, data)
             SELECT * FROM unnest($1::int4[], $2::timestamptz[], $3::bytea[])
             ON CONFLICT (group_key, starts_at) DO UPDATE SET data = excluded.data",
            self.0
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(groups).bind(starts).bind(data);
        query.execute(connection).await.map(drop)
    }
}
