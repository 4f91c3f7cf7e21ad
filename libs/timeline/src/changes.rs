//! The blocks that a transaction will write or delete.

use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use serde::Serialize;

use crate::cut::{Piece, cut, into_segments, is_worth_a_segment, payload_bytes};
use crate::segment::Segment;
use crate::{Block, Entry, Table, Window};

/// A segment weighs as many plain blocks as its entries take of these.
const BYTES_IN_WEIGHT: usize = 4096;

/// A row that is to be written.
pub(crate) struct Row {
    pub group: GroupKey,
    pub block: Block,
    /// The number of a segment's entries, and its weight. A plain block has neither.
    pub entries: Option<i32>,
    pub weight: Option<i32>,
}

impl Row {
    fn plain(group: GroupKey, block: Block) -> Self {
        Self { group, block, entries: None, weight: None }
    }

    fn segment(
        (table, group, starts_at): (Table, GroupKey, Timestamp),
        header: &impl Serialize,
        entries: &[Entry<impl AsRef<[u8]>>],
    ) -> anyhow::Result<Self> {
        Ok(Self {
            group,
            block: Block::new(starts_at, Segment::pack(header, entries, table.read_fields)?),
            entries: Some(entries.len().try_into()?),
            weight: Some((1 + payload_bytes(entries) / BYTES_IN_WEIGHT).try_into()?),
        })
    }
}

/// The blocks that [`crate::Table::write`] will write and delete.
#[derive(Default)]
pub struct Changes {
    pub(crate) rows: Vec<Row>,
    /// The starts of the blocks to delete.
    pub(crate) deleted: Vec<(GroupKey, Timestamp)>,
}

impl Changes {
    /// Replaces a window's block with `entries`, in as many blocks as they need. `header` makes the
    /// header for a range of them. `is_appended` tells that the new entries come after all old ones.
    /// A segment then stays as it is, and `entries` are only the new ones.
    pub fn replace<Header: Serialize>(
        &mut self,
        window: &Window,
        index: usize,
        entries: &[Entry<impl AsRef<[u8]>>],
        is_appended: bool,
        header: impl Fn(Range<usize>) -> Header,
    ) -> anyhow::Result<()> {
        let old = &window.blocks[index];
        // Readers take the last block before a time to hold an entry before it. Only a group's
        // first may not.
        let keeps_start = old.starts_at == Timestamp::EPOCH
            || is_appended
            || entries.first().is_some_and(|(at, _)| *at == old.starts_at);
        if !keeps_start {
            self.deleted.push((window.group, old.starts_at));
        }
        if entries.is_empty() {
            let is_emptied = keeps_start && !is_appended && !old.data.is_empty();
            self.rows.extend(is_emptied.then(|| Row::plain(window.group, Block::first())));
            return Ok(());
        }
        let keeps_old = is_appended && old.is_segment();
        if keeps_old {
            let last_at = Segment::open(&old.data)?.times()?.pop();
            anyhow::ensure!(
                last_at < Some(entries[0].0),
                "an appended entry lies inside a segment"
            );
        }
        let header_bytes = postcard::to_stdvec(&header(0..entries.len().min(1)))?.len();
        let pieces = cut(entries, header_bytes, window.end_of(index).is_none());
        let start = (keeps_start && !keeps_old).then_some(old.starts_at);
        let rows = rows(window, start, entries, pieces, header)?.into_iter();
        let is_new = |row: &Row| row.block.starts_at != old.starts_at || row.block.data != old.data;
        self.rows.extend(rows.filter(is_new));
        Ok(())
    }

    /// Replaces all of a window's blocks with segments. `entries` are those of all the blocks.
    pub fn seal<Header: Serialize>(
        &mut self,
        window: &Window,
        entries: &[Entry<impl AsRef<[u8]>>],
        header: impl Fn(Range<usize>) -> Header,
    ) -> anyhow::Result<()> {
        self.deleted.extend(window.blocks.iter().map(|block| (window.group, block.starts_at)));
        let start = Some(window.blocks[0].starts_at);
        self.rows.extend(rows(window, start, entries, into_segments(entries), header)?);
        Ok(())
    }

    /// Keeps only `entries` of a block, at its present start.
    pub(crate) fn shorten(
        &mut self,
        place @ (_, group, starts_at): (Table, GroupKey, Timestamp),
        header: &impl Serialize,
        entries: &[Entry<&[u8]>],
    ) -> anyhow::Result<()> {
        self.rows.push(match entries {
            [] => Row::plain(group, Block::new(starts_at, Vec::new())),
            _ if is_worth_a_segment(entries) => Row::segment(place, header, entries)?,
            _ => Row::plain(group, Block::pack(starts_at, header, entries)?),
        });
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
        self.rows.push(Row::plain(group, Block::new(block.starts_at, data)));
        Ok(true)
    }
}

/// Packs the pieces. Each starts at its first entry, unless it is the first and `start` is given.
fn rows<Header: Serialize>(
    window: &Window,
    mut start: Option<Timestamp>,
    entries: &[Entry<impl AsRef<[u8]>>],
    pieces: Vec<Piece>,
    header: impl Fn(Range<usize>) -> Header,
) -> anyhow::Result<Vec<Row>> {
    let row = |piece: Piece| {
        let (Piece::Plain(range) | Piece::Segment(range)) = &piece;
        let starts_at = start.take().unwrap_or_else(|| entries[range.start].0);
        let (header, entries) = (header(range.clone()), &entries[range.clone()]);
        match piece {
            Piece::Plain(_) => {
                Ok(Row::plain(window.group, Block::pack(starts_at, &header, entries)?))
            }
            Piece::Segment(_) => {
                Row::segment((window.table, window.group, starts_at), &header, entries)
            }
        }
    };
    pieces.into_iter().map(row).collect()
}
