//! One input's value at one moment: which binding and keys serve, and what they come to.

use std::ops::Range;

use contracts::Timestamp;
use domain::{BoundInput, Sampling};
use thermo::{Doubt, Input, Unit, Warning};

use super::bindings::{Source, Wiring, choose};
use super::config::is_flow;
use super::exclusions::Exclusions;
use super::freshness::is_fresh;
use super::track::Track;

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
    pub fn absent(binding: &'a BoundInput, bindings: Range<usize>) -> Self {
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

    pub fn choose_sources(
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

    /// A value from an excluded time is not held beyond it either.
    pub fn exclude(&mut self, at: Timestamp, tracks: &[Track], exclusions: &Exclusions) {
        let polled = self.sources().filter(|source| source.is_polled());
        let sent = polled.filter_map(|source| Some(tracks[source.key as usize].latest?.at));
        if sent.chain([at]).any(|at| exclusions.cover(self.input(), at)) {
            self.doubt = Some(Doubt::Excluded);
        }
    }
}
