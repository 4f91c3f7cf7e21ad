//! The bytes of a segment: many entries, with the numbers of those that are alike in columns.

mod column;
mod shape;

use std::collections::HashMap;
use std::io::{Read, Write};
use std::ops::Range;

use anyhow::{Context, ensure};
use column::Column;
use contracts::Timestamp;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};
pub use shape::{Fields, ReadFields};
use shape::{Packing, Shape};

use crate::Entry;

pub const FORMAT: u8 = 2;
/// A column has a header of about 25 bytes, so a shape with fewer entries gets none.
const MIN_ENTRIES_OF_SHAPE: usize = 16;
/// Far more than a segment is given. A damaged count must not take all the memory.
const MAX_COUNT: usize = 1 << 16;

/// What follows the format and the block's header.
#[derive(Serialize, Deserialize)]
pub struct Segment {
    count: usize,
    times: Column,
    /// For each entry, the position of its shape from 1 on, or 0 if it is among the `others`.
    shape_of: Column,
    shapes: Vec<(Shape, Vec<Column>)>,
    /// The entries of rare shapes, deflated.
    others: ByteBuf,
}

/// Entries that were taken out of a segment.
#[derive(Clone, Debug)]
pub struct Unpacked {
    pub bytes: Vec<u8>,
    /// Each entry's time, and its place in `bytes`.
    pub entries: Vec<Entry<Range<usize>>>,
}

/// The entries of one shape, while a segment is being packed.
#[derive(Default)]
struct Alike {
    count: usize,
    /// Their numbers, entry by entry.
    numbers: Vec<u64>,
}

impl Alike {
    fn columns(&self, shape: &Shape) -> anyhow::Result<Vec<Column>> {
        let width = shape.numbers.len();
        let numbers_at =
            |position| self.numbers[position..].iter().step_by(width).copied().collect();
        let all: Vec<Vec<u64>> = (0..width).map(numbers_at).collect();
        let mut by_ends = HashMap::new();
        let column = |(position, (_, packing)): (usize, &(usize, Packing))| {
            let numbers = &all[position];
            if let Some(constant) = Column::constant(numbers) {
                return Ok(constant);
            }
            // A run has some of its inputs among its results too.
            let like = *by_ends.entry([numbers[0], numbers[self.count - 1]]).or_insert(position);
            if like < position && all[like] == *numbers {
                return Ok(Column::SameAs(like));
            }
            match packing {
                Packing::Varint => Column::of_integers(numbers),
                Packing::Float | Packing::Value => Column::of_floats(numbers, &all[..position]),
            }
        };
        shape.numbers.iter().enumerate().map(column).collect()
    }
}

/// Sorts the entries by their shapes. Returns those, and the position of each entry's.
fn by_shape(
    entries: &[Entry<impl AsRef<[u8]>>],
    read: ReadFields,
) -> anyhow::Result<(IndexMap<Shape, Alike>, Vec<usize>)> {
    let mut shapes = IndexMap::<Shape, Alike>::new();
    let mut positions = Vec::with_capacity(entries.len());
    let mut numbers = Vec::new();
    let mut position = 0;
    for entry in entries.iter().map(|(_, entry)| entry.as_ref()) {
        let last = shapes.get_index(position);
        if last.and_then(|(shape, _)| shape.split(entry, &mut numbers)).is_none() {
            let shape = Shape::of(entry, read);
            shape.split(entry, &mut numbers).context("an entry does not fit its own shape")?;
            let place = shapes.entry(shape);
            position = place.index();
            place.or_default();
        }
        shapes[position].count += 1;
        shapes[position].numbers.extend_from_slice(&numbers);
        positions.push(position);
    }
    Ok((shapes, positions))
}

impl Segment {
    pub fn pack(
        header: &impl Serialize,
        entries: &[Entry<impl AsRef<[u8]>>],
        read: ReadFields,
    ) -> anyhow::Result<Vec<u8>> {
        let (all_shapes, positions) = by_shape(entries, read)?;
        let mut shapes = Vec::new();
        let mut stored_positions = Vec::new();
        for (shape, alike) in all_shapes {
            let is_frequent = alike.count >= MIN_ENTRIES_OF_SHAPE;
            if is_frequent {
                let columns = alike.columns(&shape)?;
                shapes.push((shape, columns));
            }
            stored_positions.push(if is_frequent { shapes.len() as u64 } else { 0 });
        }
        let shape_of = Vec::from_iter(positions.iter().map(|position| stored_positions[*position]));
        let mut others = Vec::new();
        for ((_, entry), _) in entries.iter().zip(&shape_of).filter(|(_, shape)| **shape == 0) {
            postcard::to_io(Bytes::new(entry.as_ref()), &mut others)?;
        }
        if !others.is_empty() {
            let mut deflater = DeflateEncoder::new(Vec::new(), Compression::new(3));
            deflater.write_all(&others)?;
            others = deflater.finish()?;
        }
        let times = Vec::from_iter(entries.iter().map(|(at, _)| at.0.cast_unsigned()));
        let segment = Self {
            count: entries.len(),
            times: Column::of_integers(&times)?,
            shape_of: Column::of_integers(&shape_of)?,
            shapes,
            others: others.into(),
        };
        Ok(postcard::to_stdvec(&(FORMAT, Bytes::new(&postcard::to_stdvec(header)?), segment))?)
    }

    /// Splits a segment's bytes into the block's header and the rest.
    pub fn header(data: &[u8]) -> postcard::Result<(&[u8], &[u8])> {
        postcard::take_from_bytes::<(u8, &[u8])>(data).map(|((_, header), rest)| (header, rest))
    }

    pub fn open(data: &[u8]) -> anyhow::Result<Self> {
        let segment: Self = postcard::from_bytes(Self::header(data)?.1)?;
        ensure!(segment.count <= MAX_COUNT, "a segment claims {} entries", segment.count);
        let is_whole = |(shape, columns): &(Shape, Vec<Column>)| {
            shape.is_sound() && shape.numbers.len() == columns.len()
        };
        ensure!(segment.shapes.iter().all(is_whole), "a segment has a damaged shape");
        Ok(segment)
    }

    pub fn times(&self) -> anyhow::Result<Vec<Timestamp>> {
        let times = self.times.unpack(self.count, &[])?.into_iter();
        Ok(times.map(|at| Timestamp(at.cast_signed())).collect())
    }

    /// Takes out the entries at the positions that `wanted` picks from all the times.
    pub fn unpack(
        &self,
        wanted: impl FnOnce(&[Timestamp]) -> Range<usize>,
    ) -> anyhow::Result<Unpacked> {
        let times = self.times()?;
        let wanted = wanted(&times);
        if wanted.is_empty() {
            return Ok(Unpacked { bytes: Vec::new(), entries: Vec::new() });
        }
        let shape_of = self.shape_of.unpack(wanted.end, &[])?;
        let mut shapes = Vec::new();
        for (position, (shape, packed)) in (1..).zip(&self.shapes) {
            let count = shape_of.iter().filter(|own| **own == position).count();
            let mut columns = Vec::with_capacity(packed.len());
            for column in packed {
                columns.push(column.unpack(count, &columns)?);
            }
            shapes.push((shape, columns, 0..count));
        }
        let mut others = Vec::new();
        if !self.others.is_empty() {
            DeflateDecoder::new(&self.others[..]).read_to_end(&mut others)?;
        }
        let mut others = &others[..];

        let mut bytes = Vec::new();
        let mut entries = Vec::with_capacity(wanted.len());
        for (index, (at, position)) in times.into_iter().zip(shape_of).enumerate() {
            let start = bytes.len();
            let is_wanted = index >= wanted.start;
            if position == 0 {
                let entry: &[u8];
                (entry, others) = postcard::take_from_bytes(others)?;
                bytes.extend_from_slice(if is_wanted { entry } else { &[] });
            } else {
                let (shape, columns, rows) =
                    shapes.get_mut(position as usize - 1).context("an entry has no shape")?;
                if let Some(row) = rows.next().filter(|_| is_wanted) {
                    shape.join(columns.iter().map(|column| column[row]), &mut bytes)?;
                }
            }
            if index == wanted.start {
                bytes.reserve((bytes.len() + 4) * wanted.len());
            }
            entries.extend(is_wanted.then_some((at, start..bytes.len())));
        }
        Ok(Unpacked { bytes, entries })
    }
}

#[cfg(test)]
mod tests;
