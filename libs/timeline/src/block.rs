//! The bytes of a block: a format version, a header, then entries in time order.

use std::ops::Range;

use anyhow::ensure;
use contracts::Timestamp;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

const FORMAT: u8 = 1;
/// The size of a full block. With PostgreSQL's own overhead, four such rows fill a page.
const FULL_BYTES: usize = 1980;
/// The size of a block written at once, two to a page. One that fills slowly is written again and
/// again, and so is kept smaller.
const LARGE_BYTES: usize = 4020;
/// Wide entries get larger blocks, or each would pay for a header of its own.
const MIN_ENTRIES: usize = 8;
const MAX_BYTES: usize = 32 << 10;

#[derive(Clone, Debug)]
pub struct Block {
    pub starts_at: Timestamp,
    pub data: Vec<u8>,
}

pub type Entry<Payload> = (Timestamp, Payload);

impl Block {
    /// Returns the empty block of a group without history.
    pub(crate) fn first() -> Self {
        Self { starts_at: Timestamp::EPOCH, data: Vec::new() }
    }

    pub fn pack(
        starts_at: Timestamp,
        header: &impl Serialize,
        entries: &[Entry<impl AsRef<[u8]>>],
    ) -> anyhow::Result<Self> {
        let mut data = Vec::with_capacity(2048);
        postcard::to_io(&(FORMAT, header), &mut data)?;
        let mut previous = starts_at;
        for entry in entries {
            previous = push(&mut data, previous, entry)?;
        }
        Ok(Self { starts_at, data })
    }

    /// Returns the data with `entries` after its last one, at `last_at`. `None` if it is too large.
    pub(crate) fn extended(
        &self,
        mut last_at: Timestamp,
        entries: impl Iterator<Item = anyhow::Result<Entry<Vec<u8>>>>,
    ) -> anyhow::Result<Option<Vec<u8>>> {
        let mut data = Vec::with_capacity(self.data.len() + 512);
        data.extend_from_slice(&self.data);
        for entry in entries {
            last_at = push(&mut data, last_at, &entry?)?;
            if data.len() > FULL_BYTES {
                return Ok(None);
            }
        }
        Ok(Some(data))
    }

    pub fn unpack<'a, Header: Deserialize<'a> + Default>(
        &'a self,
    ) -> anyhow::Result<(Header, Vec<Entry<&'a [u8]>>)> {
        let Some((format, rest)) = self.data.split_first() else { return Ok(Default::default()) };
        ensure!(*format == FORMAT, "a block has format {format}, which is of a later release");
        let (header, mut rest) = postcard::take_from_bytes(rest)?;
        let mut at = self.starts_at;
        let mut entries = Vec::with_capacity(rest.len() / 32);
        while !rest.is_empty() {
            let ((step, payload), after) = postcard::take_from_bytes::<(u64, &[u8])>(rest)?;
            at.0 += i64::try_from(step)?;
            entries.push((at, payload));
            rest = after;
        }
        Ok((header, entries))
    }
}

/// Appends an entry, and returns its time.
fn push(
    data: &mut Vec<u8>,
    previous: Timestamp,
    (at, payload): &Entry<impl AsRef<[u8]>>,
) -> anyhow::Result<Timestamp> {
    postcard::to_io(&(u64::try_from(at.0 - previous.0)?, Bytes::new(payload.as_ref())), data)?;
    Ok(*at)
}

fn varint_bytes(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

/// Cuts entries into blocks. The newest block is filled up, since what follows is appended; any
/// other is cut evenly, or late entries would each split off a tiny block.
///
/// Where more than a block is appended, it makes large blocks and the old entries are left out.
/// Their row stays as it is, which wastes less than its dead version would.
pub(crate) fn cut(
    entries: &[Entry<impl AsRef<[u8]>>],
    header_bytes: usize,
    is_newest: bool,
    appended_from: Option<usize>,
) -> Vec<Range<usize>> {
    let size = |index: usize| {
        let (at, payload) = &entries[index];
        let before = entries[index.saturating_sub(1)].0;
        let length = payload.as_ref().len();
        varint_bytes(at.0.abs_diff(before.0)) + varint_bytes(length as u64) + length
    };
    let size_from = |first: usize| (first..entries.len()).map(size).sum::<usize>();
    let is_large_append = |first: &usize| is_newest && size_from(*first) > FULL_BYTES;
    let (first, room) =
        appended_from.filter(is_large_append).map_or((0, FULL_BYTES), |first| (first, LARGE_BYTES));
    let total = size_from(0);
    let full = (MIN_ENTRIES * total / entries.len().max(1))
        .clamp(room - header_bytes.min(room / 4), MAX_BYTES);
    let even = total.div_ceil(total.div_ceil(full).max(1));
    let mut ranges = Vec::new();
    let mut start = first;
    let mut filled = 0;
    for index in first..entries.len() {
        if index > start && if is_newest { filled + size(index) > full } else { filled >= even } {
            ranges.push(start..index);
            (start, filled) = (index, 0);
        }
        filled += size(index);
    }
    ranges.push(start..entries.len());
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(count: i64) -> Vec<Entry<[u8; 95]>> {
        (0..count).map(|second| (Timestamp::YEAR_2000.plus_seconds(second), [7; 95])).collect()
    }

    #[test]
    fn the_newest_block_is_filled_and_an_older_one_is_halved() {
        assert_eq!(cut(&entries(22), 0, true, None), [0..20, 20..22]);
        assert_eq!(cut(&entries(22), 100, true, None), [0..19, 19..22]);
        assert_eq!(cut(&entries(22), 0, false, None), [0..12, 12..22]);
    }

    #[test]
    fn the_old_entries_stay_where_more_than_a_block_is_appended() {
        assert_eq!(cut(&entries(50), 0, true, Some(5)), [5..45, 45..50]);
        assert_eq!(cut(&entries(22), 0, true, Some(5)), [0..20, 20..22]);
    }

    #[test]
    fn an_extended_block_is_as_if_packed_at_once_until_it_is_full() {
        let all = entries(21);
        let packed = |count| Block::pack(Timestamp::EPOCH, &"ab", &all[..count]).unwrap();
        let extended_to = |count| {
            let new = all[5..count].iter().map(|(at, payload)| Ok((*at, payload.to_vec())));
            packed(5).extended(all[4].0, new).unwrap()
        };
        assert_eq!([extended_to(19), extended_to(21)], [Some(packed(19).data), None]);
    }

    #[test]
    fn stored_blocks_keep_their_bytes() {
        let entries = [(Timestamp(1_000), &[1_u8, 2][..]), (Timestamp(1_001), &[3])];
        let block = Block::pack(Timestamp(800), &"ab", &entries).unwrap();
        assert_eq!(block.data, [1, 2, b'a', b'b', 0xc8, 1, 2, 1, 2, 1, 1, 3]);
        assert_eq!(block.unpack::<&str>().unwrap(), ("ab", entries.to_vec()));
    }
}
