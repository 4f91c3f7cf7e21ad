//! The blocks that a transaction will write or delete.

use std::cmp::Reverse;
use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use serde::Serialize;

use crate::block::cut;
use crate::{Block, Entry, Window};

const SIZE_CLASS_BYTES: usize = 512;

/// The blocks that [`crate::Table::write`] will write and delete.
#[derive(Default)]
pub struct Changes {
    blocks: Vec<(GroupKey, Block)>,
    /// The starts of the blocks to delete.
    pub(crate) deleted: Vec<(GroupKey, Timestamp)>,
}

impl Changes {
    /// Replaces a window's block with `entries`, in as many blocks as they need. `appended_from` is
    /// the first new entry, if all old ones come before it. `header` makes the header for a range.
    pub fn replace<Header: Serialize>(
        &mut self,
        window: &Window,
        index: usize,
        entries: &[Entry<impl AsRef<[u8]>>],
        appended_from: Option<usize>,
        header: impl Fn(Range<usize>) -> Header,
    ) -> anyhow::Result<()> {
        let old = &window.blocks[index];
        let header_bytes = postcard::to_stdvec(&header(0..entries.len().min(1)))?.len();
        // Readers take the last block before a time to hold an entry before it. Only a group's
        // first may not.
        let keeps_start = old.starts_at == Timestamp::EPOCH
            || appended_from.is_some()
            || entries.first().is_some_and(|(at, _)| *at == old.starts_at);
        if !keeps_start {
            self.deleted.push((window.group, old.starts_at));
        }
        if entries.is_empty() {
            let is_emptied = keeps_start && !old.data.is_empty();
            self.blocks.extend(is_emptied.then(|| (window.group, Block::first())));
            return Ok(());
        }
        for range in cut(entries, header_bytes, window.end_of(index).is_none(), appended_from) {
            let is_old_block = range.start == 0 && keeps_start;
            let starts_at = if is_old_block { old.starts_at } else { entries[range.start].0 };
            let block = Block::pack(starts_at, &header(range.clone()), &entries[range])?;
            if starts_at != old.starts_at || block.data != old.data {
                self.blocks.push((window.group, block));
            }
        }
        Ok(())
    }

    /// Puts `entries` behind a block's last, which is at `last_at`, without opening the old ones.
    /// False if they do not fit, and nothing has changed.
    pub fn append(
        &mut self,
        group: GroupKey,
        block: &Block,
        last_at: Timestamp,
        entries: impl Iterator<Item = anyhow::Result<Entry<Vec<u8>>>>,
    ) -> anyhow::Result<bool> {
        let Some(data) = block.extended(last_at, entries)? else { return Ok(false) };
        self.blocks.push((group, Block { starts_at: block.starts_at, data }));
        Ok(true)
    }

    /// Returns the blocks as columns, those of like size together. PostgreSQL fills pages in this
    /// order, and a small block between large ones would leave a quarter of each empty.
    pub(crate) fn into_columns(mut self) -> (Vec<GroupKey>, Vec<Timestamp>, Vec<Vec<u8>>) {
        self.blocks.sort_by_key(|(_, block)| Reverse(block.data.len() / SIZE_CLASS_BYTES));
        self.blocks.into_iter().map(|(group, block)| (group, block.starts_at, block.data)).collect()
    }
}
