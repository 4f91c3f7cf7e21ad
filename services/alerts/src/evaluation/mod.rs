//! Judges runs by a rule, and says which alerts to raise or resolve. It does no I/O.

mod breach;
mod state;

use domain::{LiveRun, LiveRuns, RunBody, SensorFault};
use thermo::Input;

pub use self::breach::Transition;
use self::state::Durations;
pub use self::state::RuleState;
use crate::alert::Finding;
use crate::rule::{Condition, RunView, Sensors, Verdict};

/// Advances a rule's state by one run, and returns the alerts to raise or resolve.
/// `run` is one of `live`, and `body` is its unpacked body.
pub fn evaluate(
    condition: &Condition,
    hold_seconds: i32,
    state: &mut RuleState,
    live: &LiveRuns,
    run: &LiveRun,
    body: &RunBody,
) -> Vec<(Transition, Finding)> {
    let durations =
        Durations { hold_seconds, fresh_seconds: body.fresh_seconds(live.max_age_seconds) };
    let mut window = condition.needs_window().then(|| state.window.take().unwrap_or_default());
    if let Some(window) = &mut window {
        window.add(run.timestamp, body, live.max_age_seconds);
    }
    let view = RunView { run: body, constants: &live.constants, window: window.as_ref() };
    let was_overtaken = state.was_overtaken(run);
    let evaluation = Evaluation { state, run, view, durations };
    let transitions = match (condition, was_overtaken) {
        (Condition::Sensors(sensors), false) => evaluation.sensors_in_order(*sensors),
        (Condition::Sensors(sensors), true) => evaluation.sensors_overtaken(*sensors),
        (_, false) => Vec::from_iter(evaluation.run_in_order(condition)),
        (_, true) => evaluation.run_overtaken(condition),
    };
    state.window = window;
    transitions
}

/// One run being judged by one rule. A rule on sensors judges each input, any other the whole run.
struct Evaluation<'a> {
    state: &'a mut RuleState,
    run: &'a LiveRun,
    view: RunView<'a>,
    durations: Durations,
}

impl Evaluation<'_> {
    fn run_in_order(self, condition: &Condition) -> Option<(Transition, Finding)> {
        let verdict = condition.judge(self.view);
        // A run without the figure is not admitted, or it would block earlier ones that have it.
        if verdict == Verdict::Unknown {
            self.state.idle = false;
            return None;
        }
        if !self.state.admit(self.run) {
            return None;
        }
        self.state.idle = self.view.is_at_rest();
        let transition = self.state.advance(verdict, self.durations)?;
        Some((transition, condition.finding(self.view, transition != Transition::Resolve)))
    }

    fn run_overtaken(self, condition: &Condition) -> Vec<(Transition, Finding)> {
        let verdict = condition.judge(self.view);
        if verdict == Verdict::Unknown {
            return Vec::new();
        }
        let transitions = self.state.insert_overtaken(self.run, None, verdict, self.durations);
        let finding = || condition.finding(self.view, verdict != Verdict::Clear);
        transitions.into_iter().map(|each| describe_overtaken(each, verdict, finding())).collect()
    }

    fn sensors_in_order(self, sensors: Sensors) -> Vec<(Transition, Finding)> {
        let Self { state, run, view, durations } = self;
        if !state.admit(run) {
            return Vec::new();
        }
        state.idle = view.is_at_rest();
        let at_fault = state.inputs_at_fault();
        let judge = |input: Input| {
            let check = sensors.check(view, input);
            let verdict = check.verdict(state.fault_needs_fire(input));
            let needs_fire = check.fault.is_some_and(SensorFault::needs_fire);
            let transition = state.advance_sensor(input.name(), verdict, needs_fire, durations)?;
            Some((transition, check.finding()))
        };
        sensors.inputs_to_check(view, at_fault).iter().filter_map(judge).collect()
    }

    fn sensors_overtaken(self, sensors: Sensors) -> Vec<(Transition, Finding)> {
        let Self { state, run, view, durations } = self;
        let mut found = Vec::new();
        for input in sensors.inputs_to_check(view, state.inputs_at_fault()).iter() {
            let check = sensors.check(view, input);
            let verdict = check.verdict(state.fault_needs_fire(input));
            for transition in state.insert_overtaken(run, Some(input.name()), verdict, durations) {
                found.push(describe_overtaken(transition, verdict, check.finding()));
            }
        }
        found
    }
}

/// Pairs a transition with the overtaken run's finding. If that run is not clear, it was a later
/// run that resolved the alert, so the overtaken run's value and summary do not apply.
fn describe_overtaken(
    transition: Transition,
    verdict: Verdict,
    mut finding: Finding,
) -> (Transition, Finding) {
    if transition == Transition::Resolve && verdict != Verdict::Clear {
        finding.value = None;
        finding.summary = "A later reading is back to normal".to_owned();
    }
    (transition, finding)
}

#[cfg(test)]
mod tests {
    use contracts::{GroupId, Timestamp, Value};
    use domain::Hold;
    use serde_json::json;
    use thermo::Input::*;
    use thermo::{CalculationType, Doubt, Parameters, Side, Warning};

    use super::*;
    use crate::rule::RuleTerms;

    /// The fuel flow in kg/h at which the simulated boiler is 82 % efficient.
    const STEADY_FUEL: f64 = 560.0;

    /// A simulated boiler's run, in which `stale` have no value.
    fn boiler(fuel_flow: f64, stale: &[Input]) -> RunBody {
        let is_off = fuel_flow == 0.0;
        let typed = json!({"fuel": "natural-gas", "fuelFlow": fuel_flow, "ambientTemp": 20,
            "steamFlow": 10_000, "steamPressure": 1000, "feedwaterTemp": 105,
            "exhaustTemp": if is_off { 45 } else { 210 }, "exhaustO2": if is_off { 20.9 } else { 3.0 }});
        let typed = serde_json::from_value(typed).unwrap();
        let mut parameters = Parameters::parse(CalculationType::Boiler, &typed).unwrap();
        stale.iter().for_each(|input| parameters.mark_stale(*input));
        let mut balance = parameters.balance();
        if is_off || balance.items.total(Side::Useful) > 1.05 * balance.bought() {
            balance.accept_stored_heat(&parameters);
        }
        let measured = [FuelFlow, SteamFlow, ExhaustTemp, ExhaustO2].into_iter().collect();
        let inputs = parameters.canonical(measured).into_iter();
        RunBody {
            physics_version: 1,
            inputs: inputs.map(|(input, value)| (input, Value::Number(value))).collect(),
            balance,
            summary_data: Default::default(),
        }
    }

    /// The fuel flow of a burner that is on for half of every 20 minutes, and averages `mean_fuel`.
    fn on_off(minute: i64, mean_fuel: f64) -> f64 {
        if minute % 20 < 10 { 2.0 * mean_fuel } else { 0.0 }
    }

    /// Evaluates a run for each minute, and returns the minute and summary of each transition.
    fn transitions(
        mut terms: serde_json::Value,
        minutes: impl Iterator<Item = i64>,
        body_at: impl Fn(i64) -> RunBody,
    ) -> Vec<(i64, String)> {
        let group = GroupId(uuid::Uuid::nil());
        terms["name"] = json!("Rule");
        terms["groupId"] = json!(group);
        let terms: RuleTerms = serde_json::from_value(terms).unwrap();
        let condition = terms.condition().ok().unwrap();
        let live =
            LiveRuns { group, max_age_seconds: 300, constants: Vec::new(), runs: Vec::new() };
        let mut state = RuleState::default();
        let mut all = Vec::new();
        for minute in minutes {
            let at = Timestamp::YEAR_2000.plus_seconds(60 * minute);
            let run = LiveRun { timestamp: at, received_at: at, revision: 1, body: Vec::new() };
            // The state is stored and loaded between two runs.
            state = serde_json::from_str(&serde_json::to_string(&state).unwrap()).unwrap();
            let body = body_at(minute);
            let found = evaluate(&condition, terms.hold_seconds(), &mut state, &live, &run, &body);
            all.extend(found.into_iter().map(|(_, finding)| (minute, finding.summary)));
        }
        all
    }

    #[test]
    fn a_cycling_burner_raises_an_efficiency_alert_only_when_its_cycles_get_worse() {
        let body = |minute| {
            let mean = if (300..500).contains(&minute) { 1.3 * STEADY_FUEL } else { STEADY_FUEL };
            boiler(on_off(minute, mean), &[])
        };
        for metric in ["efficiency", "windowEfficiency", "result.efficiencyLhv"] {
            let found = transitions(json!({"metric": metric, "below": 0.75}), 10..700, body);
            let [(raised_at, raised), (resolved_at, _)] = &found[..] else { panic!("{found:?}") };
            assert!(
                (300..380).contains(raised_at) && (500..580).contains(resolved_at),
                "{found:?}"
            );
            assert!(raised.contains("over the last hour is"), "{raised}");
        }
    }

    #[test]
    fn a_steady_unit_s_efficiency_is_judged_run_by_run() {
        let body = |minute| boiler(if minute == 90 { 800.0 } else { STEADY_FUEL }, &[]);
        let found = transitions(json!({"metric": "efficiency", "below": 0.75}), 0..120, body);
        assert_eq!(Vec::from_iter(found.iter().map(|(minute, _)| *minute)), [90, 91]);
    }

    #[test]
    fn a_burner_s_pauses_end_no_alert() {
        let body = |minute| boiler(on_off(minute, STEADY_FUEL), &[ExhaustO2]);
        for (terms, raised_at) in [
            (json!({"metric": "inputs.exhaustTemp", "above": 200}), 0),
            (json!({"statuses": ["incomplete"], "forSeconds": 900}), 20),
            (json!({"sensors": "all", "forSeconds": 900}), 20),
        ] {
            let found = transitions(terms, 0..100, body);
            assert!(matches!(found[..], [(minute, _)] if minute == raised_at), "{found:?}");
        }
    }

    #[test]
    fn a_slow_source_s_breach_holds_from_row_to_row() {
        let body = |until_next| {
            let mut body = boiler(STEADY_FUEL, &[]);
            body.summary_data.timing.hold =
                Some(Hold { until_next, before_gap: 7200, ..Hold::usual(300) });
            body
        };
        let terms = || json!({"metric": "inputs.exhaustTemp", "above": 200, "forSeconds": 14_400});
        assert_eq!(transitions(terms(), (0..600).step_by(120), |_| body(10_800))[0].0, 240);
        assert_eq!(transitions(terms(), (0..1200).step_by(240), |_| body(10_800)), []);
    }

    #[test]
    fn each_sensor_at_fault_has_its_own_alert_with_its_cause() {
        let body = |minute| {
            let doubted = (10..60).contains(&minute).then_some(ExhaustTemp);
            let is_off = (30..40).contains(&minute);
            let stale = (20..35).contains(&minute).then_some(ExhaustO2);
            let absent = Vec::from_iter(doubted.filter(|_| !is_off).into_iter().chain(stale));
            let mut body = boiler(if is_off { 0.0 } else { STEADY_FUEL }, &absent);
            if let Some(input) = doubted.filter(|_| !is_off) {
                body.balance.record_doubt(input, Doubt::TooCold);
            }
            if minute >= 70 {
                body.balance.warnings.push(Warning::LeftOutOfMean(ExhaustTemp, 1, Doubt::Spike));
            }
            body
        };
        let expected = [
            (15, format!("Exhaust temp is doubted: {}", Doubt::TooCold)),
            (25, format!("{} is missing: it has no fresh value", ExhaustO2.label())),
            (35, format!("{} is sound again", ExhaustO2.label())),
            (60, "Exhaust temp is sound again".to_owned()),
            (75, format!("Exhaust temp: key 2 of its binding is left out, since {}", Doubt::Spike)),
        ];
        assert_eq!(transitions(json!({"sensors": "all"}), 0..80, body), expected);
        assert_eq!(transitions(json!({"sensors": ["exhaustO2"]}), 0..80, body), expected[1..3]);
    }

    #[test]
    fn an_optional_input_may_be_absent_unless_the_rule_names_it() {
        let body = |_| boiler(STEADY_FUEL, &[]);
        assert_eq!(transitions(json!({"sensors": "all"}), 0..10, body), []);
        assert_eq!(transitions(json!({"sensors": ["exhaustCO"]}), 0..10, body)[0].0, 5);
    }
}
