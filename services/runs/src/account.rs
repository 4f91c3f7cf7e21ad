//! What a report says beside a summary: the datasets behind it, and its gaps.

use std::cmp::Reverse;
use std::sync::Arc;

use contracts::{Account, Gap, Gaps, GroupKey, Summary, Timestamp};

use crate::books::Books;
use crate::calendar::Calendar;
use crate::catalogue::Setup;
use crate::coverage::Coverage;
use crate::itemised::Itemised;
use crate::scan::Scan;
use crate::store::digests;
use crate::totals::Totals;
use crate::{Runs, ledger};

const LISTED_GAPS: usize = 20;

pub async fn of(
    runs: &Runs,
    group: Option<GroupKey>,
    summary: Summary,
    totals: Totals,
) -> anyhow::Result<Account> {
    // An edit of a binding's unit makes another configuration, and no other portion.
    let mut merged = Vec::<(Arc<Setup>, Itemised)>::new();
    for (key, itemised) in totals.itemised {
        let (setup, basis) = (runs.catalogue.get(key).await?, |setup: &Setup| {
            (setup.dataset_id, setup.dataset_version, setup.measured)
        });
        match merged.iter_mut().find(|(other, _)| basis(other) == basis(&setup)) {
            Some((_, earlier)) => earlier.add_share(&itemised, 1.0),
            None => merged.push((setup, itemised)),
        }
    }
    let portions = merged.into_iter().map(|(setup, itemised)| itemised.portion(&setup)).collect();

    let ((mut snapshot, _turn), mut removed_before) = (runs.snapshot().await?, None);
    if let Some(group) = group
        && digests::first_frozen(&mut snapshot, group).await?.is_some()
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
            let mut books = Books::new(range.clone(), Calendar::Whole);
            coverage = ledger::post(runs, &mut snapshot, group, &mut books).await?.coverage;
        }
        coverage.gaps(&range).into_iter().for_each(|gap| note(&mut gaps, gap.start, gap.end));
    }
    keep_longest(&mut gaps);
    Ok(Account { summary, portions, removed_before, gaps })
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
