//! A unit's balance now, and its figures over a range.

use std::ops::Range;

use contracts::{Metric, Run, Timestamp, Trend};
use notation::{Units, percent};
use serde::Deserialize;

use super::Unit;
use crate::api::with_query;
use crate::charts::{self, Bucket};
use crate::failure::Reply;
use crate::pages::{balance, comments};
use crate::resources::Group;
use crate::view::{Badge, Block, Chart, Figure, Link, Page, Panel};
use crate::visit::{Id, Visit};

const DAY: i32 = 86_400;
const DEFAULT_RANGE: &str = "day";
const RANGES: [(&str, &str, Option<i32>); 7] = [
    ("15m", "15 min", Some(900)),
    ("hour", "Hour", Some(3600)),
    ("day", "Day", Some(DAY)),
    ("week", "Week", Some(7 * DAY)),
    ("month", "Month", Some(30 * DAY)),
    ("year", "Year", Some(365 * DAY)),
    ("all", "All", None),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    efficiency: Option<f64>,
    overall_efficiency: Option<f64>,
    input_kwh: f64,
    inferred_kwh: f64,
    useful_kwh: f64,
    coverage: f64,
    buckets: Vec<Bucket>,
}

fn chosen_range(visit: &Visit) -> &str {
    match visit.query.get("range") {
        "" if visit.query.get("from").is_empty() => DEFAULT_RANGE,
        range => range,
    }
}

/// A named range ends now or, if it would then be empty, with the last run.
fn bounds(visit: &Visit, group: &Group, latest: &Run) -> Reply<[Option<Timestamp>; 2]> {
    let Some((.., Some(seconds))) = RANGES.iter().find(|(name, ..)| *name == chosen_range(visit))
    else {
        return Ok([
            visit.query.time("from", &group.zone())?,
            visit.query.time("to", &group.zone())?,
        ]);
    };
    let is_recent = latest.timestamp > visit.now.minus_seconds(*seconds);
    let end = if is_recent {
        visit.now
    } else {
        latest.timestamp.plus_seconds(group.max_age_seconds.min(seconds / 2)).min(visit.now)
    };
    Ok([Some(end.minus_seconds(*seconds)), Some(end)])
}

fn totals(summary: &Summary, units: Units) -> Block {
    let inferred = (summary.inferred_kwh > 0.0)
        .then(|| format!("{} of it inferred", units.energy(summary.inferred_kwh)));
    Block::Figures(vec![
        Figure::new(
            "Efficiency while running",
            percent(summary.efficiency),
            "Useful over bought heat",
        ),
        Figure::new("With idle time", percent(summary.overall_efficiency), ""),
        Figure::new("Bought", units.energy(summary.input_kwh), inferred.unwrap_or_default()),
        Figure::new("Useful", units.energy(summary.useful_kwh), ""),
        Figure::new("Covered by data", percent(summary.coverage), "Gaps are not filled"),
    ])
}

fn trend_blocks(visit: &Visit, group: &Group, trend: &Trend) -> Vec<Block> {
    if trend.starts.is_empty() {
        return vec![Block::empty("There are no runs in this range.")];
    }
    let metric = |key: &String| {
        Some((
            key.clone(),
            Metric::named(key).or_else(|_| Metric::named(&format!("result.{key}"))).ok()?,
        ))
    };
    let further: Vec<_> =
        trend.series.keys().filter(|key| *key != "efficiency").filter_map(metric).collect();
    let shown = [visit.query.get("show"), "inputs.exhaustTemp"]
        .iter()
        .find_map(|wanted| further.iter().find(|(key, _)| key == wanted))
        .or(further.first());
    let label = shown.map(|(_, metric)| metric.label()).unwrap_or_default();
    let chart = charts::trend(
        trend,
        shown.map(|(key, metric)| (key.as_str(), label.as_str(), metric.quantity())),
        &group.zone(),
        visit.units,
    );
    let choice = |(key, metric): &(String, Metric)| {
        Link::new(metric.label(), visit.changed(&[("show", key)]))
            .current_if(metric.label() == label)
    };
    vec![
        Block::Chart(Chart { opens: Some(group.page("/run")), ..chart }),
        Block::Links(further.iter().map(choice).collect()),
        Block::Text("Drag across the chart to zoom, and click it to open that run. A band shows the least and the most within a step.".into()),
    ]
}

fn exports(group: &Group, range: &Range<Timestamp>) -> Block {
    let kinds = [
        ("Runs as CSV", "runs", "csv"),
        ("Runs as XLSX", "runs", "xlsx"),
        ("Readings as CSV", "readings", "csv"),
        ("Readings as XLSX", "readings", "xlsx"),
    ];
    let [from, to] = [range.start, range.end].map(|at| at.to_string());
    let link = |(text, what, format): (&str, &str, &str)| {
        Link::new(
            text,
            with_query(
                &group.page("/export"),
                [("what", what), ("format", format), ("from", &from), ("to", &to)],
            ),
        )
    };
    Block::Links(kinds.map(link).into())
}

fn balance_panels(visit: &Visit, unit: &Unit, run: &Run) -> [Panel; 3] {
    let alerts = unit.firing.iter().map(|alert| {
        Block::Note(
            Badge::of_severity(alert.facts.severity).0,
            format!("{}: {}", alert.facts.rule_name, alert.facts.summary),
        )
    });
    let figures = alerts
        .chain([balance::figures(&run.result, None, visit.units)])
        .chain(balance::remarks(&run.result));
    let mut ways = vec![Link::new("Open this run", format!("/runs/{}", run.id))];
    ways.extend(run.efficiency.map(|_| Link::new("What if…", format!("/runs/{}/what-if", run.id))));
    ways.push(Link::new("Its alerts", format!("/alerts?groupId={}", unit.group.id)));
    [
        Panel::new("", figures.collect()).live(),
        Panel::new(
            format!("Where the heat goes, at {}", unit.group.zone().time(run.timestamp)),
            vec![balance::diagram(&run.result, visit.units)],
        )
        .half()
        .live(),
        Panel::new("Balance", vec![balance::table(&run.result, visit.units), Block::Links(ways)])
            .half()
            .live(),
    ]
}

pub async fn page(Id(id): Id, visit: Visit) -> Reply<Page> {
    let unit = Unit::load(&visit, id).await?;
    let following = comments::following(&visit, "groupId", id, "Mail me its alerts").await?;
    let (group, api) = (&unit.group, &visit.api);
    let Some(latest) = &unit.latest else { return Ok(unit.without_runs(&visit)) };

    let [from, to] = bounds(&visit, group, latest)?;
    let range = [from.map(|at| ("from", at.to_string())), to.map(|at| ("to", at.to_string()))];
    let trend = with_query(&group.path("/trend"), range.iter().flatten().cloned());
    let summary = with_query(
        &group.path("/summary"),
        range.into_iter().flatten().chain([("bucket", "day".to_owned())]),
    );
    let (trend, summary): (Trend, Summary) = tokio::try_join!(api.get(&trend), api.get(&summary))?;

    let choice = |(name, text, _): &(&str, &str, _)| {
        Link::new(*text, visit.changed(&[("range", name), ("from", ""), ("to", "")]))
            .current_if(*name == chosen_range(&visit))
    };
    let over_time =
        [Block::Links(RANGES.iter().map(choice).collect()), totals(&summary, visit.units)]
            .into_iter()
            .chain(trend_blocks(&visit, group, &trend));
    let losses = charts::losses(&summary.buckets, &group.zone(), visit.units)
        .map_or(Block::empty("No losses are known in this range."), Block::Chart);
    let panels = balance_panels(&visit, &unit, latest).into_iter().chain([
        Panel::new("Over time", over_time.collect()).live(),
        Panel::new("Losses by day", vec![losses]).live(),
        Panel::new("Export this range", vec![exports(group, &(trend.from..trend.to))])
            .half()
            .live(),
        Panel::new("Follow this unit", vec![following]).half(),
    ]);
    Ok(unit.page(&visit, panels.collect()))
}
