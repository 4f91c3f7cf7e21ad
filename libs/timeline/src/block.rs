//! A block of either kind, and the bytes of a plain one: a format version, a header, then entries
//! in time order.

use std::sync::OnceLock;

use anyhow::{Context, ensure};
use contracts::Timestamp;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::segment::{self, Segment, Unpacked};

const FORMAT: u8 = 1;
/// The size of a full plain block. With PostgreSQL's own overhead, four such rows fill a page.
pub(crate) const FULL_BYTES: usize = 1980;

#[derive(Clone, Debug)]
pub struct Block {
    pub starts_at: Timestamp,
    pub data: Vec<u8>,
    /// Earlier entries are left out, since its reader has had them.
    pub(crate) read_from: Timestamp,
    /// A segment's entries, once they have been asked for.
    unpacked: OnceLock<Unpacked>,
}

pub type Entry<Payload> = (Timestamp, Payload);

impl Block {
    pub fn new(starts_at: Timestamp, data: Vec<u8>) -> Self {
        Self { starts_at, data, read_from: Timestamp::EPOCH, unpacked: OnceLock::new() }
    }

    /// Returns the empty block of a group without history.
    pub(crate) fn first() -> Self {
        Self::new(Timestamp::EPOCH, Vec::new())
    }

    pub fn is_segment(&self) -> bool {
        self.data.first() == Some(&segment::FORMAT)
    }

    /// Packs a plain block.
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
        Ok(Self::new(starts_at, data))
    }

    /// Returns the data with `entries` after its last one, at `last_at`. `None` if it is too large,
    /// or a segment.
    pub(crate) fn extended(
        &self,
        mut last_at: Timestamp,
        entries: impl Iterator<Item = anyhow::Result<Entry<Vec<u8>>>>,
    ) -> anyhow::Result<Option<Vec<u8>>> {
        if self.is_segment() {
            return Ok(None);
        }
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
        if self.is_segment() {
            let Unpacked { bytes, entries } = self.unpacked()?;
            let first = entries.partition_point(|(at, _)| *at < self.read_from);
            let entries = entries[first..].iter().map(|(at, place)| (*at, &bytes[place.clone()]));
            return Ok((postcard::from_bytes(Segment::header(&self.data)?.0)?, entries.collect()));
        }
        let Some((format, rest)) = self.data.split_first() else { return Ok(Default::default()) };
        ensure!(*format == FORMAT, "a block has format {format}, which is of a later release");
        let (header, mut rest) = postcard::take_from_bytes(rest)?;
        let mut at = self.starts_at;
        let mut entries = Vec::with_capacity(rest.len() / 32);
        while !rest.is_empty() {
            let ((step, payload), after) = postcard::take_from_bytes::<(u64, &[u8])>(rest)?;
            at.0 = at.0.checked_add_unsigned(step).context("a block has a damaged time")?;
            entries.extend((at >= self.read_from).then_some((at, payload)));
            rest = after;
        }
        Ok((header, entries))
    }

    fn unpacked(&self) -> anyhow::Result<&Unpacked> {
        if let Some(unpacked) = self.unpacked.get() {
            return Ok(unpacked);
        }
        let unpacked = Segment::open(&self.data)?.unpack(|times| 0..times.len())?;
        Ok(self.unpacked.get_or_init(|| unpacked))
    }

    /// Returns the header and the entries' times. For a segment that is far quicker than unpacking it.
    pub fn header_and_times<'a, Header: Deserialize<'a> + Default>(
        &'a self,
    ) -> anyhow::Result<(Header, Vec<Timestamp>)> {
        if self.is_segment() {
            let header = postcard::from_bytes(Segment::header(&self.data)?.0)?;
            let mut times = Segment::open(&self.data)?.times()?;
            times.retain(|at| *at >= self.read_from);
            return Ok((header, times));
        }
        let (header, entries) = self.unpack()?;
        Ok((header, entries.into_iter().map(|(at, _)| at).collect()))
    }

    /// For a reader that needs little: makes a segment unpack only to `earlier` entries before `at`,
    /// and `later` from it on. Returns the time of the next entry, if it leaves any out at the end.
    pub fn narrow(
        &mut self,
        at: Timestamp,
        earlier: usize,
        later: usize,
    ) -> anyhow::Result<Option<Timestamp>> {
        let mut next_at = None;
        if self.is_segment() {
            let unpacked = Segment::open(&self.data)?.unpack(|times| {
                let middle = times.partition_point(|time| *time < at);
                let start = middle.saturating_sub(earlier);
                let end = middle.saturating_add(later).min(times.len());
                if start > 0 {
                    self.starts_at = times.get(start).copied().unwrap_or(at);
                }
                next_at = times.get(end).copied();
                start..end
            })?;
            self.unpacked = unpacked.into();
        }
        Ok(next_at)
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

pub(crate) fn varint_bytes(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(count: i64) -> Vec<Entry<[u8; 95]>> {
        (0..count).map(|second| (Timestamp::YEAR_2000.plus_seconds(second), [7; 95])).collect()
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
