use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use serde::Serialize;

use crate::block::cut;
use crate::{Block, Entry, Window};

/// Blocks to write in one statement.
#[derive(Default)]
pub struct Changes {
    pub(crate) groups: Vec<GroupKey>,
    pub(crate) starts: Vec<Timestamp>,
    pub(crate) data: Vec<Vec<u8>>,
}

impl Changes {
    /// Replaces a window's block with `entries`, in as many blocks as they need. `appended_from` is
    /// the first new one, if the block's own all come before it. `header` gives that of a range of them.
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
        for range in cut(entries, header_bytes, window.end_of(index).is_none(), appended_from) {
            let starts_at = if range.start == 0 { old.starts_at } else { entries[range.start].0 };
            let block = Block::pack(starts_at, &header(range.clone()), &entries[range])?;
            if starts_at != old.starts_at || block.data != old.data {
                self.push(window.group, starts_at, block.data);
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
        self.push(group, block.starts_at, data);
        Ok(true)
    }

    fn push(&mut self, group: GroupKey, starts_at: Timestamp, data: Vec<u8>) {
        self.groups.push(group);
        self.starts.push(starts_at);
        self.data.push(data);
    }
}
