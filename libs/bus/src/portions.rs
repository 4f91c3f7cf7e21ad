//! Cuts a batch into portions of whole groups. Only those in hand are decoded, and one is computed
//! while another waits for PostgreSQL or the broker.

use contracts::GroupKey;

/// Of readings or runs. Only one group's own can be more.
const ENTRIES_IN_PORTION: usize = 4000;
const GROUPS_IN_PORTION: usize = 256;
const ENTRIES_IN_STEP: usize = 16_000;
pub const AT_ONCE: usize = 2;

/// An item that is still packed.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    /// The position of its message in the batch.
    pub message: usize,
    pub frame: &'a [u8],
    pub group: GroupKey,
    pub entries: usize,
}

/// A portion has its groups in the order of their keys, and each one's items as they came.
pub fn cut<'a, 'b>(pieces: &'b mut [Piece<'a>]) -> Vec<&'b [Piece<'a>]> {
    pieces.sort_by_key(|piece| piece.group);
    let (mut entries, mut groups) = (0, 0);
    let goes_on = |last: &Piece, next: &Piece| {
        entries += last.entries;
        groups += usize::from(last.group != next.group);
        let is_full = entries >= ENTRIES_IN_PORTION || groups == GROUPS_IN_PORTION;
        if is_full && last.group != next.group {
            (entries, groups) = (0, 0);
            return false;
        }
        true
    };
    pieces.chunk_by(goes_on).collect()
}

/// What is handled at a time, in order. Most portions are one step.
pub fn steps<'a, 'b>(portion: &'b [Piece<'a>]) -> Vec<&'b [Piece<'a>]> {
    let mut entries = 0;
    let goes_on = |last: &Piece, _: &Piece| {
        entries += last.entries;
        let has_room = entries < ENTRIES_IN_STEP;
        entries = if has_room { entries } else { 0 };
        has_room
    };
    portion.chunk_by(goes_on).collect()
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
        assert_eq!(
            Vec::from_iter(cut(&mut many).iter().map(|portion| portion.len())),
            [256, 256, 88]
        );
    }

    #[test]
    fn a_group_that_floods_is_taken_in_steps() {
        let flood = pieces([(1, 9000), (1, 8000), (1, 7000), (1, 6000)]);
        assert_eq!(entries(steps(&flood)), [[9000, 8000], [7000, 6000]]);
    }
}
