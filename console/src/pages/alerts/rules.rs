//! The pages of alert rules. Users type limits in their own units, and durations in minutes.

use contracts::{Role, Severity, Timestamp, wording};
use domain::Metric;
use notation::{Units, input_labels, number, round_for_form};
use serde::Deserialize;
use serde_json::{Value, json};
use thermo::{Input, Quantity, Unit};
use uuid::Uuid;

use crate::api::{Failure, Named, Reply, choices, name_of};
use crate::request::{Id, PageContext};
use crate::view::{Badge, Block, Button, Cell, Field, Form, Link, Page, Panel, Table};

const KINDS: [(&str, &str); 4] = [
    ("limit", "A figure past a limit"),
    ("silence", "A device falls silent"),
    ("sensors", "A sensor is doubted or missing"),
    ("data", "Runs stay incomplete or implausible"),
];
const LIMITS: [&str; 3] = ["above", "below", "clearAt"];
const DURATIONS: [&str; 4] =
    ["forSeconds", "silentForSeconds", "remindEverySeconds", "escalateAfterSeconds"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: Uuid,
    name: String,
    group_id: Uuid,
    severity: Severity,
    muted_until: Option<Timestamp>,
    #[serde(flatten)]
    terms: Value,
}

fn metric_of(terms: &Value) -> Option<Metric> {
    Metric::named(terms["metric"].as_str()?).ok()
}

fn strings_in(array: &Value) -> Option<Vec<&str>> {
    Some(array.as_array()?.iter().filter_map(Value::as_str).collect())
}

/// The unit that a metric's limits are typed in.
fn unit_of(metric: Metric, units: Units) -> Unit {
    if metric.is_fraction() {
        Quantity::Ratio.unit("%").unwrap_or(Unit::CANONICAL)
    } else {
        units.of(metric.quantity())
    }
}

/// Converts a rule's limits and durations, from the form to the API or back.
fn converted(
    mut terms: Value,
    units: Units,
    limit: fn(&Unit, f64) -> f64,
    duration: fn(f64) -> Value,
) -> Value {
    let unit = metric_of(&terms).map_or(Unit::CANONICAL, |metric| unit_of(metric, units));
    for (name, value) in terms.as_object_mut().into_iter().flatten() {
        match value.as_f64() {
            Some(number) if LIMITS.contains(&name.as_str()) => {
                *value = json!(round_for_form(limit(&unit, number)))
            }
            Some(number) if DURATIONS.contains(&name.as_str()) => *value = duration(number),
            _ => {}
        }
    }
    terms
}

/// The API's sensors as one choice of the form: `all`, or names with commas between them.
fn sensors_as_choice(sensors: &Value) -> Option<String> {
    sensors.as_str().map(str::to_owned).or_else(|| Some(strings_in(sensors)?.join(",")))
}

fn sensors_in_words(choice: &str) -> String {
    match choice {
        "all" => "Any sensor".to_owned(),
        names => input_labels(&Vec::from_iter(names.split(',').map(str::to_owned))),
    }
}

fn to_api(mut typed: Value, units: Units) -> Value {
    if let Some(names) = typed["sensors"].as_str().filter(|choice| *choice != "all") {
        typed["sensors"] = json!(Vec::from_iter(names.split(',')));
    }
    converted(typed, units, Unit::apply, |minutes| json!((60.0 * minutes).round() as i64))
}

fn to_form(mut terms: Value, units: Units) -> Value {
    if let Some(choice) = sensors_as_choice(&terms["sensors"]) {
        terms["sensors"] = json!(choice);
    }
    converted(terms, units, Unit::express, |seconds| json!(round_for_form(seconds / 60.0)))
}

/// The form of a rule. `stored_sensors` stays a choice, since the API can give a rule several.
fn form(kind: &str, stored_sensors: Option<String>, groups: &[Named], units: Units) -> Form {
    let minutes = |name, label: &str| Field::number(name, format!("{label}, in minutes"));
    let metrics = Metric::all().map(|metric| {
        let kind = if matches!(metric, Metric::Item(_)) { "Heat flow: " } else { "" };
        (metric.path(), format!("{kind}{}, {}", metric.label(), unit_of(metric, units).name()))
    });
    let condition = match kind {
        "limit" => vec![
            Field::select("metric", "Figure", metrics),
            Field::number("above", "Above").help("In the figure's unit. Give this or the next."),
            Field::number("below", "Below"),
            Field::number("clearAt", "Clears at").hint("The limit"),
            minutes("forSeconds", "For at least").hint("0"),
        ],
        "sensors" => {
            let inputs = Input::ALL.iter().filter(|input| input.is_number());
            let choices = ["all"]
                .into_iter()
                .chain(inputs.map(|input| input.name()))
                .chain(stored_sensors.as_deref().filter(|names| names.contains(',')))
                .map(|choice| (choice, sensors_in_words(choice)));
            vec![
                Field::select("sensors", "Sensor", choices)
                    .help("Each one at fault gets an alert of its own."),
                minutes("forSeconds", "For at least").hint("5"),
            ]
        }
        "silence" => vec![minutes("silentForSeconds", "Silent for").required()],
        _ => vec![minutes("forSeconds", "For at least").hint("5")],
    };
    let response = [
        Field::words("severity", "Severity", &["warning", "critical", "info"]),
        minutes("remindEverySeconds", "Remind every")
            .hint("Never")
            .help("Until someone acknowledges it."),
        minutes("escalateAfterSeconds", "Escalate after")
            .hint("Never")
            .help("Unless acknowledged. The admins are then mailed."),
    ];
    let subject = [Field::name(), Field::select("groupId", "Unit", choices(groups))];
    Form::new("save", "Save the rule", subject.into_iter().chain(condition).chain(response))
}

impl Rule {
    fn kind(&self) -> &'static str {
        match (self.terms["metric"].is_null(), self.terms["silentForSeconds"].is_null()) {
            (false, _) => "limit",
            (_, false) => "silence",
            _ if !self.terms["sensors"].is_null() => "sensors",
            _ => "data",
        }
    }

    fn condition(&self, units: Units) -> String {
        let terms = &self.terms;
        let seconds = terms["silentForSeconds"].as_f64().or(terms["forSeconds"].as_f64());
        let statuses = strings_in(&terms["statuses"]).unwrap_or_default();
        let what = match metric_of(terms) {
            Some(metric) => {
                let side = if terms["above"].is_null() { "below" } else { "above" };
                let unit = unit_of(metric, units);
                let limit = number(unit.express(terms[side].as_f64().unwrap_or_default()));
                format!("{} {side} {limit} {}", metric.label(), unit.name())
            }
            None if self.kind() == "silence" => "A device is silent".to_owned(),
            None if self.kind() == "sensors" => {
                let choice = sensors_as_choice(&terms["sensors"]).unwrap_or_default();
                format!("{} is doubted or missing", sensors_in_words(&choice))
            }
            None => format!("Runs are {}", statuses.join(" or ")),
        };
        match seconds {
            Some(seconds) if seconds > 0.0 => format!("{what} for {}", wording::duration(seconds)),
            _ => what,
        }
    }
}

pub async fn list(context: PageContext) -> Reply<Page> {
    let api = &context.api;
    let units = context.units;
    let kind = context.query.get("kind").to_owned();
    let groups: Vec<Named> = api.all("groups").await?;
    let form = form(&kind, None, &groups, units);
    let change = async {
        match context.action() {
            Some("save") => {
                let mut terms = to_api(form.read(&context.form)?, units);
                terms["statuses"] =
                    json!((kind == "data").then_some(["incomplete", "implausible"]));
                api.post_command("alert-rules", &terms).await
            }
            Some("unmute") => api.delete(&format!("alert-rules/{}/mute", context.form.id()?)).await,
            Some("delete") => context.delete_item("alert-rules").await,
            _ => Err(Failure::no_such_action()),
        }
    };
    context.handle_action(change).await?;

    let can_change = context.can(Role::Engineer);
    let row = |rule: Rule| {
        let muted = rule.muted_until.filter(|until| *until > context.now).map(|until| {
            format!("Muted for another {}", wording::duration(until.seconds_since(context.now)))
        });
        let button =
            |label, action| Button::new(label, action, rule.id).with_etag(api, "alert-rules");
        let unmute = muted.as_ref().map(|_| button("Unmute", "unmute"));
        let delete = button("Delete", "delete")
            .confirming("Delete this rule? Its open alerts are resolved.");
        let buttons = unmute.into_iter().chain([delete]);
        [
            Cell::Link(rule.name.clone(), format!("/rules/{}", rule.id)),
            Cell::optional(name_of(&groups, rule.group_id)),
            Cell::TwoLines(rule.condition(units), muted.unwrap_or_default()),
            Cell::Badge(Badge::of_severity(rule.severity)),
            Cell::buttons(buttons.filter(|_| can_change)),
        ]
    };
    let rules = context.list_with_buttons(Role::Engineer, "alert-rules", "alert-rules").await?;
    let table =
        Table::new(["Rule", "Unit", "Raised when", "Severity", ""], rules.into_iter().map(row))
            .or_empty_text("No rules yet. A rule watches one unit, and raises an alert.");
    let mut panels = vec![Panel::new("", [table])];
    if can_change && !groups.is_empty() {
        let kinds = KINDS.map(|(name, text)| {
            Link::new(text, format!("/rules?kind={name}")).current_if(name == kind)
        });
        let form = (!kind.is_empty()).then(|| form.into_block(&context));
        panels.push(Panel::new("Add a rule", [Block::Links(kinds.into())]).and(form));
    }
    Ok(Page::new(&context, "Alerts", panels).with_alert_tabs(&context))
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let path = format!("alert-rules/{id}");
    let units = context.units;
    let stored: Value = context.api.get(&path).await?;
    let rule: Rule = serde_json::from_value(stored.clone())?;
    let sensors = sensors_as_choice(&stored["sensors"]);
    let form = form(rule.kind(), sensors, &context.api.all("groups").await?, units)
        .prefill(&to_form(stored.clone(), units));
    let change = async {
        let mut terms = to_api(form.read(&context.form)?, units);
        for kept in ["statuses", "deviceIds"] {
            terms[kept] = stored[kept].clone();
        }
        context.api.put(&path, &terms).await
    };
    context.handle_action(change).await?;
    let form = form.editable_if(context.can(Role::Engineer)).into_edit_block(&context, &path);
    let panels = [Panel::new("", [form])];
    Ok(Page::new(&context, &rule.name, panels)
        .with_subtitle(rule.condition(units))
        .with_alert_tabs(&context))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_typed_in_the_user_s_units_and_come_back_unchanged() {
        for (stored, typed) in [
            (
                json!({"metric": "inputs.exhaustTemp", "above": 200.0, "forSeconds": 100}),
                json!({"metric": "inputs.exhaustTemp", "above": 392.0, "forSeconds": 1.666666667}),
            ),
            (
                json!({"metric": "efficiency", "below": 0.57}),
                json!({"metric": "efficiency", "below": 57.0}),
            ),
            (
                json!({"metric": "windowEfficiency", "below": 0.75}),
                json!({"metric": "windowEfficiency", "below": 75.0}),
            ),
            (json!({"sensors": "all"}), json!({"sensors": "all"})),
            (
                json!({"sensors": ["fuelFlow", "exhaustO2"]}),
                json!({"sensors": "fuelFlow,exhaustO2"}),
            ),
        ] {
            assert_eq!(to_form(stored.clone(), Units::Us), typed);
            assert_eq!(to_api(typed, Units::Us), stored);
        }
    }
}
