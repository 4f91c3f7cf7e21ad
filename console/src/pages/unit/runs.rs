//! The Runs tab, and the export of a unit's runs or readings.

use axum::body::Body;
use axum::http::Method;
use axum::response::{Redirect, Response};
use contracts::Timestamp;
use domain::Run;
use notation::{input_labels, percent};
use platform::http::Page as List;
use serde::Deserialize;
use thermo::{Report, Status};

use super::Unit;
use crate::api::{Failure, Group, Reply, with_query};
use crate::pages::shared::next_page_link;
use crate::request::{Id, PageContext};
use crate::view::{Badge, Cell, Field, Form, Page, Panel, Table};

const BATCH_RANGE_SECONDS: i32 = 31 * 86_400;

#[derive(Deserialize)]
struct Batch {
    batch: String,
    from: Timestamp,
    to: Timestamp,
    status: Status,
    result: Report,
}

fn problem_cell(report: &Report) -> Cell {
    let missing =
        (!report.missing.is_empty()).then(|| format!("Lacks {}", input_labels(&report.missing)));
    Cell::TwoLines(String::new(), missing.or(report.warnings.first().cloned()).unwrap_or_default())
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let unit = Unit::load(&context, id).await?;
    let group = &unit.group;
    let zone = unit.group.zone();
    let units = context.units;
    let Some(latest) = &unit.latest else { return Ok(unit.without_runs(&context)) };
    let typed = context.catch_refusal(context.query.time("from", &zone))?.flatten();
    let step = group.holds_until(latest).seconds_since(latest.timestamp) as i64;
    let from = typed.unwrap_or(latest.timestamp.minus_seconds(10 * step));

    let search = [
        ("groupId", id.to_string()),
        ("from", from.to_string()),
        ("limit", "50".into()),
        ("cursor", context.query.get("cursor").into()),
    ];
    let runs: List<Run> = context.api.get(&with_query("runs", search)).await?;
    let heat = |flows: &indexmap::IndexMap<String, f64>| {
        Cell::Number(units.power((!flows.is_empty()).then(|| flows.values().sum())))
    };
    let rows = runs.items.iter().map(|run| {
        [
            Cell::Link(zone.time(run.timestamp), format!("/runs/{}", run.id)),
            Cell::Badge(Badge::of_status(run.status)),
            Cell::Number(percent(run.efficiency)),
            heat(&run.result.input),
            heat(&run.result.useful),
            problem_cell(&run.result),
        ]
    });
    let form = Form::query("Show", [Field::text("from", "From").prefill(zone.time(from))]);
    let table = Table::new(["Time", "Status", "Efficiency", "Heat in", "Useful", ""], rows)
        .or_empty_text("There are no runs from that time on.");
    let later = next_page_link(&context, "Later runs", runs.next);
    let mut panels = vec![Panel::new("", [form.into_block(&context), table]).and(later)];

    if latest.calculation_type.works_in_batches(|input| latest.inputs.0.contains_key(input.name()))
    {
        let earliest = from.minus_seconds(BATCH_RANGE_SECONDS);
        let range = [("from", earliest), ("to", from.plus_seconds(BATCH_RANGE_SECONDS))];
        let batches: Vec<Batch> =
            context.api.all(&with_query(&group.path("/batches"), range)).await?;
        let rows = batches.iter().rev().map(|batch| {
            let span = format!("{} to {}", zone.time(batch.from), zone.time(batch.to));
            let overview = with_query(&group.page(""), [("from", batch.from), ("to", batch.to)]);
            [
                Cell::text(&batch.batch),
                Cell::Link(span, overview),
                Cell::Badge(Badge::of_status(batch.status)),
                Cell::Number(percent(batch.result.efficiency)),
                problem_cell(&batch.result),
            ]
        });
        let table = Table::new(["Batch", "Time", "Status", "Efficiency", ""], rows)
            .or_empty_text("None. Readings name their batch in the key \"batch\".");
        panels.insert(0, Panel::new("Batches within a month of that time", [table]));
    }
    Ok(unit.page(&context, panels))
}

/// Redirects a click on a chart to the run that held at that time.
pub async fn open_at(Id(id): Id, context: PageContext) -> Reply<Redirect> {
    let group = Group::load(&context.api, id).await?;
    // A chart gives the time to the second, and cuts off the rest.
    let at = context.query.time("at", &group.zone())?.map(|at| Timestamp(at.0 + 999_999));
    let run = group.latest(&context.api, at).await?;
    let run = run.ok_or_else(|| Failure::missing("the unit had no run by then"))?;
    Ok(Redirect::to(&format!("/runs/{}", run.id)))
}

/// Passes an export on, since a link straight to the API could not name the workspace.
pub async fn export(Id(id): Id, context: PageContext) -> Reply<Response> {
    let asked = ["format", "from", "to"].map(|name| (name, context.query.get(name).to_owned()));
    let path = match context.query.get("what") {
        "readings" => with_query(&format!("groups/{id}/readings"), asked),
        _ => with_query("runs", asked.into_iter().chain([("groupId", id.to_string())])),
    };
    context.api.send(Method::GET, &path, Body::empty()).await
}
