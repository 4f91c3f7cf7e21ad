//! Gathers what a report states beside a summary: the datasets behind it, and its gaps.

use std::cmp::Reverse;
use std::sync::Arc;

use contracts::{GroupKey, Timestamp};
use domain::{DatasetTotals, Gap, Gaps, PurchaseKind, ReportBasis, Summary};

use crate::Runs;
use crate::aggregate::{Buckets, Coverage, ReportDetails, Totals};
use crate::model::{Calendar, ConfigurationBasis};
use crate::query::reader;
use crate::store::quarter_hours;

const MAX_LISTED_GAPS: usize = 20;

async fn dataset_totals(runs: &Runs, totals: Totals) -> anyhow::Result<Vec<DatasetTotals>> {
    let mut merged = Vec::<(Arc<ConfigurationBasis>, ReportDetails)>::new();
    for (key, details) in totals.details {
        let basis = runs.configs.basis(key).await?;
        match merged.iter_mut().find(|(other, _)| other.is_same_as(&basis)) {
            Some((_, earlier)) => earlier.add_share(&details, 1.0),
            None => merged.push((basis, *details)),
        }
    }
    Ok(merged.into_iter().map(|(basis, details)| details.into_dataset_totals(&basis)).collect())
}

/// `factors` are those of the grid and of supplied heat at the end of the range.
pub async fn of(
    runs: &Runs,
    group: Option<GroupKey>,
    summary: Summary,
    totals: Totals,
    factors: [Option<f64>; 2],
) -> anyhow::Result<ReportBasis> {
    let dataset_totals = dataset_totals(runs, totals).await?;

    let (mut snapshot, _permit) = match group {
        Some(group) => runs.snapshot(group).await?,
        None => runs.snapshot_for(None).await?,
    };
    let mut removed_before = None;
    if let Some(group) = group
        && quarter_hours::first_frozen(&mut snapshot, group).await?.is_some()
    {
        let oldest = reader::oldest_run_start(runs, &mut snapshot, group).await?;
        removed_before = Some(oldest.unwrap_or(runs.now()));
    }
    let mut gaps = Gaps::default();
    for bucket in summary.buckets.iter().filter(|bucket| bucket.figures.coverage < 1.0 - 1e-9) {
        let range = bucket.from.max(removed_before.unwrap_or_default()).min(bucket.to)..bucket.to;
        let mut coverage = Coverage::default();
        if let Some(group) = group {
            let buckets = Buckets::new(range.clone(), Calendar::Whole);
            coverage = reader::aggregate(runs, &mut snapshot, group, buckets).await?.coverage;
        }
        coverage.gaps(&range).into_iter().for_each(|gap| add_gap(&mut gaps, gap.start, gap.end));
    }
    keep_longest(&mut gaps);
    let mean_factor = |carrier| {
        let lines =
            || summary.figures.costs.purchases.iter().filter(move |line| line.carrier == carrier);
        let kwh: f64 = lines().map(|line| line.kwh).sum();
        let mean = lines()
            .map(|line| line.co2_kg)
            .sum::<Option<f64>>()
            .filter(|_| kwh > 0.0)
            .map(|kg| kg / kwh);
        // A factor that was typed reads as it was typed.
        mean.map(|factor| (factor * 1e9).round() / 1e9)
    };
    let grid_co2_kg_per_kwh = mean_factor(PurchaseKind::Electric).or(factors[0]);
    let heat_co2_kg_per_kwh = mean_factor(PurchaseKind::Heat).or(factors[1]);
    Ok(ReportBasis {
        summary,
        grid_co2_kg_per_kwh,
        heat_co2_kg_per_kwh,
        dataset_totals,
        removed_before,
        gaps,
    })
}

/// Adds a gap, or extends the last if they touch. Call it in time order.
fn add_gap(gaps: &mut Gaps, from: Timestamp, to: Timestamp) {
    match gaps.longest.last_mut() {
        _ if to <= from => {}
        Some(last) if last.to == from => last.to = to,
        _ => {
            if gaps.longest.len() == 50 * MAX_LISTED_GAPS {
                keep_longest(gaps);
            }
            gaps.count += 1;
            gaps.longest.push(Gap { from, to });
        }
    }
}

fn keep_longest(Gaps { longest, .. }: &mut Gaps) {
    longest.sort_by_key(|gap| Reverse(gap.to.0 - gap.from.0));
    longest.truncate(MAX_LISTED_GAPS);
    longest.sort_by_key(|gap| gap.from);
}
