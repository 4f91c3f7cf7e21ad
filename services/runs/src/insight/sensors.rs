//! Assesses each sensor's health, and finds when a fault began by reading few runs.

use std::collections::BTreeMap;

use contracts::Timestamp;
use domain::{Binding, Bindings, RunBody, SensorFault, SensorHealth, SensorState};
use thermo::{Input, InputSet, Status};

use crate::model::{TimeRange, uncovered};

/// The first step back from the runs that were read. Each further one doubles the distance.
const FIRST_STEP_SECONDS: i64 = 60;
const NO_READING: &str = "the unit has no recent reading";

/// A run in an excerpt of the history.
pub struct ExcerptRun {
    pub body: RunBody,
    /// The inputs that it should have a value of.
    pub expected: InputSet,
    pub stale_at: Timestamp,
}

/// The parts of a group's history that have been read.
#[derive(Default)]
pub struct Excerpts {
    runs: BTreeMap<Timestamp, ExcerptRun>,
    /// The ranges whose runs are all in `runs`, sorted by their starts.
    ranges: Vec<TimeRange>,
}

/// The sensors' health, as far as the excerpts show it.
pub struct Assessment {
    pub items: Vec<SensorHealth>,
    /// The time to read next, if a fault may have begun earlier than it says.
    pub read_next: Option<Timestamp>,
}

#[derive(Clone, Copy)]
struct Sensor {
    input: Input,
    is_optional: bool,
    /// For one key of a mean: its position in the binding.
    probe: Option<u8>,
}

impl Sensor {
    fn fault_in(self, run: &ExcerptRun) -> Option<SensorFault> {
        let Some(probe) = self.probe else {
            let fault = run.body.fault_of(self.input, self.is_optional);
            return fault.filter(|_| run.expected.contains(self.input));
        };
        let mut left_out = run.body.left_out_of_means();
        let own = left_out.find(|(input, position, _)| (*input, *position) == (self.input, probe));
        own.map(|(.., doubt)| SensorFault::Doubted(doubt))
    }
}

fn is_idle(run: &ExcerptRun) -> bool {
    run.body.balance.status == Status::Idle
}

impl Excerpts {
    pub fn add(
        &mut self,
        range: TimeRange,
        runs: impl IntoIterator<Item = (Timestamp, ExcerptRun)>,
    ) {
        self.runs.extend(runs);
        self.ranges.push(range);
        self.ranges.sort_by_key(|range| range.start);
    }

    fn last_running(&self) -> Option<&ExcerptRun> {
        self.runs.values().rfind(|run| !is_idle(run))
    }

    /// The latest run's fault or, while the unit is idle, one that only its last firing shows.
    fn present_fault(&self, sensor: Sensor) -> Option<SensorFault> {
        sensor
            .fault_in(self.runs.values().next_back()?)
            .or_else(|| sensor.fault_in(self.last_running()?).filter(|fault| fault.needs_fire()))
    }

    /// The first run of the fault among those that were read, and where to look for an earlier one.
    fn onset(&self, sensor: Sensor, fault: SensorFault) -> (Timestamp, Option<Timestamp>) {
        let latest = self.runs.keys().next_back().copied().unwrap_or_default();
        let mut first = latest;
        let mut sound_at = None;
        for (at, run) in self.runs.iter().rev() {
            match sensor.fault_in(run) {
                Some(own) if own.state() == fault.state() => first = *at,
                _ if fault.needs_fire() && is_idle(run) => {}
                _ => {
                    sound_at = Some(*at);
                    break;
                }
            }
        }
        let unread = uncovered(&(sound_at.unwrap_or(Timestamp::EPOCH)..first), &self.ranges);
        let read_next = match unread.first() {
            Some(oldest) if sound_at.is_none() && oldest.start == Timestamp::EPOCH => {
                let further = Timestamp(2 * oldest.end.0 - latest.0);
                Some(further.minus_seconds(FIRST_STEP_SECONDS).max(Timestamp::EPOCH))
            }
            // What lies between two runs with the fault is taken to have it too.
            _ => {
                let longest = unread.iter().max_by_key(|part| part.end.0 - part.start.0);
                longest.map(|part| Timestamp(part.start.0.midpoint(part.end.0)))
            }
        };
        (first, read_next)
    }

    pub fn assess(&self, bindings: &Bindings, now: Timestamp) -> Assessment {
        let mut assessment = Assessment { items: Vec::new(), read_next: None };
        for (name, binding) in bindings {
            let Some(input) = Input::named(name).ok().filter(|input| input.is_number()) else {
                continue;
            };
            let whole = Sensor { input, is_optional: binding.optional == Some(true), probe: None };
            let keys = binding.with_alternatives().flat_map(|binding| binding.keys(name)).collect();
            self.assess_sensor(whole, keys, now, &mut assessment);
            for (position, key) in (0..).zip(keys_of_mean(binding, name)) {
                let probe = Sensor { probe: Some(position), ..whole };
                if self.stale_since(now).is_none() && self.present_fault(probe).is_some() {
                    self.assess_sensor(probe, vec![key], now, &mut assessment);
                }
            }
        }
        assessment
    }

    fn stale_since(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.runs.values().next_back()?.stale_at).filter(|stale_at| *stale_at < now)
    }

    fn assess_sensor(
        &self,
        sensor: Sensor,
        keys: Vec<String>,
        now: Timestamp,
        all: &mut Assessment,
    ) {
        let latest = self.runs.values().next_back();
        let stale_since = self.stale_since(now);
        let fault = self
            .present_fault(sensor)
            .filter(|fault| stale_since.is_none() || fault.state() == SensorState::Missing);
        let (state, since, reason) = match (latest, fault) {
            (None, _) => (SensorState::Missing, None, Some("the unit has no run yet".to_owned())),
            (_, Some(fault)) => {
                let (since, read_next) = self.onset(sensor, fault);
                all.read_next = all.read_next.or(read_next);
                let left_out =
                    if sensor.probe.is_some() { ", so it is left out of the mean" } else { "" };
                (fault.state(), Some(since), Some(format!("{fault}{left_out}")))
            }
            _ if stale_since.is_some() => {
                (SensorState::Missing, stale_since, Some(NO_READING.into()))
            }
            _ => (SensorState::Ok, None, None),
        };
        let is_current = stale_since.is_none() && sensor.probe.is_none();
        let value = latest.filter(|_| is_current).and_then(|run| run.body.number(sensor.input));
        let input = sensor.input.name().to_owned();
        all.items.push(SensorHealth { input, keys, state, since, reason, value });
    }
}

/// The keys that are averaged. Empty if neither the binding nor an alternative has several.
fn keys_of_mean(binding: &Binding, name: &str) -> Vec<String> {
    let mut keys = binding.with_alternatives().map(|binding| binding.keys(name));
    keys.find(|keys| keys.len() > 1).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use contracts::Value;
    use domain::MeterReading;
    use serde_json::json;
    use thermo::Input::*;
    use thermo::{Balance, Doubt, Warning};

    use super::*;

    const BOUND: InputSet = InputSet::of(&[FuelFlow, ExhaustTemp, ExhaustCo]);
    const RUNS_IN_EXCERPT: i64 = 50;

    fn time(minute: i64) -> Timestamp {
        Timestamp::YEAR_2000.plus_seconds(60 * minute)
    }

    fn run(status: Status, absent: &[Input], warnings: &[Warning]) -> RunBody {
        let present = BOUND.iter().filter(|input| !absent.contains(input));
        RunBody {
            physics_version: 1,
            inputs: present.map(|input| (input, Value::Number(7.0))).collect(),
            balance: Balance { status, warnings: warnings.to_vec(), ..Balance::default() },
            summary_data: Default::default(),
        }
    }

    fn sound() -> RunBody {
        run(Status::Ok, &[], &[])
    }

    fn without_stack() -> RunBody {
        run(Status::Incomplete, &[ExhaustTemp], &[Warning::Stale(InputSet::of(&[ExhaustTemp]))])
    }

    /// Assesses a simulated unit with one run a minute, and counts the excerpts read.
    fn assessed(
        minutes: i64,
        now: i64,
        body_at: impl Fn(i64) -> RunBody,
    ) -> (Vec<SensorHealth>, usize) {
        let bindings = json!({"fuelFlow": {"alternatives": [{"from": "Gas"}]},
            "exhaustTemp": {"from": ["A", "B", "C"], "combine": "mean"}, "exhaustCO": {"optional": true}});
        let bindings: Bindings = serde_json::from_value(bindings).unwrap();
        let mut excerpts = Excerpts::default();
        let mut next = time(minutes);
        loop {
            let minute = (next.0 - time(0).0).div_euclid(60_000_000).min(minutes - 1).max(0);
            let first = minute - minute % RUNS_IN_EXCERPT;
            let end = first + RUNS_IN_EXCERPT;
            let from = if first == 0 { Timestamp::EPOCH } else { time(first) };
            let to = if end >= minutes { Timestamp::FAR_FUTURE } else { time(end) };
            let read = |minute| {
                let stale_at = time(minute + 5);
                (time(minute), ExcerptRun { body: body_at(minute), expected: BOUND, stale_at })
            };
            excerpts.add(from..to, (first..end.min(minutes)).map(read));
            let assessment = excerpts.assess(&bindings, time(now));
            match assessment.read_next {
                Some(at) if excerpts.ranges.len() < 200 => next = at,
                _ => return (assessment.items, excerpts.ranges.len()),
            }
        }
    }

    fn faults(items: &[SensorHealth]) -> Vec<(&str, SensorState, Option<Timestamp>)> {
        let at_fault = items.iter().filter(|item| item.state != SensorState::Ok);
        at_fault.map(|item| (item.input.as_str(), item.state, item.since)).collect()
    }

    #[test]
    fn sound_sensors_have_their_keys_and_values_from_one_excerpt() {
        let (items, excerpts) = assessed(1000, 1000, |_| sound());
        assert_eq!((items.len(), faults(&items), excerpts), (3, vec![], 1));
        let fuel = items.iter().find(|item| item.input == "fuelFlow").unwrap();
        assert_eq!((fuel.keys.join(" ").as_str(), fuel.value), ("fuelFlow Gas", Some(7.0)));
    }

    #[test]
    fn the_start_of_a_long_fault_is_found_in_few_excerpts() {
        const YEAR: i64 = 525_600;
        for start in [0, 1, 123_457, YEAR - 51, YEAR - 1] {
            let body = |minute| if minute >= start { without_stack() } else { sound() };
            let (items, excerpts) = assessed(YEAR, YEAR, body);
            assert_eq!(faults(&items), [("exhaustTemp", SensorState::Missing, Some(time(start)))]);
            assert!(excerpts <= 32, "{excerpts} from {start}");
        }
    }

    #[test]
    fn an_idle_run_shows_what_is_missing_and_hides_no_doubt() {
        let body = |minute| match minute {
            ..100 => sound(),
            _ if minute % 20 >= 10 => {
                run(Status::Idle, if minute > 395 { &[ExhaustCo] } else { &[] }, &[])
            }
            _ => run(Status::Implausible, &[], &[Warning::Doubted(ExhaustTemp, Doubt::TooCold)]),
        };
        let (items, _) = assessed(400, 400, body);
        assert_eq!(faults(&items).len(), 2);
        assert!(faults(&items).contains(&("exhaustTemp", SensorState::Doubted, Some(time(100)))));
        assert!(faults(&items).contains(&("exhaustCO", SensorState::Missing, Some(time(396)))));
    }

    #[test]
    fn every_sensor_of_a_stale_unit_is_missing() {
        let (items, _) =
            assessed(100, 200, |minute| if minute >= 70 { without_stack() } else { sound() });
        for item in items {
            let since = time(if item.input == "exhaustTemp" { 70 } else { 104 });
            assert_eq!(
                (item.state, item.since, item.value),
                (SensorState::Missing, Some(since), None)
            );
        }
        assert!(
            assessed(0, 0, |_| sound()).0.iter().all(|item| item.state == SensorState::Missing)
        );
    }

    #[test]
    fn a_probe_that_is_left_out_is_listed_beside_its_mean() {
        let left_out = [Warning::LeftOutOfMean(ExhaustTemp, 1, Doubt::FarFromOthers)];
        let (items, _) = assessed(100, 100, |minute| {
            run(Status::Ok, &[], if minute >= 30 { &left_out } else { &[] })
        });
        assert_eq!(faults(&items), [("exhaustTemp", SensorState::Doubted, Some(time(30)))]);
        let probe = items.iter().find(|item| item.state == SensorState::Doubted).unwrap();
        assert_eq!((items.len(), probe.keys.join(" ").as_str()), (4, "B"));
    }

    #[test]
    fn a_meter_without_a_rate_is_sound_unless_its_step_was_ignored() {
        let stale = Warning::Stale(InputSet::of(&[FuelFlow]));
        let meter = |warnings: &[Warning]| {
            let mut body = run(Status::Incomplete, &[FuelFlow], warnings);
            let reading = MeterReading { input: FuelFlow, is_read: true, steps: Vec::new() };
            body.summary_data.meters.push(reading);
            assessed(1, 1, |_| body.clone()).0
        };
        assert_eq!(faults(&meter(std::slice::from_ref(&stale))), []);
        let ignored = meter(&[stale, Warning::MeterStepIgnored(FuelFlow)]);
        assert_eq!(faults(&ignored), [("fuelFlow", SensorState::Doubted, Some(time(0)))]);
        let excluded = meter(&[Warning::Doubted(FuelFlow, Doubt::Excluded)]);
        assert_eq!(faults(&excluded)[0].1, SensorState::Excluded);
    }
}
