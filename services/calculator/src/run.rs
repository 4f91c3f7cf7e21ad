//! From the values carried forward to one run.

use contracts::{
    BatchNote, BoundInput, Combine, Counter, Entries, KeyIndex, MeterReading, MeterStep, RunBody,
    Timestamp, Value,
};
use thermo::{CHARGE, Input, InputSet, PHYSICS_VERSION, Parameters, Unit, Warning};

use crate::join::{Join, Track, batch_name};
use crate::meter_step::Limits;
use crate::moment::Moment;
use crate::plan::Plan;
use crate::wiring::{Source, Wiring, choose, combine};

pub struct Draft {
    at: Timestamp,
    parameters: Parameters,
    warnings: Vec<Warning>,
    entries: Entries,
    /// The unit of each meter's steps, which are in its own counts until the run is finished.
    meter_units: Vec<Unit>,
    /// What this moment adds to the charge of its batch.
    charge: Vec<(Input, f64)>,
}

impl Draft {
    pub fn measured(at: Timestamp, wiring: &Wiring, tracks: &mut [Track]) -> Option<Self> {
        let mut draft = Self {
            at,
            parameters: wiring.plan.constants.clone()?,
            warnings: Vec::new(),
            entries: Entries::default(),
            meter_units: Vec::new(),
            charge: Vec::new(),
        };
        let mut chosen = Vec::new();
        for (binding, sources) in wiring.plan.bound.iter().zip(&wiring.sources) {
            let since = at.minus_seconds(binding.max_age_seconds);
            let fresh = |key: KeyIndex| {
                tracks[key as usize].latest.filter(|sample| sample.at >= since)?.number
            };
            let unit = choose(binding, sources, |key| fresh(key).is_some(), &mut chosen)
                .unwrap_or_else(|warning| {
                    draft.warnings.push(warning);
                    chosen.clear();
                    binding.unit
                });
            let value = match binding.counter {
                None => combine(binding, chosen.iter().filter_map(|key| fresh(*key))),
                Some(counter) => {
                    draft.read_meters(binding, &limits(binding, counter, &unit), &chosen, tracks)
                }
            };
            draft.meter_units.extend(binding.counter.map(|_| unit));
            match value {
                Some(value) => draft.parameters.measure(binding.input, value, &unit),
                None if binding.optional => draft.parameters.remove(binding.input),
                None => draft.parameters.mark_stale(binding.input),
            }
        }
        Some(draft)
    }

    fn read_meters(
        &mut self,
        binding: &BoundInput,
        limits: &Limits,
        chosen: &[KeyIndex],
        tracks: &mut [Track],
    ) -> Option<f64> {
        let (at, since) = (self.at, self.at.minus_seconds(binding.max_age_seconds));
        let rates: Vec<_> = chosen
            .iter()
            .filter_map(|key| tracks[*key as usize].trail.rate(at, since, limits))
            .collect();
        if rates.iter().any(|rate| rate.is_in_doubt) {
            self.warnings.push(Warning::MeterStepIgnored(binding.input));
        }
        let weight = binding.scale
            / if binding.combine == Combine::Mean { binding.keys.len() as f64 } else { 1.0 };
        let step = |(since, counts): (Timestamp, f64)| MeterStep {
            microseconds: at.0 - since.0,
            amount: counts * weight,
            kwh: None,
        };
        self.entries.meters.push(MeterReading {
            input: binding.input,
            is_read: rates.len() == binding.keys.len()
                && rates.iter().all(|rate| !rate.is_in_doubt),
            steps: rates.iter().filter_map(|rate| rate.step).map(step).collect(),
        });
        combine(binding, rates.iter().filter_map(|rate| rate.hourly))
    }

    pub fn place_in_batch(&mut self, moment: &Moment, wiring: &Wiring, join: &Join) {
        let Some(batch_key) = join.batch_key else { return };
        let since = self.at.minus_seconds(wiring.plan.max_age_seconds);
        let is_fresh =
            join.tracks[batch_key as usize].latest.is_some_and(|sample| sample.at >= since);
        self.entries.batch = (is_fresh && !join.batch.is_empty()).then(|| join.batch.clone());
        self.entries.kiln_is_empty = is_fresh && join.batch.is_empty();
        for device in moment.devices() {
            let sent = |wanted: KeyIndex| {
                moment.values_of(device).find(|(key, _)| *key == wanted).map(|(_, value)| value)
            };
            let charge = charge_in(wiring, |key| sent(key)?.number());
            match sent(batch_key)
                .map(batch_name)
                .filter(|batch| !batch.is_empty() && !join.speaks_for_kiln(moment, device))
            {
                Some(batch) => self
                    .entries
                    .notes
                    .extend((!charge.is_empty()).then_some(BatchNote { batch, charge })),
                None => {
                    self.charge.retain(|(old, _)| charge.iter().all(|(new, _)| new != old));
                    self.charge.extend(charge);
                }
            }
        }
    }

    pub fn finish(mut self, plan: &Plan) -> RunBody {
        for (meter, unit) in self
            .entries
            .meters
            .iter_mut()
            .zip(&self.meter_units)
            .filter(|(meter, _)| !meter.steps.is_empty())
        {
            let (amount, kwh) = self.parameters.worth_of_one(meter.input, unit);
            meter.steps.retain(|_| amount.is_some());
            for step in &mut meter.steps {
                (step.kwh, step.amount) =
                    (kwh.map(|kwh| kwh * step.amount), amount.unwrap_or(0.0) * step.amount);
            }
        }
        if self.entries.batch.is_some() {
            self.parameters.enter_batch();
        } else {
            self.charge.clear();
        }
        let mut inputs = self.parameters.canonical(plan.varying);
        inputs.extend(self.charge);
        let mut balance = self.parameters.balance();
        balance.warnings.extend(self.warnings);
        RunBody {
            physics_version: PHYSICS_VERSION,
            inputs: inputs
                .into_iter()
                .map(|(input, value)| (input, Value::Number(value)))
                .collect(),
            balance,
            entries: self.entries,
        }
    }
}

/// `unit` is that of the meter's counts, once they are scaled.
fn limits(binding: &BoundInput, counter: Counter, unit: &Unit) -> Limits {
    let in_counts = |hourly: f64, given_in: &Unit| hourly * given_in.size_in(unit) / binding.scale;
    Limits {
        modulus: counter.modulus,
        max_rate: counter.max_rate.map(|hourly| in_counts(hourly, &binding.unit)),
        ceiling: in_counts(binding.input.declaration().max, &Unit::CANONICAL),
        window_seconds: counter.window(),
    }
}

/// The inputs of a charge among one device's values, in canonical units.
fn charge_in(wiring: &Wiring, sent: impl Fn(KeyIndex) -> Option<f64>) -> Vec<(Input, f64)> {
    let mut chosen = Vec::new();
    let of_charge = wiring.plan.bound.iter().zip(&wiring.sources).filter(|(binding, _)| {
        (CHARGE - InputSet::of(&[Input::CycleTime])).contains(binding.input)
    });
    let read = |(binding, sources): (&BoundInput, &Vec<Source>)| {
        let unit = choose(binding, sources, |key| sent(key).is_some(), &mut chosen).ok()?;
        let value = unit.apply(combine(binding, chosen.iter().filter_map(|key| sent(*key)))?);
        value.is_finite().then_some((binding.input, value))
    };
    of_charge.filter_map(read).collect()
}
