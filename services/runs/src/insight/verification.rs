//! Works out what a measure has saved: the days after it, against a baseline of the days before.

use std::sync::Arc;

use contracts::{GroupKey, Member, Timestamp};
use domain::{BucketSize, Costs, Group, InstalledMeasure, Payback, Verification, VerifiedMeasure};
use errors::Reply;
use thermo::insight::{Baseline, LoadKind, Period};

use crate::Runs;
use crate::insight::baselines::{UnusualRanges, departures, has_product, usual_load};
use crate::model::{Calendar, TimeRange};
use crate::query::pieces::PieceReader;
use crate::query::pricing::Pricing;
use crate::query::zone_of;
use crate::store::measures;

const BASELINE_SECONDS: i32 = 365 * 86_400;
const HOURS_IN_YEAR: f64 = 8766.0;

/// A day with a load, and the cost and the CO2 of a kWh that was bought in it.
struct Day {
    span: TimeRange,
    period: Period,
    cost_per_kwh: Option<f64>,
    co2_kg_per_kwh: Option<f64>,
}

/// The whole days with a load, in time order.
async fn days(
    runs: &Arc<Runs>,
    pricing: &Pricing,
    unit: &Group,
    key: Option<GroupKey>,
    range: TimeRange,
) -> anyhow::Result<Vec<Day>> {
    let zone = zone_of(Some(unit))?;
    let by_day = Calendar::Local(BucketSize::Day, zone.clone());
    let pieces =
        PieceReader::of_group(runs, pricing, (unit.id, key), range.clone(), &by_day, &zone).await?;
    let mut spans =
        pieces.by_start.keys().map(|start| by_day.period(*start)).collect::<Result<Vec<_>, _>>()?;
    spans.dedup();
    spans.retain(|span| range.start <= span.start && span.end <= range.end);
    let day = |span: TimeRange| {
        let sum = pieces.sum(span.clone());
        // A day has no efficiency where a meter's long step was spread over it.
        sum.totals.figures(span.end.hours_since(span.start)).efficiency?;
        let (period, kwh) = (sum.totals.period_with_idle()?, sum.totals.bought_kwh());
        let costs = Costs::of(sum.purchases, true, pricing.prices.currency.is_some());
        Some(Day {
            span,
            period,
            cost_per_kwh: costs.cost.map(|cost| cost / kwh),
            co2_kg_per_kwh: costs.co2_kg.map(|kg| kg / kwh),
        })
    };
    Ok(spans.into_iter().filter_map(day).collect())
}

fn payback(measure: &InstalledMeasure, baseline: &Baseline, after: &[&Day]) -> Option<Payback> {
    let cost = measure.cost.filter(|cost| *cost > 0.0)?;
    let (mut saved, mut reached_at) = (0.0, None);
    for day in after {
        saved += (baseline.expected_kwh(&day.period) - day.period.bought_kwh) * day.cost_per_kwh?;
        reached_at = reached_at.or(Some(day.span.end)).filter(|_| saved >= cost);
    }
    let years = after.last()?.span.end.hours_since(after.first()?.span.start) / HOURS_IN_YEAR;
    Some(Payback {
        share: saved / cost,
        reached_at,
        years: (saved > 0.0).then(|| years * cost / saved),
    })
}

fn verification(
    measure: &InstalledMeasure,
    baseline: Baseline,
    days: &[Day],
    after: &[&Day],
    is_in_baseline: impl Fn(&TimeRange) -> bool,
) -> Option<Verification> {
    let saving = baseline.saving(&Vec::from_iter(after.iter().map(|day| day.period)))?;
    // The saving at each day's rate, and its interval at the mean rate.
    let valued = |rate: fn(&Day) -> Option<f64>| {
        let sum = |kwh: &dyn Fn(&Period) -> f64| {
            after.iter().map(|day| Some(kwh(&day.period) * rate(day)?)).sum::<Option<f64>>()
        };
        let saved = sum(&|period| baseline.expected_kwh(period) - period.bought_kwh);
        let mean_rate = sum(&|period| baseline.expected_kwh(period) / saving.expected_kwh);
        (saved, mean_rate.map(|rate| rate.abs() * saving.plus_minus_kwh))
    };
    let is_proven = saving.saved_kwh > saving.plus_minus_kwh;
    let (saved_cost, plus_minus_cost) = valued(|day| day.cost_per_kwh);
    let (saved_co2_kg, plus_minus_co2_kg) = valued(|day| day.co2_kg_per_kwh);
    Some(Verification {
        reporting_from: after.first()?.span.start,
        reporting_to: after.last()?.span.end,
        bought_kwh: saving.expected_kwh - saving.saved_kwh,
        saved_share: saving.saved_kwh / saving.expected_kwh,
        saving,
        saved_cost,
        plus_minus_cost,
        saved_co2_kg,
        plus_minus_co2_kg,
        currency: None,
        payback: payback(measure, &baseline, after)
            .map(|found| Payback { years: found.years.filter(|_| is_proven), ..found }),
        periods: departures(
            &baseline,
            days.iter().map(|day| (day.span.clone(), day.period)).collect(),
            is_in_baseline,
        ),
        baseline,
    })
}

/// Verifies a measure with the days up to `until`. `key` is `None` if the unit has no runs yet.
pub async fn verify(
    runs: &Arc<Runs>,
    member: Member,
    measure: InstalledMeasure,
    (unit, key): (&Group, Option<GroupKey>),
    until: Timestamp,
    load: Option<LoadKind>,
) -> Reply<VerifiedMeasure> {
    let installed_at = measure.installed_at;
    let others = measures::of_group(runs.pool(), unit.id).await?;
    let before =
        others.iter().map(|other| other.installed_at).filter(|at| *at < installed_at).max();
    let from = measure
        .baseline_from
        .unwrap_or(installed_at.minus_seconds(BASELINE_SECONDS).max(before.unwrap_or_default()));
    let range = from..until.max(installed_at);
    let pricing = Pricing::of_group(runs, member, Some(unit)).await?;
    let unusual = UnusualRanges::of(runs, member, unit.id, &range).await?;
    let mut days = days(runs, &pricing, unit, key, range.clone()).await?;
    let is_in_baseline = |span: &TimeRange| span.end <= installed_at && !unusual.touch(span);
    days.retain(|day| is_in_baseline(&day.span) || day.span.start >= installed_at);

    let periods = Vec::from_iter(days.iter().map(|day| (day.span.clone(), day.period)));
    if load == Some(LoadKind::Product) && !has_product(&periods) {
        return Err(errors::Problem::invalid("load", "not every day has a product; give useful"));
    }
    let (earlier, after): (Vec<_>, Vec<_>) = days.iter().partition(|day| is_in_baseline(&day.span));
    // A measure may lower the useful heat for a tonne, so only the baseline decides on the load.
    let usual = if has_product(&periods) {
        usual_load(&periods[..earlier.len()])
    } else {
        LoadKind::Useful
    };
    let Some(baseline) =
        Baseline::fit(&Vec::from_iter(earlier.iter().map(|day| day.period)), load.unwrap_or(usual))
    else {
        let doubt = format!(
            "A baseline needs {} whole days with a load before the measure. There are {}.",
            Baseline::MIN_PERIODS,
            earlier.len()
        );
        return Ok(VerifiedMeasure { measure, verification: None, doubts: vec![doubt] });
    };
    let mut doubts = baseline.doubts(&Vec::from_iter(after.iter().map(|day| day.period)));
    doubts.extend(
        after
            .is_empty()
            .then(|| "There is no whole day with a load after the measure yet.".to_owned()),
    );
    for other in others.iter().filter(|other| {
        other.id != measure.id && other.installed_at > from && other.installed_at < range.end
    }) {
        doubts.push(format!("\"{}\" was installed on this unit in the same time, so its effect is in these figures too.", other.name));
    }
    let verification = verification(&measure, baseline, &days, &after, is_in_baseline);
    let verification = verification
        .map(|found| Verification { currency: pricing.prices.currency.clone(), ..found });
    Ok(VerifiedMeasure { measure, verification, doubts })
}
