//! Sums up a site's energy over a range.

use std::sync::Arc;

use contracts::{GroupKey, Timestamp};
use domain::{BucketSize, Site, SiteSummary};
use errors::{Problem, Reply};
use jiff::tz::TimeZone;

use crate::Runs;
use crate::aggregate::{Buckets, FigureOptions, SiteTotals};
use crate::model::{Calendar, TimeRange};
use crate::query::pieces::PieceReader;
use crate::query::pricing::Pricing;
use crate::query::reader;
use crate::query::rollups::Rollups;
use crate::query::summary_request::{Actual, SummaryRequest};

/// The most pieces of time, times the units and meters. It bounds the memory.
const MAX_PIECES: usize = 250_000;
/// A meter's shorter gap takes its share of what was behind the meter in the whole piece.
const MIN_GAP_HOURS: f64 = 1.0;

/// The times at which a meter's data begins, ends, or has a gap begin or end.
async fn gap_edges(
    runs: &Runs,
    meter: GroupKey,
    range: TimeRange,
    zone: &TimeZone,
) -> anyhow::Result<Vec<Timestamp>> {
    let by_day = Calendar::Local(BucketSize::Day, zone.clone());
    let mut edges = Vec::new();
    for day in Rollups::new(runs, meter, zone).buckets(range, by_day).await?.by_start.into_values()
    {
        if edges.pop_if(|end| day.span.start.hours_since(*end) < MIN_GAP_HOURS).is_none() {
            edges.push(day.span.start);
        }
        if day.span.end.hours_since(day.span.start) - day.totals.covered_hours >= MIN_GAP_HOURS {
            let (mut snapshot, _permit) = runs.snapshot(meter).await?;
            let read = reader::aggregate(
                runs,
                &mut snapshot,
                meter,
                Buckets::new(day.span.clone(), Calendar::Whole),
            )
            .await?;
            let gaps = read
                .coverage
                .gaps(&day.span)
                .into_iter()
                .filter(|gap| gap.end.hours_since(gap.start) >= MIN_GAP_HOURS);
            edges.extend(gaps.flat_map(|gap| [gap.start, gap.end]));
        }
        edges.push(day.span.end);
    }
    Ok(edges)
}

/// The range from the first to the last data of a site's units and meters, while they were in it.
pub async fn extent(
    runs: &Runs,
    pricing: &Pricing,
    site: &Site,
) -> anyhow::Result<Option<TimeRange>> {
    let mut all: Option<TimeRange> = None;
    for group in pricing.plant.groups_of(site.id) {
        let Some(known) = reader::extent(runs, group.key).await? else { continue };
        for (span, _) in group
            .places
            .spans()
            .filter(|(_, place)| pricing.plant.is_within(place.site_id, site.id))
        {
            let own = span.start.max(known.start)..span.end.min(known.end).min(runs.now());
            if !own.is_empty() {
                all = Some(
                    all.map_or(own.clone(), |all| all.start.min(own.start)..all.end.max(own.end)),
                );
            }
        }
    }
    Ok(all)
}

pub async fn summarise(
    runs: &Arc<Runs>,
    pricing: &Pricing,
    site: &Site,
    request: &SummaryRequest,
) -> Reply<SiteSummary> {
    let plant = &pricing.plant;
    let known = match request.from.zip(request.to) {
        Some(_) => None,
        None => extent(runs, pricing, site).await?,
    };
    let from = request.from.or(known.as_ref().map(|known| known.start));
    let to = request.to.or(known.map(|known| known.end.max(from.unwrap_or_default())));
    let range = from
        .zip(to)
        .map(|_| Timestamp::range(from, to))
        .filter(|range| !range.is_empty())
        .unwrap_or_default();
    let buckets = request.buckets(&range)?;

    let ids = plant.connected_to(site.id);
    let groups = || ids.iter().filter_map(|id| plant.groups.get(id));
    let too_many = || {
        let cause = format!(
            "the buckets times the site's {} units and meters are over {MAX_PIECES}; take larger ones, or a shorter range",
            ids.len()
        );
        Problem::invalid("bucket", cause)
    };
    if buckets.len() * ids.len() > MAX_PIECES {
        return Err(too_many());
    }
    let mut gaps = Vec::new();
    for meter in Vec::from_iter(groups().filter(|group| group.metered.is_some())) {
        gaps.extend(gap_edges(runs, meter.key, range.clone(), &request.zone).await?);
    }
    let reader = PieceReader::new(runs, pricing, &ids, range.clone(), &request.zone);
    let calendar = reader.pieces_of([request.calendar.clone(), Calendar::at(gaps)]);
    let mut periods = Vec::new();
    while let at = periods.last().map_or(range.start, |last: &TimeRange| last.end)
        && at < range.end
    {
        periods.push(calendar.period(at)?);
        if periods.len() * ids.len().max(1) > 2 * MAX_PIECES {
            return Err(too_many());
        }
    }
    let pieces = reader
        .read(groups().map(|group| (group.id, group.key, calendar.clone())).collect())
        .await?;

    let currency = pricing.prices.currency.clone();
    let mut totals = SiteTotals::new(
        plant,
        site.id,
        &pieces,
        FigureOptions { basis: request.basis, has_prices: currency.is_some() },
    );
    for period in periods {
        totals.add_piece(&period, period.start.max(range.start)..period.end.min(range.end));
        tokio::task::coop::consume_budget().await;
    }
    let summary = totals
        .finish(range.clone(), buckets.into_iter().map(|(_, span, shift)| (span, shift)).collect());
    let figures = &summary.figures;
    let actual = Actual {
        kwh: figures.is_known().then_some(figures.bought_kwh),
        cost: figures.costs.cost,
        has_prices: currency.is_some(),
        kwh_per_tonne: figures.kwh_per_tonne,
        share_of_hhv: figures.costs.share_of_hhv(),
    };
    let target = site
        .target
        .map(|target| request.progress(target, &range, runs.now(), actual))
        .transpose()?;
    Ok(SiteSummary { from, to, currency, target, ..summary })
}
