//! One input's value at one moment: which binding and keys serve, and what they come to.

use std::ops::Range;

use contracts::Timestamp;
use domain::{BoundInput, Combine, Sampling};
use thermo::{Doubt, Input, Unit, Warning};

use crate::exclusions::Exclusions;
use crate::freshness::is_fresh;
use crate::quality;
use crate::track::Track;
use crate::wiring::{Source, Wiring, choose, combine, rank};

pub struct Measurement<'a> {
    /// The input's own binding, or the alternative that serves.
    pub binding: &'a BoundInput,
    /// The positions of all the input's bindings.
    pub bindings: Range<usize>,
    /// The first of the sources that serve.
    pub lead: Option<&'a Source>,
    /// The others, for a mean or a sum.
    pub further: Vec<&'a Source>,
    pub is_flow: bool,
    pub unit: &'a Unit,
    /// Scaled, and in `unit`.
    pub value: Option<f64>,
    /// What one count of the keys comes to in `value`.
    pub factor: f64,
    pub doubt: Option<Doubt>,
    /// Set if the value is of a span that ends with it: its seconds, or 0 if they are not known.
    pub ending: Option<u32>,
    /// Whether its history gives no cause to look closer, as that of most values does not.
    pub is_ordinary: bool,
}

impl<'a> Measurement<'a> {
    /// The short way, for an input that has one key with a fresh and ordinary value of its own moment.
    #[inline]
    pub fn ordinary(
        at: Timestamp,
        wiring: &'a Wiring,
        bindings: Range<usize>,
        tracks: &[Track],
    ) -> Option<Self> {
        let binding = &wiring.plan.bound[bindings.start];
        let [source] = &wiring.sources[bindings.start][..] else { return None };
        let track = &tracks[source.key as usize];
        let latest = track.latest?;
        let number = latest.number?;
        let is_flow = wiring.plan.flows.contains(binding.input);
        let is_ordinary = bindings.len() == 1
            && binding.keys.len() == 1
            && binding.counter.is_none()
            && source.sampling == Sampling::Instant
            && latest.at >= at.minus_seconds(binding.max_age_seconds)
            && (!is_flow || number * binding.scale > 0.0)
            && quality::is_ordinary(number, &track.history.plateau);
        Some(Self {
            binding,
            bindings,
            lead: Some(source),
            further: Vec::new(),
            is_flow,
            unit: source.unit.as_ref().filter(|_| is_ordinary)?,
            value: Some(number * binding.scale),
            factor: binding.scale,
            doubt: None,
            ending: None,
            is_ordinary,
        })
    }

    /// Of the input with these `bindings`. The rate of a meter or an amount is still to be worked out.
    pub fn take(
        at: Timestamp,
        wiring: &'a Wiring,
        bindings: Range<usize>,
        tracks: &[Track],
        exclusions: &Exclusions,
        warnings: &mut Vec<Warning>,
    ) -> Self {
        let of = |index: usize, warnings: &mut Vec<Warning>| {
            let mut measurement = Self::absent(&wiring.plan.bound[index], bindings.clone());
            if let Err(warning) = measurement.choose_sources(at, wiring, index, tracks) {
                warnings.push(warning);
                measurement.lead = None;
                measurement.further.clear();
            }
            measurement.leave_out_doubted(tracks, warnings);
            if !exclusions.is_empty() {
                measurement.exclude(at, tracks, exclusions);
            }
            measurement
        };
        if bindings.len() == 1 {
            return of(bindings.start, warnings);
        }
        let alternatives = bindings.clone().rev().map(|index| {
            let mut own_warnings = Vec::new();
            (of(index, &mut own_warnings), own_warnings)
        });
        let merit = |(one, own_warnings): &(Self, Vec<Warning>)| {
            let newest = one.sources().map(|source| rank(&tracks[source.key as usize])).max();
            (one.value.is_some() && one.doubt.is_none(), newest, !own_warnings.is_empty())
        };
        let (best, own_warnings) = alternatives.max_by_key(merit).expect("an input has a binding");
        warnings.extend(own_warnings);
        best
    }

    fn absent(binding: &'a BoundInput, bindings: Range<usize>) -> Self {
        Self {
            binding,
            bindings,
            lead: None,
            further: Vec::new(),
            is_flow: is_flow(binding.input),
            unit: &binding.unit,
            value: None,
            factor: binding.scale,
            doubt: None,
            ending: None,
            is_ordinary: false,
        }
    }

    pub fn input(&self) -> Input {
        self.binding.input
    }

    /// Whether it is a flow of something bought.
    pub fn is_source(&self) -> bool {
        self.input().bought_as().is_some()
    }

    /// Whether it is the flow that the useful heat goes into.
    pub fn is_load(&self) -> bool {
        matches!(self.input(), Input::WetFeed | Input::SteamFlow | Input::WaterFlow)
    }

    pub fn sources(&self) -> impl Iterator<Item = &'a Source> + Clone {
        self.lead.into_iter().chain(self.further.iter().copied())
    }

    pub fn sampling(&self) -> Sampling {
        self.lead.map(|lead| lead.sampling).or(self.binding.sampling).unwrap_or(Sampling::Instant)
    }

    fn choose_sources(
        &mut self,
        at: Timestamp,
        wiring: &'a Wiring,
        index: usize,
        tracks: &[Track],
    ) -> Result<(), Warning> {
        let binding = self.binding;
        for place in 0..binding.keys.len() {
            let present = wiring.sources[index].iter().filter(|source| {
                source.place == place
                    && is_fresh(at, &wiring.plan, binding, source, &tracks[source.key as usize])
            });
            let Some(source) = choose(binding, present, tracks)? else { continue };
            match (&source.unit, self.lead) {
                (Some(unit), None) => {
                    self.unit = unit;
                    self.lead = Some(source);
                }
                (Some(unit), Some(_)) if unit.is_same_as(self.unit) => self.further.push(source),
                _ => return Err(Warning::StatedUnitUnfit(binding.input)),
            }
        }
        Ok(())
    }

    /// A mean goes on without a doubted key while it has others. Anything else is then in doubt.
    fn leave_out_doubted(&mut self, tracks: &[Track], warnings: &mut Vec<Warning>) {
        let Some(lead) = self.lead else { return };
        let number = |source: &Source| tracks[source.key as usize].number();
        self.value = combine(self.binding, self.sources().filter_map(number));
        if self.further.is_empty() {
            self.doubt = quality::judge_key(self, lead, tracks);
            return;
        }
        let judged: Vec<_> = self
            .sources()
            .map(|source| (source, quality::judge_key(self, source, tracks)))
            .collect();
        let Some(doubt) = judged.iter().find_map(|(_, doubt)| *doubt) else { return };
        let mut sound =
            judged.iter().filter(|(_, doubt)| doubt.is_none()).map(|(source, _)| *source);
        let Some(first) = sound.next().filter(|_| self.binding.combine == Combine::Mean) else {
            self.doubt = Some(doubt);
            return;
        };
        self.lead = Some(first);
        self.further = sound.collect();
        self.value = combine(self.binding, self.sources().filter_map(number));
        warnings.extend(judged.iter().filter_map(|(source, doubt)| {
            Some(Warning::LeftOutOfMean(self.input(), source.place as u8, (*doubt)?))
        }));
    }

    /// A value from an excluded time is not held beyond it either.
    fn exclude(&mut self, at: Timestamp, tracks: &[Track], exclusions: &Exclusions) {
        let polled = self.sources().filter(|source| source.is_polled());
        let sent = polled.filter_map(|source| Some(tracks[source.key as usize].latest?.at));
        if sent.chain([at]).any(|at| exclusions.cover(self.input(), at)) {
            self.doubt = Some(Doubt::Excluded);
        }
    }
}

/// Whether the input is so much an hour.
pub fn is_flow(input: Input) -> bool {
    !input.declaration().quantity.amounts().is_empty() && input != Input::IdleBelow
}
