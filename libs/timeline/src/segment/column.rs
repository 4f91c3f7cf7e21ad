//! One number of each entry of a segment, compressed without loss. A float is given by its bits.

use anyhow::{Context, ensure};
use pco::data_types::Number;
use pco::standalone::{simple_compress, simple_decompress_into};
use pco::{ChunkConfig, DeltaSpec, ModeSpec};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

const POWERS_OF_TEN: [f64; 16] =
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
/// A float holds every whole number up to this.
const MAX_DIGITS: f64 = 1e15;
/// Higher levels take several times as long, and save about 2 %.
const LEVEL: usize = 3;
/// How many earlier columns are tried as the source of a scaled one.
const MAX_COLUMNS_COMPARED: usize = 64;

/// It is stored, so new variants go at the end.
#[derive(Serialize, Deserialize)]
pub enum Column {
    Constant(u64),
    /// Equal to the earlier column at this position.
    SameAs(usize),
    Integers(ByteBuf),
    /// The digits of numbers with this many decimal places.
    Decimals(usize, ByteBuf),
    Floats(ByteBuf),
    /// The earlier column at this position times a factor, and how far each number's bits are from that.
    Scaled(usize, f64, ByteBuf),
}

/// Compresses the steps between numbers, since a plant's values change slowly.
fn config(mode: ModeSpec) -> ChunkConfig {
    ChunkConfig::default()
        .with_compression_level(LEVEL)
        .with_mode_spec(mode)
        .with_delta_spec(DeltaSpec::TryConsecutive(1))
}

fn digits_of(bits: u64, power: f64) -> Option<i64> {
    let scaled = f64::from_bits(bits) * power;
    let digits = (scaled + 0.5_f64.copysign(scaled)) as i64;
    (scaled.abs() < MAX_DIGITS && (digits as f64 / power).to_bits() == bits).then_some(digits)
}

/// The fewest decimal places that give every number exactly, and each number's digits.
fn as_decimals(floats: &[u64]) -> Option<(usize, Vec<i64>)> {
    let mut digits = Vec::with_capacity(floats.len());
    for (places, power) in POWERS_OF_TEN.into_iter().enumerate() {
        digits.clear();
        digits.extend(floats.iter().map_while(|bits| digits_of(*bits, power)));
        if digits.len() == floats.len() {
            return Some((places, digits));
        }
    }
    None
}

fn scaled(bits: u64, factor: f64) -> f64 {
    f64::from_bits(bits) * factor
}

/// The factor that makes `floats` of `other` but for their last bits, and each one's error in those.
fn as_multiples(floats: &[u64], other: &[u64]) -> Option<(f64, Vec<i64>)> {
    let (first, first_other) = floats.iter().zip(other).find(|(bits, _)| **bits != 0)?;
    let factor = f64::from_bits(*first) / f64::from_bits(*first_other);
    let error = |(bits, other): (&u64, &u64)| {
        let expected = scaled(*other, factor);
        let error = bits.wrapping_sub(expected.to_bits()).cast_signed();
        (expected.is_finite() && error.unsigned_abs() <= 8).then_some(error)
    };
    Some((factor, floats.iter().zip(other).map(error).collect::<Option<_>>()?))
}

fn decompress<T: Number>(bytes: &[u8], count: usize) -> anyhow::Result<Vec<T>> {
    let mut numbers = vec![T::default(); count];
    let found = simple_decompress_into(bytes, &mut numbers)?.n_processed;
    ensure!(found == count, "a column has {found} of {count} numbers");
    Ok(numbers)
}

impl Column {
    /// `None` unless all the numbers are equal.
    pub fn constant(numbers: &[u64]) -> Option<Self> {
        let first = numbers.first().copied().unwrap_or_default();
        numbers.iter().all(|number| *number == first).then_some(Self::Constant(first))
    }

    pub fn of_integers(integers: &[u64]) -> anyhow::Result<Self> {
        Ok(match Self::constant(integers) {
            Some(constant) => constant,
            None => {
                // Times are in microseconds, and mostly whole seconds or milliseconds.
                let is_multiple = |base: &u64| integers.iter().all(|one| one.is_multiple_of(*base));
                let base = [1_000_000, 1000].into_iter().find(is_multiple);
                let mode = base.map_or(ModeSpec::Classic, ModeSpec::TryIntMult);
                Self::Integers(simple_compress(integers, &config(mode))?.into())
            }
        })
    }

    /// `earlier` has the numbers of the columns before it.
    pub fn of_floats(floats: &[u64], earlier: &[Vec<u64>]) -> anyhow::Result<Self> {
        if let Some((places, digits)) = as_decimals(floats) {
            let compressed = simple_compress(&digits, &config(ModeSpec::Classic))?;
            return Ok(Self::Decimals(places, compressed.into()));
        }
        // A fuel's heat is its flow times a constant.
        let mut nearest = earlier.iter().enumerate().rev().take(MAX_COLUMNS_COMPARED);
        if let Some((position, (factor, errors))) =
            nearest.find_map(|(position, other)| Some((position, as_multiples(floats, other)?)))
        {
            let config = config(ModeSpec::Classic).with_delta_spec(DeltaSpec::NoOp);
            return Ok(Self::Scaled(position, factor, simple_compress(&errors, &config)?.into()));
        }
        let floats = Vec::from_iter(floats.iter().copied().map(f64::from_bits));
        Ok(Self::Floats(simple_compress(&floats, &config(ModeSpec::Auto))?.into()))
    }

    /// Returns the column's first `count` numbers. `earlier` has those of the columns before it.
    pub fn unpack(&self, count: usize, earlier: &[Vec<u64>]) -> anyhow::Result<Vec<u64>> {
        Ok(match self {
            Self::Constant(number) => vec![*number; count],
            Self::SameAs(position) => earlier.get(*position).context("no such column")?.clone(),
            Self::Integers(bytes) => decompress(bytes, count)?,
            Self::Decimals(places, bytes) => {
                let power = POWERS_OF_TEN.get(*places).context("too many decimal places")?;
                let digits = decompress::<i64>(bytes, count)?.into_iter();
                digits.map(|digits| (digits as f64 / power).to_bits()).collect()
            }
            Self::Scaled(position, factor, bytes) => {
                let other = earlier.get(*position).context("no such column")?;
                let errors = decompress::<i64>(bytes, count)?.into_iter();
                errors
                    .zip(other)
                    .map(|(error, bits)| {
                        scaled(*bits, *factor).to_bits().wrapping_add_signed(error)
                    })
                    .collect()
            }
            Self::Floats(bytes) => {
                decompress::<f64>(bytes, count)?.into_iter().map(f64::to_bits).collect()
            }
        })
    }
}
