//! A cursor over a group's blocks in a range of time.

use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use sqlx::PgConnection;

use crate::{Block, Table};

/// The blocks in the first query. Each further one loads twice as many, since short ranges are
/// usual.
const FIRST_LENGTH: usize = 16;
const MAX_LENGTH: usize = 256;

/// Reads a group's blocks in time order, each once: those that hold a range, from the one before it.
pub struct Cursor {
    table: Table,
    group: GroupKey,
    unread: Option<Range<Timestamp>>,
    length: usize,
}

impl Table {
    pub fn cursor(self, group: GroupKey, range: Range<Timestamp>) -> Cursor {
        Cursor { table: self, group, unread: Some(range), length: FIRST_LENGTH }
    }
}

impl Cursor {
    pub async fn next(
        &mut self,
        connection: &mut PgConnection,
    ) -> sqlx::Result<Option<Vec<Block>>> {
        let Some(Range { start, end }) = self.unread.take() else { return Ok(None) };
        let mut windows =
            self.table.windows(connection, &[(self.group, start)], self.length).await?;
        let Some(mut window) = windows.pop() else { return Ok(None) };
        self.unread = window.end.filter(|next| *next < end).map(|next| Timestamp(next.0 + 1)..end);
        self.length = MAX_LENGTH.min(2 * self.length);
        window.blocks.retain(|block| block.starts_at < end);
        Ok(Some(window.blocks))
    }
}
