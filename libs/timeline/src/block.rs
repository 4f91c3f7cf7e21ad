//! The bytes of a block: a format version, a header, then entries in time order.

use std::ops::Range;

use anyhow::ensure;
use contracts::Timestamp;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

const FORMAT: u8 = 1;
/// With a header and PostgreSQL's own overhead, four such rows fill a page.
const FULL_BYTES: usize = 1850;
/// Wide entries get larger blocks, or each would pay for a header of its own.
const FEWEST_ENTRIES: usize = 8;
const WIDEST_BYTES: usize = 32 << 10;
/// About what an entry's time and length take.
const ENTRY_OVERHEAD: usize = 5;

#[derive(Clone, Debug)]
pub struct Block {
    pub starts_at: Timestamp,
    pub data: Vec<u8>,
}

pub type Entry<Payload> = (Timestamp, Payload);

impl Block {
    /// What a group without history has.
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
        for (at, payload) in entries {
            postcard::to_io(
                &(u64::try_from(at.0 - previous.0)?, Bytes::new(payload.as_ref())),
                &mut data,
            )?;
            previous = *at;
        }
        Ok(Self { starts_at, data })
    }

    pub fn unpack<'a, Header: Deserialize<'a> + Default>(
        &'a self,
    ) -> anyhow::Result<(Header, Vec<Entry<&'a [u8]>>)> {
        let Some((format, rest)) = self.data.split_first() else { return Ok(Default::default()) };
        ensure!(*format == FORMAT, "a block has format {format}, which is of a later release");
        let (header, mut rest) = postcard::take_from_bytes(rest)?;
        let (mut at, mut entries) = (self.starts_at, Vec::new());
        while !rest.is_empty() {
            let ((step, payload), after) = postcard::take_from_bytes::<(u64, &[u8])>(rest)?;
            at.0 += i64::try_from(step)?;
            entries.push((at, payload));
            rest = after;
        }
        Ok((header, entries))
    }
}

/// Cuts entries into blocks. The newest block is filled up, since what follows is appended; any
/// other is cut evenly, or late entries would each split off a tiny block.
pub(crate) fn cut(entries: &[Entry<impl AsRef<[u8]>>], is_newest: bool) -> Vec<Range<usize>> {
    let size = |index: usize| entries[index].1.as_ref().len() + ENTRY_OVERHEAD;
    let total: usize = (0..entries.len()).map(size).sum();
    let full = (FEWEST_ENTRIES * total / entries.len().max(1)).clamp(FULL_BYTES, WIDEST_BYTES);
    let even = total.div_ceil(total.div_ceil(full).max(1));
    let (mut ranges, mut start, mut filled) = (Vec::new(), 0, 0);
    for index in 0..entries.len() {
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
        assert_eq!(cut(&entries(20), true), [0..18, 18..20]);
        assert_eq!(cut(&entries(20), false), [0..10, 10..20]);
    }

    #[test]
    fn stored_blocks_keep_their_bytes() {
        let entries = [(Timestamp(1_000), &[1_u8, 2][..]), (Timestamp(1_001), &[3])];
        let block = Block::pack(Timestamp(800), &"ab", &entries).unwrap();
        assert_eq!(block.data, [1, 2, b'a', b'b', 0xc8, 1, 2, 1, 2, 1, 1, 3]);
        assert_eq!(block.unpack::<&str>().unwrap(), ("ab", entries.to_vec()));
    }
}
