//! Splits the items of several messages into chunks of whole groups. Chunks are processed
//! concurrently, and only those in progress are kept decoded.

use contracts::{GroupKey, Message};

/// A chunk ends with the group that brings it to either of these two limits.
const CHUNK_ENTRIES: usize = 4000;
const CHUNK_GROUPS: usize = 256;
/// The readings or runs that one call of the handler gets, if a chunk has more.
const STEP_ENTRIES: usize = 16_000;
/// The usual size of a reading. A larger one counts as several.
const ENTRY_BYTES: usize = 200;
pub const CONCURRENCY: usize = 2;

/// An item that is still packed.
#[derive(Clone, Copy)]
pub struct PackedItem<'a> {
    /// The index of its message among those that are being processed.
    pub message: usize,
    pub frame: &'a [u8],
    group: GroupKey,
    /// How many readings or runs it counts as.
    entries: usize,
}

impl<'a> PackedItem<'a> {
    pub fn new(message: usize, frame: &'a [u8], item: &impl Message) -> Self {
        let entries = item.entries().max(frame.len() / ENTRY_BYTES);
        Self { message, frame, group: item.group_key(), entries }
    }
}

/// Splits items into chunks. Groups are in key order, and each group's items in arrival order.
pub fn split_by_group<'a, 'b>(packed_items: &'b mut [PackedItem<'a>]) -> Vec<&'b [PackedItem<'a>]> {
    packed_items.sort_by_key(|packed| packed.group);
    let mut chunks = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut entries = 0;
    let mut groups = 0;
    for group in packed_items.chunk_by(|one, next| one.group == next.group) {
        entries += group.iter().map(|packed| packed.entries).sum::<usize>();
        groups += 1;
        end += group.len();
        if entries >= CHUNK_ENTRIES || groups == CHUNK_GROUPS || end == packed_items.len() {
            chunks.push(&packed_items[start..end]);
            start = end;
            entries = 0;
            groups = 0;
        }
    }
    chunks
}

/// Splits a chunk into the steps that are handled one after another. Most chunks are one step.
pub fn steps<'a, 'b>(chunk: &'b [PackedItem<'a>]) -> Vec<&'b [PackedItem<'a>]> {
    let mut steps = Vec::new();
    let mut start = 0;
    let mut entries = 0;
    for (end, packed) in (1..).zip(chunk) {
        entries += packed.entries;
        if entries >= STEP_ENTRIES || end == chunk.len() {
            steps.push(&chunk[start..end]);
            start = end;
            entries = 0;
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed_items(
        items: impl IntoIterator<Item = (GroupKey, usize)>,
    ) -> Vec<PackedItem<'static>> {
        let packed = |(group, entries)| PackedItem { message: 0, frame: &[], group, entries };
        items.into_iter().map(packed).collect()
    }

    fn entries(parts: Vec<&[PackedItem]>) -> Vec<Vec<usize>> {
        parts.iter().map(|part| part.iter().map(|packed| packed.entries).collect()).collect()
    }

    #[test]
    fn a_group_stays_whole_and_in_order() {
        let mut few = packed_items([(3, 3), (1, 5000), (2, 2), (1, 7)]);
        assert_eq!(entries(split_by_group(&mut few)), [[5000, 7], [2, 3]]);
        let mut many = packed_items((0..600).map(|group| (group, 1)));
        let sizes = Vec::from_iter(split_by_group(&mut many).iter().map(|chunk| chunk.len()));
        assert_eq!(sizes, [256, 256, 88]);
    }

    #[test]
    fn a_very_large_group_is_split_into_steps() {
        let flood = packed_items([(1, 9000), (1, 8000), (1, 7000), (1, 6000)]);
        assert_eq!(entries(steps(&flood)), [[9000, 8000], [7000, 6000]]);
    }
}
