//! The route that compares a unit's energy use with a baseline.

use axum::Json;
use contracts::{GroupId, Timestamp};
use domain::Drift;
use errors::{Problem, Reply};
use platform::http::{Path, Query, Viewer, check_range};
use serde::Deserialize;
use thermo::insight::{Baseline, LoadKind};
use utoipa::IntoParams;

use super::find_unit;
use crate::AppState;
use crate::insight::baselines::{UnusualRanges, departures, has_product, usual_load};
use crate::model::{BucketSize, Calendar, TimeRange};
use crate::query::pricing::Pricing;
use crate::query::rollups::Rollups;
use crate::query::{reader, zone_of};

/// A shorter history is taken by the hour.
const MIN_DAILY_RANGE_DAYS: f64 = 20.0;
const MAX_HOURS: f64 = 20_000.0;

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DriftQuery {
    /// By default the first run.
    from: Option<Timestamp>,
    /// By default the last run.
    to: Option<Timestamp>,
    /// The period that counts as normal. By default the first quarter of the periods in the range.
    /// Periods that an annotation with `excludeFromBaselines` touches never count.
    baseline_from: Option<Timestamp>,
    baseline_to: Option<Timestamp>,
    /// `hour` or `day`. By default days, for a range of 20 days or more.
    #[param(inline)]
    bucket: Option<BucketSize>,
    /// `product` or `useful` heat. By default the product, if every period has one.
    #[param(inline)]
    load: Option<LoadKind>,
}

/// See how a unit has drifted from a baseline
///
/// Bought energy is fitted against load and weather in the baseline, and the departures from it are
/// summed. Fouling bends the sum upwards, and a repair bends it back.
#[utoipa::path(get, path = "/api/v1/groups/{id}/drift", tag = "Insight", params(DriftQuery),
    responses((status = 200, description = "422 if the baseline has under 5 periods with a load", body = Drift)))]
pub async fn get_drift(
    Viewer(member): Viewer,
    runs: AppState,
    Path(id): Path<GroupId>,
    Query(query): Query<DriftQuery>,
) -> Reply<Json<Drift>> {
    check_range(query.from, query.to)?;
    let too_few = || {
        let cause = format!(
            "a baseline needs {} days or hours with a load, and not annotated as out of baselines",
            Baseline::MIN_PERIODS
        );
        Problem::invalid("baselineFrom", cause)
    };
    let (group, unit) = find_unit(&runs, member, id).await?;
    let zone = zone_of(Some(&unit))?;
    let group = group.ok_or_else(too_few)?.key;
    let known = reader::extent(&runs, group).await?.ok_or_else(too_few)?;
    let within = |asked: TimeRange| {
        asked.start.clamp(known.start, known.end)..asked.end.clamp(known.start, known.end)
    };
    let shown = within(Timestamp::range(query.from, query.to));
    let has_baseline = query.baseline_from.is_some() || query.baseline_to.is_some();
    let chosen =
        has_baseline.then(|| within(Timestamp::range(query.baseline_from, query.baseline_to)));
    let also_read = chosen.as_ref().unwrap_or(&shown);
    let range = also_read.start.min(shown.start)..also_read.end.max(shown.end);
    let hours = range.end.hours_since(range.start);
    let default_size =
        if hours < 24.0 * MIN_DAILY_RANGE_DAYS { BucketSize::Hour } else { BucketSize::Day };
    let size = query.bucket.unwrap_or(default_size);
    if size != BucketSize::Day && (size != BucketSize::Hour || hours > MAX_HOURS) {
        let cause = format!("give day, or hour for up to {MAX_HOURS} of them");
        return Err(Problem::invalid("bucket", cause));
    }

    let calendar = Calendar::Local(size, zone.clone());
    let buckets = Rollups::new(&runs, group, &zone).buckets(range.clone(), calendar).await?;
    let pricing = Pricing::of_group(&runs, member, Some(&unit))
        .await?
        .with_suppliers_of(&runs, vec![id])
        .await?;
    let bought = runs
        .configs
        .purchases(&buckets.total(), 1.0)
        .await?
        .priced(&pricing.today(&runs, Some(id)));
    let cost_per_kwh = bought.cost.filter(|_| bought.kwh > 0.0).map(|cost| cost / bought.kwh);
    let mut periods = Vec::new();
    for bucket in buckets.by_start.into_values() {
        let period = bucket.totals.period();
        // A period has no efficiency where a meter's long step was spread over it.
        let efficiency =
            bucket.totals.figures(bucket.span.end.hours_since(bucket.span.start)).efficiency;
        if period.hours > 0.0 && efficiency > Some(0.0) {
            periods.push((bucket.span, period));
        }
    }
    let unusual = UnusualRanges::of(&runs, member, id, &range).await?;
    let is_usual = |span: &TimeRange| !unusual.touch(span);
    let usual = Vec::from_iter(periods.iter().filter(|(span, _)| is_usual(span)));
    let quarter = (usual.len() / 4).max(Baseline::MIN_PERIODS);
    let normal = chosen
        .or_else(|| Some(usual.first()?.0.start..usual.get(quarter - 1)?.0.end))
        .ok_or_else(too_few)?;
    let in_baseline = usual.iter().filter(|(span, _)| normal.contains(&span.start));
    let in_baseline = Vec::from_iter(in_baseline.map(|(_, period)| *period));

    if query.load == Some(LoadKind::Product) && !has_product(&periods) {
        return Err(Problem::invalid("load", "not every period has a product; give useful"));
    }
    let load = query.load.unwrap_or_else(|| usual_load(&periods));
    let baseline = Baseline::fit(&in_baseline, load).ok_or_else(too_few)?;

    periods.retain(|(span, _)| span.end > shown.start && span.start < shown.end);
    let later = periods.iter().filter(|(span, _)| span.start >= normal.end);
    let later = Vec::from_iter(later.map(|(_, period)| *period));
    let periods =
        departures(&baseline, periods, |span| normal.contains(&span.start) && is_usual(span));
    Ok(Json(Drift {
        baseline_from: normal.start,
        baseline_to: normal.end,
        saved: baseline.saving(&later),
        doubts: baseline.doubts(&later),
        baseline,
        cost_per_kwh,
        currency: pricing.prices.currency,
        periods,
    }))
}
