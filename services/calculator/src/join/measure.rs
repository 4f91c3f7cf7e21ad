//! Measures one input at one moment: chooses its binding and keys, and judges their values.

use std::ops::Range;

use contracts::Timestamp;
use domain::Sampling;
use thermo::Warning;

use crate::inputs::{Exclusions, KeyBindings, Measurement, Track, rank};
use crate::quality;

/// The short way, for an input that has one key with a fresh and ordinary value of its own moment.
#[inline]
pub fn ordinary<'a>(
    at: Timestamp,
    bindings: &'a KeyBindings,
    positions: Range<usize>,
    tracks: &[Track],
) -> Option<Measurement<'a>> {
    let binding = &bindings.config.bound[positions.start];
    let [source] = &bindings.sources[positions.start][..] else { return None };
    let track = &tracks[source.key as usize];
    let latest = track.latest?;
    let number = latest.number?;
    let is_flow = bindings.config.flows.contains(binding.input);
    let is_ordinary = positions.len() == 1
        && binding.keys.len() == 1
        && binding.counter.is_none()
        && source.sampling == Sampling::Instant
        && latest.at >= at.minus_seconds(binding.max_age_seconds)
        && (!is_flow || number * binding.scale > 0.0)
        && quality::is_ordinary(number, &track.history.plateau);
    Some(Measurement {
        binding,
        positions,
        primary: Some(source),
        others: Vec::new(),
        is_flow,
        unit: source.unit.as_ref().filter(|_| is_ordinary)?,
        value: Some(number * binding.scale),
        factor: binding.scale,
        doubt: None,
        ending: None,
        is_ordinary,
    })
}

/// Of the input with these `positions`. The rate of a meter or an amount is still to be worked out.
pub fn general<'a>(
    at: Timestamp,
    bindings: &'a KeyBindings,
    positions: Range<usize>,
    tracks: &[Track],
    exclusions: &Exclusions,
    warnings: &mut Vec<Warning>,
) -> Measurement<'a> {
    let of = |index: usize, warnings: &mut Vec<Warning>| {
        let mut measurement = Measurement::absent(&bindings.config.bound[index], positions.clone());
        if let Err(warning) = measurement.choose_sources(at, bindings, index, tracks) {
            warnings.push(warning);
            measurement.primary = None;
            measurement.others.clear();
        }
        quality::judge_keys(&mut measurement, tracks, warnings);
        if !exclusions.is_empty() {
            measurement.exclude(at, tracks, exclusions);
        }
        measurement
    };
    if positions.len() == 1 {
        return of(positions.start, warnings);
    }
    let alternatives = positions.clone().rev().map(|index| {
        let mut own_warnings = Vec::new();
        (of(index, &mut own_warnings), own_warnings)
    });
    let merit = |(one, own_warnings): &(Measurement, Vec<Warning>)| {
        let newest = one.sources().map(|source| rank(&tracks[source.key as usize])).max();
        (one.value.is_some() && one.doubt.is_none(), newest, !own_warnings.is_empty())
    };
    let (best, own_warnings) = alternatives.max_by_key(merit).expect("an input has a binding");
    warnings.extend(own_warnings);
    best
}
