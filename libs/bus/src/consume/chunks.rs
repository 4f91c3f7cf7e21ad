//! Cuts a batch into portions of whole groups. Only those in hand are kept decoded, and they are
//! worked on side by side.

use contracts::{GroupKey, Message};

/// A portion ends with the group that takes it past either.
const ENTRIES_IN_PORTION: usize = 4000;
const GROUPS_IN_PORTION: usize = 256;
const ENTRIES_IN_STEP: usize = 16_000;
/// A wider reading counts as several.
const ENTRY_BYTES: usize = 200;
pub const AT_ONCE: usize = 2;

/// An item that is still packed.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    /// The position of its message in the batch.
    pub message: usize,
    pub frame: &'a [u8],
    group: GroupKey,
    /// Readings or runs.
    entries: usize,
}

impl<'a> Piece<'a> {
    pub fn new(message: usize, frame: &'a [u8], item: &impl Message) -> Self {
        let entries = item.entries().max(frame.len() / ENTRY_BYTES);
        Self { message, frame, group: item.group_key(), entries }
    }
}

/// A portion has its groups in the order of their keys, and each one's items as they came.
pub fn cut<'a, 'b>(pieces: &'b mut [Piece<'a>]) -> Vec<&'b [Piece<'a>]> {
    pieces.sort_by_key(|piece| piece.group);
    let mut portions = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut entries = 0;
    let mut groups = 0;
    for group in pieces.chunk_by(|one, next| one.group == next.group) {
        entries += group.iter().map(|piece| piece.entries).sum::<usize>();
        (groups, end) = (groups + 1, end + group.len());
        if entries >= ENTRIES_IN_PORTION || groups == GROUPS_IN_PORTION || end == pieces.len() {
            portions.push(&pieces[start..end]);
            (start, entries, groups) = (end, 0, 0);
        }
    }
    portions
}

/// What is handled at a time, in order. Most portions are one step.
pub fn steps<'a, 'b>(portion: &'b [Piece<'a>]) -> Vec<&'b [Piece<'a>]> {
    let mut steps = Vec::new();
    let mut start = 0;
    let mut entries = 0;
    for (end, piece) in (1..).zip(portion) {
        entries += piece.entries;
        if entries >= ENTRIES_IN_STEP || end == portion.len() {
            steps.push(&portion[start..end]);
            (start, entries) = (end, 0);
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(items: impl IntoIterator<Item = (GroupKey, usize)>) -> Vec<Piece<'static>> {
        let piece = |(group, entries)| Piece { message: 0, frame: &[], group, entries };
        items.into_iter().map(piece).collect()
    }

    fn entries(parts: Vec<&[Piece]>) -> Vec<Vec<usize>> {
        parts.iter().map(|part| part.iter().map(|piece| piece.entries).collect()).collect()
    }

    #[test]
    fn a_group_stays_whole_and_in_order() {
        let mut few = pieces([(3, 3), (1, 5000), (2, 2), (1, 7)]);
        assert_eq!(entries(cut(&mut few)), [[5000, 7], [2, 3]]);
        let mut many = pieces((0..600).map(|group| (group, 1)));
        let sizes = Vec::from_iter(cut(&mut many).iter().map(|portion| portion.len()));
        assert_eq!(sizes, [256, 256, 88]);
    }

    #[test]
    fn a_group_that_floods_is_taken_in_steps() {
        let flood = pieces([(1, 9000), (1, 8000), (1, 7000), (1, 6000)]);
        assert_eq!(entries(steps(&flood)), [[9000, 8000], [7000, 6000]]);
    }
}
