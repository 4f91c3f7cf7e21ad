//! Rebuilds a key's history from its stored values before some time, which are read newest first.

use contracts::{DeviceKey, KeyIndex, Timestamp};

use crate::inputs::history::{QUARTERS, SAMPLES, quarter_of};
use crate::inputs::{History, KeyKind, Plateau, Sample, Track};

/// After this many equal values, a key without a stored history is taken to have always had that
/// value. Otherwise a newly bound constant could cost years of readings.
const MAX_FIRST_SEARCH: usize = 20_000;

/// The search for one key.
pub struct HistorySearch {
    pub key: KeyIndex,
    /// The values that are still to be found lie before this time.
    pub before: Timestamp,
    /// The key has no value before this time.
    pub none_before: Timestamp,
    /// The newest value's plateau, with its start. A late reading inside it need not read back that far.
    known_plateau: Option<(Timestamp, Plateau)>,
    is_flow: bool,
    found: Vec<(Sample, DeviceKey)>,
    seen: usize,
    quarters: usize,
    /// How many of those found are older than the plateau of the first.
    before_plateau: usize,
}

impl HistorySearch {
    pub fn new(
        key: KeyIndex,
        track: &Track,
        span: std::ops::Range<Timestamp>,
        newest: Option<(Sample, &History)>,
    ) -> Self {
        let start = |(sample, history): (Sample, &History)| {
            (Timestamp(sample.at.0 - history.plateau.microseconds), history.plateau)
        };
        Self {
            key,
            before: span.end,
            none_before: span.start,
            known_plateau: newest.map(start),
            is_flow: track.kind != KeyKind::Other,
            found: Vec::new(),
            seen: 0,
            quarters: 0,
            before_plateau: 0,
        }
    }

    fn has_recent_values(&self) -> bool {
        self.found.len() >= SAMPLES && (!self.is_flow || self.quarters > QUARTERS)
    }

    fn remembered_plateau(&self) -> Option<(Timestamp, Plateau)> {
        let oldest = self.found.last()?.0.at;
        self.known_plateau.filter(|(start, _)| self.before_plateau == 0 && *start <= oldest)
    }

    pub fn is_complete(&self) -> bool {
        let gives_up = self.known_plateau.is_none()
            && self.before_plateau == 0
            && self.seen >= MAX_FIRST_SEARCH;
        self.has_recent_values()
            && (self.before_plateau >= SAMPLES || self.remembered_plateau().is_some() || gives_up)
    }

    /// Adds the next older value.
    pub fn add(&mut self, sample: Sample, device: DeviceKey) {
        self.before = sample.at;
        self.seen += 1;
        let later = self.found.last().map(|(later, _)| *later);
        if self.before_plateau > 0 || later.is_some_and(|later| later.number != sample.number) {
            self.before_plateau += 1;
        } else if self.found.len() > SAMPLES && (!self.is_flow || self.quarters > QUARTERS + 1) {
            // Of a long plateau only the start matters.
            self.found.pop();
        }
        self.quarters +=
            usize::from(later.is_none_or(|later| quarter_of(later.at) != quarter_of(sample.at)));
        self.found.push((sample, device));
    }

    /// Sets the track as of the newest value found. `earlier` is its state before the oldest one, and
    /// is needed unless the search is complete.
    pub fn finish(self, track: &mut Track, earlier: Option<&(Sample, History)>) {
        let remembered = self.remembered_plateau().filter(|_| self.is_complete());
        if let Some((sample, history)) = earlier.filter(|_| !self.is_complete()) {
            track.latest = Some(*sample);
            track.history = history.clone();
        }
        for (sample, device) in self.found.into_iter().rev() {
            track.push(sample, device);
        }
        if let Some(((start, plateau), latest)) = remembered.zip(track.latest) {
            track.history.plateau = Plateau { microseconds: latest.at.0 - start.0, ..plateau };
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn track(kind: KeyKind) -> Track {
        Track { kind, fresh_seconds: Some(300), ..Track::default() }
    }

    fn after(kind: KeyKind, samples: &[Sample]) -> Track {
        let mut track = track(kind);
        samples.iter().for_each(|sample| track.push(*sample, 1));
        track
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn reading_back_gives_the_history_of_reading_forward(
            stretches in prop::collection::vec((0..6, prop::sample::select(vec![1, 1, 1, 2, 40]), prop::sample::select(vec![60, 400, 5000])), 1..50),
            kind in prop::sample::select(vec![0, 1, 2]),
            cut in 0.0..1.0,
        ) {
            let kind = [KeyKind::Other, KeyKind::Flow, KeyKind::Total][kind];
            let mut samples = Vec::<Sample>::new();
            for (value, count, seconds) in stretches {
                for _ in 0..count {
                    let at = samples.last().map_or(Timestamp::YEAR_2000, |last| last.at).plus_seconds(seconds);
                    samples.push(Sample { at, number: (value > 0).then_some(f64::from(value)) });
                }
            }
            let newest = after(kind, &samples);
            let earlier = &samples[..1 + (cut * (samples.len() - 1) as f64) as usize];
            let span = Timestamp::EPOCH..Timestamp::FAR_FUTURE;
            let mut search = HistorySearch::new(0, &newest, span, newest.latest.map(|latest| (latest, &newest.history)));
            for sample in earlier.iter().rev() {
                if !search.is_complete() {
                    search.add(*sample, 1);
                }
            }
            let mut rebuilt = track(kind);
            search.finish(&mut rebuilt, None);
            prop_assert_eq!(rebuilt.history, after(kind, earlier).history);
        }
    }
}
