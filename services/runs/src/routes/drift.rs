use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use contracts::{GroupId, Timestamp};
use domain::{Departure, Drift};
use errors::{Problem, Reply};
use platform::http::{Path, Query, Viewer, check_range};
use serde::Deserialize;
use thermo::insight::{Baseline, Period};
use utoipa::IntoParams;

use super::find_group;
use crate::Runs;
use crate::model::calendar::{BucketSize, Calendar};
use crate::query::{reader, summary};

/// A shorter history is taken by the hour.
const LEAST_DAYS: f64 = 20.0;
const MOST_HOURS: f64 = 20_000.0;
/// Of the baseline's load.
const NEAR: f64 = 0.1;

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DriftQuery {
    /// By default the first run.
    from: Option<Timestamp>,
    /// By default the last.
    to: Option<Timestamp>,
    /// The period that counts as normal. By default the first quarter of the periods in the range.
    /// Periods that an annotation with `excludeFromBaselines` touches never count.
    baseline_from: Option<Timestamp>,
    baseline_to: Option<Timestamp>,
    /// `hour` or `day`. By default days, for a range of 20 or more.
    #[param(inline)]
    bucket: Option<BucketSize>,
}

/// See how a unit has drifted from a baseline
///
/// Bought energy is fitted against load in the baseline, and the departures from that line are
/// summed. Fouling bends the sum upwards, and a repair bends it back.
#[utoipa::path(get, path = "/api/v1/groups/{id}/drift", tag = "Insight", params(DriftQuery),
    responses((status = 200, description = "422 if the baseline has under 5 periods with a load", body = Drift)))]
pub async fn get_drift(
    Viewer(member): Viewer,
    State(runs): State<Arc<Runs>>,
    Path(id): Path<GroupId>,
    Query(query): Query<DriftQuery>,
) -> Reply<Json<Drift>> {
    check_range(query.from, query.to)?;
    let too_few = || {
        let cause = format!(
            "a baseline needs {} days or hours with a load, and not annotated as out of baselines",
            Baseline::LEAST_PERIODS
        );
        Problem::invalid("baselineFrom", cause)
    };
    let (group, zone) = find_group(&runs, member, id).await?;
    let group = group.ok_or_else(too_few)?.key;
    let known = reader::extent(&runs, group).await?.ok_or_else(too_few)?;
    let within = |asked: std::ops::Range<Timestamp>| {
        asked.start.clamp(known.start, known.end)..asked.end.clamp(known.start, known.end)
    };
    let shown = within(Timestamp::range(query.from, query.to));
    let chosen = query
        .baseline_from
        .or(query.baseline_to)
        .map(|_| within(Timestamp::range(query.baseline_from, query.baseline_to)));
    let range = chosen
        .as_ref()
        .map_or(shown.clone(), |chosen| chosen.start.min(shown.start)..chosen.end.max(shown.end));
    let hours = range.end.hours_since(range.start);
    let size = query.bucket.unwrap_or(if hours < 24.0 * LEAST_DAYS {
        BucketSize::Hour
    } else {
        BucketSize::Day
    });
    if matches!(size, BucketSize::Month) || (matches!(size, BucketSize::Hour) && hours > MOST_HOURS)
    {
        return Err(Problem::invalid(
            "bucket",
            format!("give day, or hour for up to {MOST_HOURS} of them"),
        ));
    }

    let calendar = Calendar::Local(size, zone.clone());
    let books = summary::books(&runs, group, range.clone(), calendar, &zone).await?;
    let mut periods = Vec::new();
    for page in books.pages.into_values() {
        let period = page.totals.period();
        // It has none where a meter's long step was spread over it.
        let efficiency = page.totals.figures(page.span.end.hours_since(page.span.start)).efficiency;
        if period.hours > 0.0 && efficiency > Some(0.0) {
            periods.push((page.span, period));
        }
    }
    let mut annotations = runs.calculator.annotations(member, id, range.start, range.end).await?;
    annotations.retain(|note| note.exclude_from_baselines);
    let is_usual = |span: &std::ops::Range<Timestamp>| {
        annotations.iter().all(|note| note.to <= span.start || span.end <= note.from)
    };
    let usual = Vec::from_iter(periods.iter().filter(|(span, _)| is_usual(span)));
    let quarter = (usual.len() / 4).max(Baseline::LEAST_PERIODS);
    let normal = chosen
        .or_else(|| Some(usual.first()?.0.start..usual.get(quarter - 1)?.0.end))
        .ok_or_else(too_few)?;
    let in_baseline: Vec<Period> = usual
        .iter()
        .filter(|(span, _)| normal.contains(&span.start))
        .map(|(_, period)| *period)
        .collect();
    let baseline = Baseline::fit(&in_baseline).ok_or_else(too_few)?;

    let (mut cumulative_kwh, seen) =
        (0.0, (1.0 - NEAR) * baseline.least_load_kw..=(1.0 + NEAR) * baseline.most_load_kw);
    let departure = |(span, period): (std::ops::Range<Timestamp>, Period)| {
        cumulative_kwh += period.bought_kwh - baseline.expected_kwh(period);
        Departure {
            from: span.start,
            to: span.end,
            running_hours: period.hours,
            useful_kwh: period.useful_kwh,
            bought_kwh: period.bought_kwh,
            expected_kwh: baseline.expected_kwh(period),
            cumulative_kwh,
            in_baseline: normal.contains(&span.start) && is_usual(&span),
            extrapolated: !seen.contains(&(period.useful_kwh / period.hours)),
        }
    };
    let periods = periods
        .into_iter()
        .filter(|(span, _)| span.end > shown.start && span.start < shown.end)
        .map(departure)
        .collect();
    Ok(Json(Drift { baseline_from: normal.start, baseline_to: normal.end, baseline, periods }))
}
