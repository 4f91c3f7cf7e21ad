//! Packs moments into blocks, and unpacks them.

use std::ops::Range;

use anyhow::Context;
use contracts::{ConfigurationKey, DeviceKey, KeyIndex, Timestamp};

use timeline::{Block, Changes, Entry, Fields, Window};

use super::device_readings;
use crate::inputs::{Keys, Moment};

/// A block's header: the names of the key numbers that its entries use.
type KeyTable<'a> = Vec<(KeyIndex, &'a str)>;

/// A block whose header is read. Its moments stay packed, since most new ones are only appended.
pub struct OpenBlock<'a> {
    pub starts_at: Timestamp,
    /// Each key's number in the block, and in the [`Keys`] that it was opened with.
    numbers: Vec<(KeyIndex, KeyIndex)>,
    entries: Vec<Entry<&'a [u8]>>,
}

impl<'a> OpenBlock<'a> {
    pub fn open(block: &'a Block, keys: &mut Keys) -> anyhow::Result<Self> {
        let (table, entries) = block.unpack::<KeyTable>()?;
        let numbers = table.into_iter().map(|(stored, name)| (stored, keys.index(name))).collect();
        Ok(Self { starts_at: block.starts_at, numbers, entries })
    }

    pub fn last_at(&self) -> Option<Timestamp> {
        self.entries.last().map(|(at, _)| *at)
    }

    /// Changes a moment's key numbers from the block's to those of the [`Keys`].
    fn renumber(&self, moment: &mut Moment) -> anyhow::Result<()> {
        for key in moment.keys_mut() {
            let row = self.numbers.binary_search_by_key(key, |(stored, _)| *stored);
            *key = self.numbers[row.ok().context("a key without a name")?].1;
        }
        Ok(())
    }

    pub fn moments(&self) -> anyhow::Result<Vec<Moment>> {
        let unpack = |(at, bytes): &Entry<&[u8]>| {
            let mut moment: Moment = postcard::from_bytes(bytes)?;
            moment.at = *at;
            self.renumber(&mut moment).map(|()| moment)
        };
        self.entries.iter().map(unpack).collect()
    }

    /// Stores moments that come after all of these, which are the block at `index` of the window.
    pub fn append(
        &self,
        mut new: Vec<Moment>,
        keys: &Keys,
        window: &Window,
        index: usize,
        changes: &mut Changes,
    ) -> anyhow::Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let mut in_block = vec![None; keys.len()];
        self.numbers.iter().for_each(|(stored, key)| in_block[*key as usize] = Some(*stored));
        let is_named = |(key, _): &(KeyIndex, _)| in_block[*key as usize].is_some();
        if let Some(last_at) = self.last_at()
            && new.iter().flat_map(Moment::values).all(is_named)
        {
            let entries = new.iter_mut().map(|moment| {
                moment.keys_mut().for_each(|key| *key = in_block[*key as usize].unwrap_or(*key));
                let entry = pack(moment);
                // Restore the key numbers, since `replace` needs them if the block is full.
                self.renumber(moment).and(entry)
            });
            if changes.append(window.group, &window.blocks[index], last_at, entries)? {
                return Ok(());
            }
        }
        let mut moments =
            if window.blocks[index].is_segment() { Vec::new() } else { self.moments()? };
        moments.extend(new);
        replace(&moments, true, keys, window, index, changes)
    }
}

fn pack(moment: &Moment) -> anyhow::Result<Entry<Vec<u8>>> {
    Ok((moment.at, postcard::to_extend(moment, Vec::with_capacity(64))?))
}

/// Makes `moments` the content of a window's block, as [`Changes::replace`] does.
pub fn replace(
    moments: &[Moment],
    is_appended: bool,
    keys: &Keys,
    window: &Window,
    index: usize,
    changes: &mut Changes,
) -> anyhow::Result<()> {
    let entries = moments.iter().map(pack).collect::<anyhow::Result<Vec<_>>>()?;
    changes.replace(window, index, &entries, is_appended, |range| key_table(&moments[range], keys))
}

fn key_table<'a>(moments: &[Moment], keys: &'a Keys) -> KeyTable<'a> {
    let mut is_used = vec![false; keys.len()];
    moments.iter().flat_map(Moment::values).for_each(|(key, _)| is_used[*key as usize] = true);
    keys.after(0).filter(|(key, _)| is_used[*key as usize]).collect()
}

/// Reads the fields of a packed [`Moment`].
pub fn read_fields(fields: &mut Fields) -> postcard::Result<()> {
    let (_, readings) = fields.fixed::<(ConfigurationKey, usize)>()?;
    for _ in 0..readings {
        fields.integer()?;
        let (_, values) = fields.fixed::<(DeviceKey, usize)>()?;
        for _ in 0..values {
            fields.fixed::<KeyIndex>()?;
            fields.value()?;
        }
    }
    Ok(())
}

/// Seals a window's blocks, each of which has key numbers of its own.
pub fn seal(window: &Window, changes: &mut Changes) -> anyhow::Result<()> {
    if window.group < 0 {
        return device_readings::seal(window, changes);
    }
    let mut keys = Keys::default();
    let mut moments = Vec::new();
    for block in &window.blocks {
        moments.extend(OpenBlock::open(block, &mut keys)?.moments()?);
    }
    let entries = moments.iter().map(pack).collect::<anyhow::Result<Vec<_>>>()?;
    changes.seal(window, &entries, |range| key_table(&moments[range], &keys))
}

/// The keys of a block's moments within `range`.
pub fn key_names(block: &Block, range: &Range<Timestamp>) -> anyhow::Result<Vec<String>> {
    let (table, times) = block.header_and_times::<KeyTable>()?;
    if times.iter().all(|at| range.contains(at)) {
        return Ok(table.into_iter().map(|(_, name)| name.to_owned()).collect());
    }
    let mut keys = Keys::default();
    let moments = OpenBlock::open(block, &mut keys)?.moments()?;
    let inside = moments.iter().filter(|moment| range.contains(&moment.at));
    Ok(inside.flat_map(Moment::values).map(|(key, _)| keys.name(*key).to_owned()).collect())
}

#[cfg(test)]
mod tests {
    use contracts::Value;

    use super::*;
    use crate::inputs::Reading;

    #[test]
    fn stored_readings_still_open() {
        // Format 1, the key 5 = "o2", and 9 µs in: configuration 1, one reading of 180.5.
        let data = hex::decode("010105026f32090a0201d00f020105d2e101").unwrap();
        let block = Block::new(Timestamp(100), data);
        let mut keys = Keys::default();
        let moments = OpenBlock::open(&block, &mut keys).unwrap().moments().unwrap();
        let reading = Reading { delay: 1000, device: 1, values: vec![(0, Value::Number(180.5))] };
        assert_eq!(moments, [Moment::new(Timestamp(109), 1, reading)]);
        assert_eq!(keys.name(0), "o2");
    }
}
