//! Sums up a group's energy over a range, whole and by bucket.

use std::sync::Arc;

use contracts::{GroupKey, Timestamp};
use domain::{Bucket, Group, Summary};
use errors::Reply;

use crate::Runs;
use crate::aggregate::{FigureOptions, Totals};
use crate::query::pieces::PieceReader;
use crate::query::pricing::Pricing;
use crate::query::summary_request::{Actual, SummaryRequest};

/// Returns the summary and the totals of the whole range. `key` is `None` if the group has no runs yet.
pub async fn summarise(
    runs: &Arc<Runs>,
    pricing: &Pricing,
    group: &Group,
    key: Option<GroupKey>,
    request: &SummaryRequest,
) -> Reply<(Summary, Totals)> {
    let SummaryRequest { calendar, zone, .. } = request;
    let pieces =
        PieceReader::of_group(runs, pricing, (group.id, key), request.range(), calendar, zone)
            .await?;
    let from = request.from.or(pieces.span.as_ref().map(|span| span.start));
    let to = request.to.or(pieces.span.as_ref().map(|span| span.end));
    let range = from.zip(to).map(|_| Timestamp::range(from, to)).unwrap_or_default();
    let currency = pricing.prices.currency.clone();
    let options = FigureOptions { basis: request.basis, has_prices: currency.is_some() };
    let buckets = request.buckets(&range)?.into_iter().map(|(period, span, shift)| {
        let figures = pieces.figures(period, span.end.hours_since(span.start), options);
        Bucket { from: span.start, to: span.end, shift, figures }
    });
    let whole = pieces.sum(Timestamp(i64::MIN)..Timestamp::FAR_FUTURE);
    let figures =
        whole.figures(from.zip(to).map_or(0.0, |(from, to)| to.hours_since(from)), options);
    let actual = Actual {
        kwh: (figures.coverage > 0.0).then_some(figures.input_kwh),
        cost: figures.costs.cost,
        has_prices: currency.is_some(),
        kwh_per_tonne: figures.kwh_per_tonne,
        share_of_hhv: figures.costs.share_of_hhv(),
    };
    let target = group
        .target
        .map(|target| request.progress(target, &range, runs.now(), actual))
        .transpose()?;
    Ok((
        Summary {
            from,
            to,
            figures,
            currency,
            buckets: buckets.collect(),
            target,
            previous_year: None,
        },
        whole.totals,
    ))
}
