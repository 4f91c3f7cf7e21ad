//! Reads a site's boilers by the hour, and works out the cheapest way to share their load.

use std::collections::BTreeMap;

use contracts::{SiteId, Timestamp};
use domain::{
    BoilerCurve, BucketSize, DispatchSaving, LoadSharing, MeritOrder, OperatingPoint, PlacedGroup,
};
use errors::{Problem, Reply};
use jiff::tz::TimeZone;
use notation::number;
use thermo::Status;
use thermo::insight::{Dispatch, LoadCurve};

use crate::Runs;
use crate::aggregate::{Figure, TrendPoint};
use crate::model::{Calendar, TimeRange};
use crate::query::pricing::Pricing;
use crate::query::rollups::Rollups;
use crate::query::trend;

/// An hour counts if this share of it has a balance or is idle.
const MIN_KNOWN: f64 = 0.9;
/// Loads within this share of each other count as the same.
const NEAR: f64 = 0.05;
const CURVE_POINTS: u32 = 10;
const HOURS_IN_YEAR: f64 = 8760.0;

struct Boiler<'a> {
    group: &'a PlacedGroup,
    curve: LoadCurve,
    /// The load of each hour that is known.
    loads: BTreeMap<Timestamp, f64>,
    cost_per_kwh: Option<f64>,
}

/// An hour's load and input.
fn operating_point(hour: &TrendPoint) -> Option<(f64, f64)> {
    let mean = |figure| hour.figures.get(&figure)?.mean().map(f64::from);
    let known = hour.hours[Status::Ok as usize] + hour.hours[Status::Idle as usize];
    mean(Figure::Useful).zip(mean(Figure::Bought)).filter(|_| known >= MIN_KNOWN)
}

impl<'a> Boiler<'a> {
    /// `None` if it has too few hours with a load.
    async fn read(
        runs: &Runs,
        pricing: &Pricing,
        group: &'a PlacedGroup,
        range: &TimeRange,
        zone: &TimeZone,
    ) -> anyhow::Result<Option<Self>> {
        let by_hour = Calendar::Local(BucketSize::Hour, zone.clone());
        let (mut loads, mut firing, mut idle) = (BTreeMap::new(), Vec::new(), Vec::new());
        for hour in trend::points(runs, group.key, range, &by_hour).await? {
            let Some((load, input)) = operating_point(&hour) else { continue };
            loads.insert(by_hour.period(hour.span.start)?.start, load.max(0.0));
            if load > 0.0 { firing.push((load, input)) } else { idle.push(input) }
        }
        let standby_kw = idle.iter().fold(0.0, |sum, input| sum + input) / idle.len().max(1) as f64;
        let Some(curve) = LoadCurve::fit(&firing, standby_kw) else { return Ok(None) };
        let totals = Rollups::new(runs, group.key, zone)
            .buckets(range.clone(), Calendar::Whole)
            .await?
            .total();
        let bought = runs
            .configs
            .purchases(&totals, 1.0)
            .await?
            .priced(&pricing.today(runs, Some(group.id)));
        Ok(Some(Self {
            group,
            curve,
            loads,
            cost_per_kwh: bought.cost.filter(|_| bought.kwh > 0.0).map(|cost| cost / bought.kwh),
        }))
    }

    fn at(&self, load_kw: f64) -> OperatingPoint {
        let input_kw = self.curve.input_kw(load_kw);
        OperatingPoint {
            load_kw,
            input_kw,
            efficiency: (load_kw > 0.0).then(|| load_kw / input_kw),
        }
    }

    fn described(&self, load_kw: f64) -> BoilerCurve {
        let LoadCurve { least_kw, most_kw, standby_kw, .. } = self.curve;
        let load_at =
            |point| least_kw + (most_kw - least_kw) * f64::from(point) / f64::from(CURVE_POINTS);
        BoilerCurve {
            group_id: self.group.id,
            name: self.group.name.clone(),
            hours: self.loads.values().filter(|load| **load > 0.0).count(),
            standby_kw,
            cost_per_kwh: self.cost_per_kwh,
            curve: (0..=CURVE_POINTS).map(|point| self.at(load_at(point))).collect(),
            cheapest: self.at(load_kw),
        }
    }
}

pub async fn of(
    runs: &Runs,
    pricing: &Pricing,
    site: SiteId,
    range: TimeRange,
    zone: &TimeZone,
    load_kw: Option<f64>,
) -> Reply<MeritOrder> {
    let plant = &pricing.plant;
    let (mut boilers, mut doubts) = (Vec::new(), Vec::new());
    let is_in_site = |group: &&PlacedGroup| {
        !group.deleted && plant.is_within(group.places.current.site_id, site)
    };
    for group in Vec::from_iter(plant.groups.values().filter(is_in_site)) {
        if runs.configs.is_boiler(group.key).await? {
            match Boiler::read(runs, pricing, group, &range, zone).await? {
                Some(boiler) => boilers.push(boiler),
                None => doubts.push(format!(
                    "{} is left out: it has under {} hours with a measured load and input.",
                    group.name,
                    LoadCurve::MIN_HOURS
                )),
            }
        }
    }
    if boilers.is_empty() {
        return Err(Problem::not_found(&format!(
            "boiler: the site has none with {} hours of measured load and input",
            LoadCurve::MIN_HOURS
        )));
    }
    let currency = pricing
        .prices
        .currency
        .clone()
        .filter(|_| boilers.iter().all(|boiler| boiler.cost_per_kwh.is_some()));
    share_load(boilers, range, load_kw, currency, doubts)
}

/// The loads of each hour for which any boiler's is known. A boiler without data counts as off.
fn hourly_loads(boilers: &[Boiler]) -> Vec<Vec<f64>> {
    let mut hours = BTreeMap::new();
    for (index, boiler) in boilers.iter().enumerate() {
        for (start, load) in &boiler.loads {
            hours.entry(start).or_insert_with(|| vec![0.0; boilers.len()])[index] = *load;
        }
    }
    hours.into_values().collect()
}

fn share_load(
    mut boilers: Vec<Boiler>,
    range: TimeRange,
    load_kw: Option<f64>,
    currency: Option<String>,
    mut doubts: Vec<String>,
) -> Reply<MeritOrder> {
    let is_priced = currency.is_some();
    let price = |boiler: &Boiler| boiler.cost_per_kwh.filter(|_| is_priced).unwrap_or(1.0);
    let dispatch = |boilers: &[Boiler], load_kw| {
        Dispatch::up_to(
            load_kw,
            &Vec::from_iter(boilers.iter().map(|boiler| (&boiler.curve, price(boiler)))),
        )
    };
    let capacity_kw: f64 = boilers.iter().map(|boiler| boiler.curve.most_kw).sum();
    let load_kw = load_kw.unwrap_or_else(|| {
        let mut totals = Vec::from_iter(
            hourly_loads(&boilers)
                .iter()
                .map(|loads| loads.iter().sum::<f64>())
                .filter(|total| *total > 0.0),
        );
        totals.sort_by(f64::total_cmp);
        totals[totals.len() / 2].min(capacity_kw)
    });
    if !(load_kw > 0.0 && load_kw <= capacity_kw) {
        let cause = format!(
            "give above 0 and up to {} kW, the most that the boilers were measured at",
            number(capacity_kw.floor())
        );
        return Err(Problem::invalid("loadKw", cause));
    }
    let mut ranked =
        Vec::from_iter(dispatch(&boilers, load_kw).loads_kw().into_iter().zip(boilers));
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    let cheapest: Vec<f64>;
    (cheapest, boilers) = ranked.into_iter().unzip();

    let cost = |loads: &[f64]| {
        boilers
            .iter()
            .zip(loads)
            .map(|(boiler, load)| price(boiler) * boiler.curve.input_kw(*load))
            .sum::<f64>()
    };
    let input = |loads: &[f64]| {
        boilers.iter().zip(loads).map(|(boiler, load)| boiler.curve.input_kw(*load)).sum::<f64>()
    };
    // The mean of several ways to share the load.
    let sharing = |ways: &[Vec<f64>]| {
        let mean = |figure: &dyn Fn(&[f64]) -> f64| {
            ways.iter().map(|loads| figure(loads)).sum::<f64>() / ways.len() as f64
        };
        LoadSharing {
            loads_kw: (0..boilers.len()).map(|index| mean(&|loads| loads[index])).collect(),
            input_kw: mean(&input),
            cost_per_hour: is_priced.then(|| mean(&cost)),
        }
    };
    let scaled = |loads: &[f64]| {
        Vec::from_iter(loads.iter().map(|load| load * load_kw / loads.iter().sum::<f64>()))
    };
    let hours = hourly_loads(&boilers);
    let near =
        hours.iter().filter(|loads| (loads.iter().sum::<f64>() - load_kw).abs() <= NEAR * load_kw);
    let near = Vec::from_iter(near.map(|loads| scaled(loads)));
    let usual = (!near.is_empty()).then(|| sharing(&near));
    let even =
        sharing(&[scaled(&Vec::from_iter(boilers.iter().map(|boiler| boiler.curve.most_kw)))]);
    let best = sharing(std::slice::from_ref(&cheapest));
    let compared = usual.as_ref().unwrap_or(&even);
    let saving_per_hour = DispatchSaving {
        kwh: Some(compared.input_kw - best.input_kw),
        cost: compared
            .cost_per_hour
            .zip(best.cost_per_hour)
            .map(|(compared, best)| (compared - best).max(0.0)),
    };
    let at_any_load = dispatch(&boilers, capacity_kw);
    let saved: f64 = hours
        .iter()
        .map(|loads| (cost(loads) - at_any_load.cost(loads.iter().sum())).max(0.0))
        .sum();
    let starts = || boilers.iter().flat_map(|boiler| boiler.loads.keys().copied());
    let (from, to) = (
        starts().min().unwrap_or(range.start).max(range.start),
        starts().max().map_or(range.end, |last| last.plus_seconds(3600).min(range.end)),
    );
    let per_year = saved * HOURS_IN_YEAR / to.hours_since(from);
    for (boiler, _) in boilers
        .iter()
        .zip(&cheapest)
        .filter(|(boiler, load)| **load > 0.0 && **load < (1.0 - NEAR) * boiler.curve.least_kw)
    {
        doubts.push(format!(
            "{} was not measured at so low a load. It is taken to cycle.",
            boiler.group.name
        ));
    }
    Ok(MeritOrder {
        from,
        to,
        load_kw,
        capacity_kw,
        currency,
        lead_id: boilers[0].group.id,
        boilers: boilers
            .iter()
            .zip(&cheapest)
            .map(|(boiler, load)| boiler.described(*load))
            .collect(),
        cheapest: best,
        even,
        usual,
        saving_per_hour,
        saving_per_year: DispatchSaving {
            kwh: (!is_priced).then_some(per_year),
            cost: is_priced.then_some(per_year),
        },
        doubts,
    })
}
