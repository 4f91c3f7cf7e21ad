//! A sensor's value, and its packed form in messages and tables.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(f64),
    Text(Box<str>),
}

impl Value {
    /// Text counts where it spells a number, so that a key bound later applies to its history.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
        }
    }
}

/// Sensors send few digits, so 180.5 takes 3 bytes here instead of 8. Nothing is rounded.
#[derive(Serialize, Deserialize)]
enum Packed<'a> {
    /// The digits times 8, plus the number of decimal places.
    Decimal(i64),
    Float(f64),
    Text(Cow<'a, str>),
}

const POWERS_OF_TEN: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
/// More digits take as much room as the float.
const MOST_DIGITS: f64 = 1e13;

fn pack(number: f64) -> Packed<'static> {
    for (places, power) in (0..).zip(POWERS_OF_TEN) {
        let scaled = number * power;
        if scaled.abs() >= MOST_DIGITS {
            break;
        }
        let digits = (scaled + 0.5_f64.copysign(scaled)) as i64;
        if (digits as f64 / power).to_bits() == number.to_bits() {
            return Packed::Decimal(digits * 8 + places);
        }
    }
    Packed::Float(number)
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) => pack(*number),
            Self::Text(text) => Packed::Text(Cow::Borrowed(text)),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Packed::deserialize(deserializer)? {
            Packed::Decimal(packed) => {
                Self::Number((packed >> 3) as f64 / POWERS_OF_TEN[(packed & 7) as usize])
            }
            Packed::Float(number) => Self::Number(number),
            Packed::Text(text) => Self::Text(text.into()),
        })
    }
}

/// A position in a table of keys that comes with the values.
pub type KeyIndex = u32;

/// Pairs of key and value, kept packed: a large request costs about its own size in memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PackedValues(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl PackedValues {
    pub fn push(&mut self, key: KeyIndex, value: &Value) {
        postcard::to_io(&(key, value), &mut self.0).expect("a vector takes any bytes");
    }

    pub fn unpack(&self) -> postcard::Result<Vec<(KeyIndex, Value)>> {
        let (mut rest, mut values) = (&self.0[..], Vec::with_capacity(self.0.len() / 4));
        while !rest.is_empty() {
            let (pair, after) = postcard::take_from_bytes(rest)?;
            values.push(pair);
            rest = after;
        }
        Ok(values)
    }
}
