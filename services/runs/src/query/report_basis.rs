//! What a report says beside a summary: the datasets behind it, and its gaps.

use std::cmp::Reverse;
use std::sync::Arc;

use contracts::{ConfigurationKey, GroupKey, Timestamp};
use domain::{DatasetTotals, Gap, Gaps, ReportBasis, Summary};
use thermo::{Input, InputSet, ParameterMap};

use crate::Runs;
use crate::aggregate::buckets::Books;
use crate::aggregate::coverage::Coverage;
use crate::aggregate::itemised::Itemised;
use crate::aggregate::totals::Totals;
use crate::model::calendar::Calendar;
use crate::model::setup::Setup;
use crate::query::reader;
use crate::query::scan::Scan;
use crate::store::quarter_hours;

const LISTED_GAPS: usize = 20;

/// What a configuration's runs were computed from.
struct Basis {
    setup: Arc<Setup>,
    bound: InputSet,
    /// The constants that each run stores for itself, since their value depends on another input.
    dependent: ParameterMap,
}

impl Basis {
    async fn of(runs: &Runs, key: ConfigurationKey) -> anyhow::Result<Self> {
        let setup = runs.catalogue.get(key).await?;
        let configuration = runs.ingest.configuration(key).await?;
        let names = configuration.bindings.keys();
        let bound: InputSet = names.filter_map(|name| Input::named(name).ok()).collect();
        let unbound = (setup.measured - bound).names();
        let mut dependent =
            configuration.dataset.map(|dataset| dataset.parameters).unwrap_or_default();
        dependent.0.retain(|name, _| unbound.contains(&name.as_str()));
        Ok(Self { setup, bound, dependent })
    }

    /// An edit of a binding's unit makes another configuration, and no other portion.
    fn is_same_as(&self, other: &Self) -> bool {
        let identity =
            |basis: &Self| (basis.setup.dataset_id, basis.setup.dataset_version, basis.bound);
        identity(self) == identity(other) && self.setup.constants().0 == other.setup.constants().0
    }

    fn portion(self, itemised: Itemised) -> DatasetTotals {
        let mut portion = itemised.portion(&self.setup);
        portion.measured = self.bound.names().into_iter().map(str::to_owned).collect();
        portion.constants.0.extend(self.dependent.0);
        portion
    }
}

async fn portions(runs: &Runs, totals: Totals) -> anyhow::Result<Vec<DatasetTotals>> {
    let mut merged = Vec::<(Basis, Itemised)>::new();
    for (key, itemised) in totals.itemised {
        let basis = Basis::of(runs, key).await?;
        match merged.iter_mut().find(|(other, _)| other.is_same_as(&basis)) {
            Some((_, earlier)) => earlier.add_share(&itemised, 1.0),
            None => merged.push((basis, itemised)),
        }
    }
    Ok(merged.into_iter().map(|(basis, itemised)| basis.portion(itemised)).collect())
}

pub async fn of(
    runs: &Runs,
    group: Option<GroupKey>,
    summary: Summary,
    totals: Totals,
) -> anyhow::Result<ReportBasis> {
    let portions = portions(runs, totals).await?;

    let ((mut snapshot, _turn), mut removed_before) = (runs.snapshot().await?, None);
    if let Some(group) = group
        && quarter_hours::first_frozen(&mut snapshot, group).await?.is_some()
    {
        let oldest =
            Scan::new(&runs.catalogue, group, Timestamp::EPOCH).next(&mut snapshot).await?;
        removed_before = Some(oldest.map_or(runs.runtime.clock.now(), |run| run.span.start));
    }
    let mut gaps = Gaps::default();
    for bucket in summary.buckets.iter().filter(|bucket| bucket.figures.coverage < 1.0 - 1e-9) {
        let range = bucket.from.max(removed_before.unwrap_or_default()).min(bucket.to)..bucket.to;
        let mut coverage = Coverage::default();
        if let Some(group) = group {
            let books = Books::new(range.clone(), Calendar::Whole);
            coverage = reader::post(runs, &mut snapshot, group, books).await?.coverage;
        }
        coverage.gaps(&range).into_iter().for_each(|gap| note(&mut gaps, gap.start, gap.end));
    }
    keep_longest(&mut gaps);
    Ok(ReportBasis { summary, portions, removed_before, gaps })
}

/// Call it in time order.
fn note(gaps: &mut Gaps, from: Timestamp, to: Timestamp) {
    match gaps.longest.last_mut() {
        _ if to <= from => {}
        Some(last) if last.to == from => last.to = to,
        _ => {
            if gaps.longest.len() == 50 * LISTED_GAPS {
                keep_longest(gaps);
            }
            gaps.count += 1;
            gaps.longest.push(Gap { from, to });
        }
    }
}

fn keep_longest(Gaps { longest, .. }: &mut Gaps) {
    longest.sort_by_key(|gap| Reverse(gap.to.0 - gap.from.0));
    longest.truncate(LISTED_GAPS);
    longest.sort_by_key(|gap| gap.from);
}
