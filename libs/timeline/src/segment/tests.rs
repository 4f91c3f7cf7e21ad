//! Tests that a segment gives back what went into it, and how small it is.

use contracts::Value;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Block;

type Sample = (i64, Value, (Option<f64>, u64, String));

fn read(fields: &mut Fields) -> postcard::Result<()> {
    fields.integer()?;
    fields.value()?;
    fields.any::<(Option<f64>, u64, String)>()
}

fn timed(entries: impl IntoIterator<Item = Vec<u8>>) -> Vec<Entry<Vec<u8>>> {
    (0..).map(|step: i64| Timestamp::YEAR_2000.plus_seconds(30 * step)).zip(entries).collect()
}

fn packed(samples: impl IntoIterator<Item = Sample>) -> Vec<Entry<Vec<u8>>> {
    timed(samples.into_iter().map(|sample| postcard::to_stdvec(&sample).unwrap()))
}

fn segment(entries: &[Entry<Vec<u8>>]) -> Block {
    Block::new(Timestamp::EPOCH, Segment::pack(&"ab", entries, read).unwrap())
}

fn entries_of(block: &Block) -> Vec<Entry<Vec<u8>>> {
    let (header, entries) = block.unpack::<&str>().unwrap();
    assert_eq!(header, "ab");
    entries.into_iter().map(|(at, entry)| (at, entry.to_vec())).collect()
}

fn wandering(count: i64) -> Vec<Entry<Vec<u8>>> {
    packed((0..count).map(|step| {
        let number = (8000 + step * step % 61) as f64 / 100.0;
        (step, Value::Number(number), (Some(number), 30_000_000, "batch 7".into()))
    }))
}

/// Samples whose floats are all of one kind, so that each kind of column occurs.
fn samples() -> impl Strategy<Value = Vec<Sample>> {
    let kinds: [fn(u64) -> f64; 5] = [
        |seed| (seed % 20_000) as f64 / 100.0 - 100.0,
        |seed| (seed % 9_000_000) as f64 / 10_f64.powi((seed % 9) as i32),
        |seed| f64::from(f32::from_bits(seed as u32)),
        |seed| [0.0, -0.0, 1e300, f64::NAN, f64::INFINITY, 5e-324][seed as usize % 6],
        f64::from_bits,
    ];
    let seeds = prop::collection::vec((any::<i64>(), any::<u64>(), any::<u64>(), 0..20), 0..150);
    (prop::sample::select(kinds.to_vec()), seeds).prop_map(|(float, seeds)| {
        let sample = |(integer, one, other, oddity): (i64, u64, u64, i32)| {
            let value = match oddity {
                0 => Value::Text("Bad".into()),
                _ => Value::Number(float(one)),
            };
            let text = if oddity == 1 { "8 bytes." } else { "" };
            (integer, value, ((oddity != 2).then(|| float(other)), other, text.to_owned()))
        };
        seeds.into_iter().map(sample).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..ProptestConfig::with_cases(200)
    })]

    #[test]
    fn every_number_comes_back_bit_for_bit(samples in samples()) {
        let entries = packed(samples);
        prop_assert_eq!(entries_of(&segment(&entries)), entries);
    }

    #[test]
    fn entries_that_do_not_fit_their_fields_come_back_too(
        tails in prop::collection::vec(prop::collection::vec(prop::sample::select(vec![0, 1, 0x80, 0xff]), 0..4), 0..400),
    ) {
        let entries = timed(tails.into_iter().map(|tail| [&[2, 16][..], &tail].concat()));
        prop_assert_eq!(entries_of(&segment(&entries)), entries);
    }
}

#[test]
fn a_value_that_jitters_takes_about_a_byte_and_its_copy_nothing() {
    let bytes = segment(&wandering(1000)).data.len();
    assert!(bytes < 1200, "{bytes}");
}

#[test]
fn a_multiple_of_a_value_takes_a_few_bits() {
    let entries = packed((0..1000).map(|step| {
        let flow = (8000 + step * step % 61) as f64 / 100.0;
        (step, Value::Number(flow), (Some(flow * 52_013.7 / 3600.0), 1, String::new()))
    }));
    let block = segment(&entries);
    assert!(block.data.len() < 1600, "{}", block.data.len());
    assert_eq!(entries_of(&block), entries);
}

#[test]
fn what_was_read_before_is_left_out_of_either_kind_of_block() {
    let all = wandering(100);
    for mut block in [segment(&all), Block::pack(Timestamp::EPOCH, &"ab", &all).unwrap()] {
        block.read_from = all[60].0;
        assert_eq!(block.header_and_times::<&str>().unwrap().1.len(), 40);
        block.narrow(Timestamp::EPOCH, 16, usize::MAX).unwrap();
        assert_eq!(entries_of(&block), all[60..]);
    }
}

#[test]
fn a_narrowed_segment_has_the_entries_around_a_time() {
    let mut all = wandering(100);
    all[40].1 = vec![0xff];
    all[49].1 = vec![0xff, 0];
    let mut block = segment(&all);
    assert_eq!(block.narrow(all[50].0, 2, 3).unwrap(), Some(all[53].0));
    assert_eq!((block.starts_at, entries_of(&block)), (all[48].0, all[48..53].to_vec()));

    let mut block = segment(&all);
    assert_eq!(block.narrow(all[1].0, 5, usize::MAX).unwrap(), None);
    assert_eq!((block.starts_at, entries_of(&block)), (Timestamp::EPOCH, all));
}

#[test]
fn a_damaged_segment_is_an_error() {
    let whole = segment(&wandering(100));
    for length in 1..whole.data.len() {
        let cut_short = Block::new(Timestamp::EPOCH, whole.data[..length].to_vec());
        assert!(cut_short.unpack::<&str>().is_err(), "{length}");
    }
}

#[test]
fn a_block_with_any_number_made_huge_is_read_or_refused() {
    let mut entries = wandering(100);
    entries[40].1 = vec![0xff];
    let plain = Block::pack(Timestamp::YEAR_2000, &"ab", &entries[..3]).unwrap();
    for whole in [segment(&entries), plain] {
        let read = |(position, huge): (usize, u64)| {
            let huge = postcard::to_stdvec(&huge).unwrap();
            let data = [&whole.data[..position], &huge, &whole.data[position + 1..]].concat();
            Block::new(whole.starts_at, data)
                .unpack::<&str>()
                .map(|(_, entries)| entries.len())
                .ok()
        };
        let changes = (0..whole.data.len()).flat_map(|at| [(at, 127), (at, u64::MAX / 2)]);
        let counts = Vec::from_iter(changes.map(read));
        assert!(counts.contains(&None) && counts.iter().flatten().all(|count| *count <= 127));
    }
}
