//! Reads groups' totals in pieces of time, and prices each piece.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use contracts::{GroupId, GroupKey, Timestamp};
use domain::{BucketSize, PriceHistory, Purchase};
use futures_util::{StreamExt, TryStreamExt, stream};
use indexmap::IndexSet;
use jiff::tz::TimeZone;
use thermo::CalculationType;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::Runs;
use crate::aggregate::{GroupPieces, PricedTotals, Supply};
use crate::model::{Calendar, TimeRange};
use crate::query::pricing::Pricing;
use crate::query::rollups::Rollups;

const GROUPS_AT_ONCE: usize = 4;
/// The smallest share of the energy that gets a purchase of its own. Less is the rounding of sums.
const MIN_SHARE: f64 = 1e-7;

pub struct PieceReader<'a> {
    runs: &'a Arc<Runs>,
    pricing: &'a Pricing,
    range: TimeRange,
    zone: &'a TimeZone,
    /// Months, cut where a price or a place changes. Supplied heat has one price in each period.
    price_periods: Calendar,
}

impl<'a> PieceReader<'a> {
    pub fn new(
        runs: &'a Arc<Runs>,
        pricing: &'a Pricing,
        groups: &IndexSet<GroupId>,
        range: TimeRange,
        zone: &'a TimeZone,
    ) -> Self {
        let plant = &pricing.plant;
        let spans = || {
            groups
                .iter()
                .filter_map(|id| plant.groups.get(id))
                .flat_map(|group| group.places.spans())
        };
        let mut sites = BTreeSet::from_iter(spans().map(|(_, place)| place.site_id));
        sites.extend(groups.iter().any(|id| !plant.groups.contains_key(id)).then_some(None));
        let mut cuts = Vec::from_iter(spans().map(|(span, _)| span.start));
        for site in sites {
            cuts.extend(PriceHistory::new(&pricing.prices, plant, site, zone).changes());
        }
        let price_periods = Calendar::All(
            [Calendar::Local(BucketSize::Month, zone.clone()), Calendar::at(cuts)].into(),
        );
        Self { runs, pricing, range, zone, price_periods }
    }

    /// The pieces into which the periods of these calendars are cut.
    pub fn pieces_of(&self, calendars: impl IntoIterator<Item = Calendar>) -> Calendar {
        Calendar::All(calendars.into_iter().chain([self.price_periods.clone()]).collect())
    }

    /// Reads each group in the pieces of its calendar. The groups' suppliers must be among them.
    pub async fn read(
        &self,
        groups: Vec<(GroupId, GroupKey, Calendar)>,
    ) -> anyhow::Result<HashMap<GroupId, GroupPieces>> {
        let reads = Vec::from_iter(
            groups.into_iter().map(|(id, key, calendar)| self.read_group(id, key, calendar)),
        );
        let mut groups: HashMap<_, _> =
            stream::iter(reads).buffer_unordered(GROUPS_AT_ONCE).try_collect().await?;
        let starts =
            BTreeSet::from_iter(groups.values().flat_map(|group| group.by_start.keys().copied()));
        let mut priced_until = Timestamp(i64::MIN);
        for start in starts {
            if start >= priced_until {
                let period = self.price_periods.period(start)?;
                priced_until = period.end;
                Supply::price(&self.pricing.plant, &mut groups, period);
            }
        }
        Ok(groups)
    }

    async fn read_group(
        &self,
        id: GroupId,
        key: GroupKey,
        calendar: Calendar,
    ) -> anyhow::Result<(GroupId, GroupPieces)> {
        let configs = &self.runs.configs;
        let (runs, zone, range) = (self.runs.clone(), self.zone.clone(), self.range.clone());
        // A task of its own, so that a site's groups are read on several cores.
        let reading = async move { Rollups::new(&runs, key, &zone).buckets(range, calendar).await };
        let buckets = AbortOnDropHandle::new(tokio::spawn(reading.in_current_span())).await??;
        let mut pieces = GroupPieces::default();
        let (mut period, mut rates) = (TimeRange::default(), domain::Rates::default());
        for (start, bucket) in buckets.by_start {
            if !period.contains(&start) {
                period = self.price_periods.period(start)?;
                rates = self.pricing.history(Some(id), start, self.zone).at(start);
            }
            let totals = bucket.totals;
            if let Some(key) = totals.details.keys().next_back() {
                pieces.is_boiler =
                    configs.get(*key).await?.calculation_type == CalculationType::Boiler;
            }
            let mut purchases = configs.purchases(&totals, 1.0).await?.lines(&rates);
            let kwh = totals.bought_kwh() - purchases.iter().map(|line| line.kwh).sum::<f64>();
            if kwh.abs() > MIN_SHARE * totals.bought_kwh().abs() {
                purchases.push(Purchase {
                    name: "Not itemised".into(),
                    kwh,
                    ..Purchase::default()
                });
            }
            pieces.span =
                Some(pieces.span.map_or(bucket.span.start, |span| span.start)..bucket.span.end);
            pieces.by_start.insert(start, PricedTotals { totals, purchases });
            tokio::task::consume_budget().await;
        }
        Ok((id, pieces))
    }

    /// Reads one group in the pieces of a calendar. `key` is `None` if it has no runs yet.
    pub async fn of_group(
        runs: &'a Arc<Runs>,
        pricing: &'a Pricing,
        (id, key): (GroupId, Option<GroupKey>),
        range: TimeRange,
        calendar: &Calendar,
        zone: &'a TimeZone,
    ) -> anyhow::Result<GroupPieces> {
        let Some(key) = key else { return Ok(GroupPieces::default()) };
        let ids = pricing.plant.with_suppliers([id]);
        let reader = Self::new(runs, pricing, &ids, range, zone);
        let suppliers = ids
            .iter()
            .skip(1)
            .filter_map(|id| Some((*id, pricing.plant.groups.get(id)?.key, reader.pieces_of([]))));
        let groups = suppliers.chain([(id, key, reader.pieces_of([calendar.clone()]))]).collect();
        Ok(reader.read(groups).await?.remove(&id).unwrap_or_default())
    }
}
