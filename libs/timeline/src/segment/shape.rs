//! An entry's shape: its bytes without its numbers. Entries of one shape share their columns.

use std::ops::Range;

use contracts::Value;
use postcard::de_flavors::Flavor;
use postcard::{Deserializer, take_from_bytes};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::block::varint_bytes;

/// How a number is packed in an entry. It is stored, so new variants go at the end.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Packing {
    Varint,
    Float,
    /// As a [`Value`].
    Value,
}

impl Packing {
    /// Takes a number off the front of the bytes. A float is given by its bits.
    #[inline]
    fn take(self, bytes: &[u8]) -> Option<(u64, &[u8])> {
        match self {
            Self::Varint => {
                let (number, rest) = take_from_bytes(bytes).ok()?;
                (bytes.len() - rest.len() == varint_bytes(number)).then_some((number, rest))
            }
            Self::Float => {
                bytes.split_first_chunk().map(|(bits, rest)| (u64::from_le_bytes(*bits), rest))
            }
            Self::Value => match take_from_bytes(bytes).ok()? {
                (Value::Number(number), rest) => Some((number.to_bits(), rest)),
                (Value::Text(_), _) => None,
            },
        }
    }

    #[inline]
    fn put(self, number: u64, bytes: &mut Vec<u8>) -> postcard::Result<()> {
        match self {
            Self::Varint => postcard::to_io(&number, bytes).map(drop),
            Self::Float => postcard::to_io(&f64::from_bits(number), bytes).map(drop),
            Self::Value => postcard::to_io(&Value::Number(f64::from_bits(number)), bytes).map(drop),
        }
    }
}

/// Finds the numbers in an entry, as its table reads it field by field. A number that is not found
/// only takes more room.
#[derive(Default)]
pub struct Fields<'a> {
    entry: &'a [u8],
    position: usize,
    numbers: Vec<(Range<usize>, Packing)>,
}

/// Reads an entry's fields in their order. It may end with an error where the entry ends.
pub type ReadFields = fn(&mut Fields) -> postcard::Result<()>;

impl<'a> Fields<'a> {
    /// Reads a field that is mostly the same from entry to entry.
    pub fn fixed<T: Deserialize<'a>>(&mut self) -> postcard::Result<T> {
        let (field, rest) = take_from_bytes(&self.entry[self.position..])?;
        self.position = self.entry.len() - rest.len();
        Ok(field)
    }

    pub fn integer(&mut self) -> postcard::Result<()> {
        self.note(Packing::Varint);
        self.fixed::<u64>().map(drop)
    }

    pub fn value(&mut self) -> postcard::Result<()> {
        self.note(Packing::Value);
        self.fixed::<Value>().map(drop)
    }

    /// Reads a field of any type, and finds its floats and its large integers.
    pub fn any<T: Deserialize<'a>>(&mut self) -> postcard::Result<()> {
        let mut deserializer = Deserializer::from_flavor(std::mem::take(self));
        let outcome = T::deserialize(&mut deserializer).map(drop);
        *self = deserializer.finalize()?;
        outcome
    }

    /// Records the number at the present position, if there is one that is not part of the last.
    fn note(&mut self, packing: Packing) {
        let is_new = self.numbers.last().is_none_or(|(last, _)| last.end <= self.position);
        if let Some((_, rest)) = packing.take(&self.entry[self.position..]).filter(|_| is_new) {
            self.numbers.push((self.position..self.entry.len() - rest.len(), packing));
        }
    }
}

impl<'a> Flavor<'a> for Fields<'a> {
    type Remainder = Self;
    type Source = &'a [u8];

    fn pop(&mut self) -> postcard::Result<u8> {
        let byte =
            *self.entry.get(self.position).ok_or(postcard::Error::DeserializeUnexpectedEnd)?;
        if byte >= 0x80 {
            self.note(Packing::Varint);
        }
        self.position += 1;
        Ok(byte)
    }

    fn try_take_n(&mut self, count: usize) -> postcard::Result<&'a [u8]> {
        let rest = &self.entry[self.position..];
        let bytes = rest.get(..count).ok_or(postcard::Error::DeserializeUnexpectedEnd)?;
        if count == size_of::<f64>() {
            self.note(Packing::Float);
        }
        self.position += count;
        Ok(bytes)
    }

    fn finalize(self) -> postcard::Result<Self> {
        Ok(self)
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    fixed: ByteBuf,
    /// Each number, with how many fixed bytes lie between it and the one before.
    pub numbers: Vec<(usize, Packing)>,
}

impl Shape {
    pub fn of(entry: &[u8], read: ReadFields) -> Self {
        let mut fields = Fields { entry, ..Fields::default() };
        read(&mut fields).ok();
        let mut shape = Self { fixed: ByteBuf::new(), numbers: Vec::new() };
        let mut position = 0;
        for (place, packing) in fields.numbers {
            shape.fixed.extend_from_slice(&entry[position..place.start]);
            shape.numbers.push((place.start - position, packing));
            position = place.end;
        }
        shape.fixed.extend_from_slice(&entry[position..]);
        shape
    }

    /// Whether the gaps between its numbers fit its fixed bytes.
    pub fn is_sound(&self) -> bool {
        self.numbers
            .iter()
            .try_fold(self.fixed.len(), |left, (gap, _)| left.checked_sub(*gap))
            .is_some()
    }

    /// Puts the entry's numbers into `numbers`. `None` if it has another shape.
    pub fn split(&self, mut entry: &[u8], numbers: &mut Vec<u64>) -> Option<()> {
        numbers.clear();
        let mut fixed = &self.fixed[..];
        for (gap, packing) in &self.numbers {
            // Gaps are a byte or two, for which a loop is faster than comparing slices.
            for _ in 0..*gap {
                (entry.split_off_first()? == fixed.split_off_first()?).then_some(())?;
            }
            let (number, rest) = packing.take(entry)?;
            numbers.push(number);
            entry = rest;
        }
        (entry == fixed).then_some(())
    }

    /// Appends the entry that has these numbers.
    pub fn join(
        &self,
        numbers: impl Iterator<Item = u64>,
        entry: &mut Vec<u8>,
    ) -> postcard::Result<()> {
        let mut fixed = &self.fixed[..];
        for ((gap, packing), number) in self.numbers.iter().zip(numbers) {
            for _ in 0..*gap {
                entry.extend(fixed.split_off_first());
            }
            packing.put(number, entry)?;
        }
        entry.extend_from_slice(fixed);
        Ok(())
    }
}
