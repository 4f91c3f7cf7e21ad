//! The queries on a table of blocks. Two services have one, so the SQL
//! is built at run time from the table's name.

use std::fmt;

use contracts::{GroupKey, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{AssertSqlSafe, PgConnection, PgPool};

use crate::segment::ReadFields;
use crate::{Block, Changes, Entry};

/// A table of blocks. Its schema also has the table `groups`, whose rows writers lock.
#[derive(Clone, Copy)]
pub struct Table {
    pub schema: &'static str,
    pub name: &'static str,
    pub read_fields: ReadFields,
    /// Passes the entries of all the window's blocks to [`Changes::seal`].
    pub seal: fn(&Window, &mut Changes) -> anyhow::Result<()>,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

/// Consecutive blocks of one group.
pub struct Window {
    pub(crate) table: Table,
    pub group: GroupKey,
    /// The blocks in time order. There is at least one.
    pub blocks: Vec<Block>,
    /// Where the next block starts, if there is one.
    pub end: Option<Timestamp>,
}

impl Window {
    /// The entries of all its blocks.
    pub fn entries<Header: DeserializeOwned + Default>(&self) -> anyhow::Result<Vec<Entry<&[u8]>>> {
        let mut entries = Vec::new();
        for block in &self.blocks {
            entries.extend(block.unpack::<Header>()?.1);
        }
        Ok(entries)
    }

    /// For a reader that needs little: ends the window about `later` entries after `at`, and
    /// narrows its segments as [`Block::narrow`] does.
    pub fn narrow<Header: DeserializeOwned + Default>(
        &mut self,
        at: Timestamp,
        earlier: usize,
        mut later: usize,
    ) -> anyhow::Result<()> {
        for index in 0..self.blocks.len() {
            let next_at = self.blocks[index].narrow(at, earlier, later)?;
            let (_, entries) = self.blocks[index].unpack::<Header>()?;
            later = later.saturating_sub(entries.iter().filter(|(time, _)| *time >= at).count());
            if later == 0 {
                self.end = next_at.or(self.end_of(index));
                self.blocks.truncate(index + 1);
                break;
            }
        }
        Ok(())
    }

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

/// The weight of the rows before the present one, in the SQL window `blocks`.
const WEIGHT_BEFORE: &str = "sum(coalesce(weight, 1)) OVER blocks - coalesce(weight, 1)";

impl Table {
    /// Loads about `length` blocks for each group, from the last that starts before its time. In a
    /// length, a segment counts as its weight.
    pub async fn windows(
        self,
        connection: &mut PgConnection,
        starts: &[(GroupKey, Timestamp)],
        length: usize,
    ) -> sqlx::Result<Vec<Window>> {
        let sql = format!(
            "SELECT wanted.position, block.starts_at, block.data
             FROM unnest($1::int4[], $2::timestamptz[]) WITH ORDINALITY AS wanted (group_key, at, position),
                  LATERAL (SELECT starts_at FROM {self} WHERE group_key = wanted.group_key AND starts_at < wanted.at
                           ORDER BY starts_at DESC LIMIT 1) AS first,
                  LATERAL (SELECT starts_at, CASE WHEN starts_at <= wanted.at OR {WEIGHT_BEFORE} < $3 THEN data END AS data
                           FROM {self} WHERE group_key = wanted.group_key AND starts_at >= first.starts_at
                           WINDOW blocks AS (ORDER BY starts_at ROWS UNBOUNDED PRECEDING)
                           ORDER BY starts_at LIMIT $3 + 1) AS block"
        );
        let (groups, times): (Vec<_>, Vec<_>) =
            starts.iter().map(|(group, at)| (*group, Timestamp(at.0.max(1)))).unzip();
        let rows: Vec<(i64, Timestamp, Option<Vec<u8>>)> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(&groups)
            .bind(times)
            .bind(length as i64)
            .fetch_all(connection)
            .await?;
        let empty = |group| Window { table: self, group, blocks: Vec::new(), end: None };
        let mut windows: Vec<_> = groups.into_iter().map(empty).collect();
        for (position, starts_at, data) in rows {
            let window = &mut windows[position as usize - 1];
            match data {
                Some(data) => window.blocks.push(Block::new(starts_at, data)),
                None => window.end = Some(window.end.map_or(starts_at, |end| end.min(starts_at))),
            }
        }
        for window in &mut windows {
            window.blocks.sort_by_key(|block| block.starts_at);
            if window.blocks.is_empty() {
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
             LATERAL (SELECT starts_at, data FROM {self} WHERE group_key = wanted.group_key
                      ORDER BY starts_at DESC LIMIT 1) AS newest"
        );
        let groups = Vec::from_iter(starts.iter().map(|(group, _)| *group));
        let rows: Vec<(i64, Timestamp, Vec<u8>)> =
            sqlx::query_as(AssertSqlSafe(sql)).bind(&groups).fetch_all(&mut *connection).await?;

        let empty = |group| Window { table: self, group, blocks: vec![Block::first()], end: None };
        let mut windows = Vec::from_iter(groups.into_iter().map(empty));
        let mut late = Vec::new();
        for (position, starts_at, data) in rows {
            let index = position as usize - 1;
            if starts_at < starts[index].1 {
                windows[index].blocks[0] = Block::new(starts_at, data);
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

    /// Loads about `length` blocks that start before `at`, newest first.
    pub async fn before(
        self,
        connection: &mut PgConnection,
        group: GroupKey,
        at: Timestamp,
        length: usize,
    ) -> sqlx::Result<Vec<Block>> {
        let sql = format!(
            "SELECT starts_at, data FROM (
                 SELECT starts_at, data, {WEIGHT_BEFORE} AS weight_before FROM {self} WHERE group_key = $1 AND starts_at < $2
                 WINDOW blocks AS (ORDER BY starts_at DESC ROWS UNBOUNDED PRECEDING)
                 ORDER BY starts_at DESC LIMIT $3) AS newest
             WHERE weight_before < $3 ORDER BY starts_at DESC"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(group).bind(at).bind(length as i64);
        let rows: Vec<(Timestamp, Vec<u8>)> = query.fetch_all(connection).await?;
        Ok(rows.into_iter().map(|(starts_at, data)| Block::new(starts_at, data)).collect())
    }

    /// Cuts a range into parts of about `length` blocks, and returns where each after the first starts.
    pub async fn part_starts(
        self,
        connection: &mut PgConnection,
        group: GroupKey,
        range: &std::ops::Range<Timestamp>,
        length: usize,
    ) -> sqlx::Result<Vec<Timestamp>> {
        let sql = format!(
            "SELECT min(starts_at) FROM (
                 SELECT starts_at, ({WEIGHT_BEFORE}) / $4 AS part FROM {self} WHERE group_key = $1 AND starts_at > $2 AND starts_at < $3
                 WINDOW blocks AS (ORDER BY starts_at ROWS UNBOUNDED PRECEDING)) AS numbered
             WHERE part > 0 GROUP BY part ORDER BY part"
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(group).bind(range.start);
        query.bind(range.end).bind(length as i64).fetch_all(connection).await
    }

    /// Returns the start of the group's block at `position`, if it has so many.
    pub async fn start_of(
        self,
        connection: &mut PgConnection,
        group: GroupKey,
        position: i64,
    ) -> sqlx::Result<Option<Timestamp>> {
        let sql = format!(
            "SELECT starts_at FROM {self} WHERE group_key = $1 ORDER BY starts_at OFFSET $2 LIMIT 1"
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
        let sql = format!(
            "WITH whole AS (DELETE FROM {self} WHERE group_key = $1 AND starts_at > 'epoch' AND starts_at < $2)
             UPDATE {self} SET data = '', entries = NULL, weight = NULL
             WHERE group_key = $1 AND starts_at = 'epoch' AND starts_at < $2 AND data <> ''"
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(group).bind(last.starts_at);
        query.execute(&mut *connection).await?;
        let (header, entries) = last.unpack::<Header>()?;
        let mut changes = Changes::default();
        if let removed @ 1.. = entries.partition_point(|(time, _)| *time < at) {
            changes.shorten((self, group, last.starts_at), &header, &entries[removed..])?;
        }
        Ok(self.write(connection, changes).await?)
    }

    /// Locks the groups as their writers do, and returns how many of them exist.
    pub(crate) async fn lock(
        self,
        transaction: &mut PgConnection,
        groups: &[GroupKey],
    ) -> sqlx::Result<u64> {
        let sql = format!(
            "SELECT FROM {}.groups WHERE key = ANY($1) ORDER BY key FOR UPDATE",
            self.schema
        );
        Ok(sqlx::query(AssertSqlSafe(sql)).bind(groups).execute(transaction).await?.rows_affected())
    }

    /// Removes the groups whole, in steps that each commit. A `ctid` is unique only within a partition.
    pub async fn erase(self, pool: &PgPool, groups: &[GroupKey]) -> sqlx::Result<()> {
        let sql = format!(
            "DELETE FROM {self} WHERE group_key = ANY($1)
             AND ctid = ANY(ARRAY(SELECT ctid FROM {self} WHERE group_key = ANY($1) LIMIT 2000))"
        );
        loop {
            let mut transaction = pool.begin().await?;
            // Otherwise sealing could write what it had read before.
            self.lock(&mut transaction, groups).await?;
            let delete = sqlx::query(AssertSqlSafe(sql.as_str())).bind(groups);
            if delete.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(());
            }
            transaction.commit().await?;
        }
    }

    pub async fn write(self, connection: &mut PgConnection, changes: Changes) -> sqlx::Result<()> {
        if !changes.deleted.is_empty() {
            let (groups, starts): (Vec<_>, Vec<_>) = changes.deleted.into_iter().unzip();
            let sql = format!(
                "DELETE FROM {self} WHERE (group_key, starts_at) IN (SELECT * FROM unnest($1::int4[], $2::timestamptz[]))"
            );
            let query = sqlx::query(AssertSqlSafe(sql)).bind(groups).bind(starts);
            query.execute(&mut *connection).await?;
        }
        if changes.rows.is_empty() {
            return Ok(());
        }
        let rows = changes.rows.into_iter();
        let (groups, starts, data, entries, weights): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            rows.map(|row| {
                (row.group, row.block.starts_at, row.block.data, row.entries, row.weight)
            })
            .collect();
        let sql = format!(
            "INSERT INTO {self} (group_key, starts_at, data, entries, weight)
             SELECT * FROM unnest($1::int4[], $2::timestamptz[], $3::bytea[], $4::int4[], $5::int4[])
             ON CONFLICT (group_key, starts_at) DO UPDATE SET data = excluded.data, entries = excluded.entries, weight = excluded.weight"
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(groups).bind(starts).bind(data);
        query.bind(entries).bind(weights).execute(connection).await.map(drop)
    }
}
