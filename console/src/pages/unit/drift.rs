//! The Drift tab: how a unit's consumption departs from its baseline.

use domain::{Departure, Drift};
use notation::{MISSING, Units, Zone, money, number, percent};

use super::Unit;
use crate::api::{Api, Group, Reply, split_refusal, with_query};
use crate::charts;
use crate::request::{Id, PageContext};
use crate::view::{BASELINE, Block, Figure, Form, Page, Panel, RANGE, TimeRange, Tone, sentence};

/// How many of the last periods make up the figure "Lately".
const RECENT_PERIODS: usize = 3;

fn figures(drift: &Drift, zone: &Zone, units: Units) -> Block {
    let baseline = &drift.baseline;
    let lately = &drift.periods[drift.periods.len().saturating_sub(RECENT_PERIODS)..];
    let sum = |kwh: fn(&Departure) -> f64| lately.iter().map(kwh).sum::<f64>();
    let excess = (!lately.is_empty())
        .then(|| sum(|period| period.bought_kwh) / sum(|period| period.expected_kwh) - 1.0);
    let fit = baseline.r_squared.map_or(MISSING.to_owned(), |share| format!("R² {share:.3}"));
    let kwh = drift.periods.last().map_or(0.0, |period| period.cumulative_kwh);
    let (more, costs) = if kwh < 0.0 {
        ("Bought less than the baseline", "That has saved")
    } else {
        ("Bought beyond the baseline", "That has cost")
    };
    let cost = money(drift.cost_per_kwh.map(|price| price * kwh.abs()), drift.currency.as_deref());
    let price_hint = if drift.cost_per_kwh.is_none() {
        "Set prices under Settings"
    } else {
        "At today's prices"
    };
    let recent = lately
        .first()
        .zip(lately.last())
        .map(|(first, last)| format!("Beyond it, {}", zone.period(first.from, last.to)));
    let sign = if baseline.fixed_kw < 0.0 { "minus" } else { "plus" };
    let fixed = format!("{sign} {} while running", units.power(baseline.fixed_kw.abs()));
    let scatter = format!("{} scatter in {} periods", percent(baseline.scatter), baseline.periods);
    Block::Figures(vec![
        Figure::new(costs, cost, price_hint),
        Figure::new(more, units.energy(kwh.abs()), "Over all that is shown"),
        Figure::new("Lately", percent(excess), recent.unwrap_or_default()),
        Figure::new("Baseline", format!("{} × useful", number(baseline.slope)), fixed),
        Figure::new("Its fit", fit, scatter),
    ])
}

/// Loads the drift. Without a baseline it takes that of the whole history, whatever part is shown.
async fn load(api: &Api, group: &Group, baseline: TimeRange, shown: TimeRange) -> Reply<Drift> {
    let path = group.path("/drift");
    let whole: Drift = api.get(&with_query(&path, BASELINE.query(baseline))).await?;
    if shown == TimeRange::default() {
        return Ok(whole);
    }
    let baseline = TimeRange::between(whole.baseline_from, whole.baseline_to);
    // The periods stay as long as they are, since the baseline is fitted to them.
    let is_daily = whole.periods.iter().any(|period| period.to.hours_since(period.from) > 2.0);
    let bucket = ("bucket", if is_daily { "day" } else { "hour" }.to_owned());
    api.get(&with_query(&path, BASELINE.query(baseline).chain(RANGE.query(shown)).chain([bucket])))
        .await
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let unit = Unit::load(&context, id).await?;
    let zone = unit.group.zone();
    let units = context.units;
    let ranges = [BASELINE, RANGE].map(|picker| picker.read(&context.query, &zone));
    let [baseline, shown] =
        ranges.map(|range| context.catch_refusal(range).map(Option::unwrap_or_default));
    let (baseline, shown) = (baseline?, shown?);
    let form = |baseline| {
        let fields = [BASELINE.fields(baseline, &zone), RANGE.fields(shown, &zone)];
        Form::query("Compare", fields.into_iter().flatten()).into_block(&context)
    };
    let drift = match split_refusal(load(&context.api, &unit.group, baseline, shown).await)? {
        Ok(drift) => drift,
        Err(refusal) => {
            let cause = Block::empty(&sentence(refusal.cause()));
            return Ok(unit.page(&context, [Panel::new("", [form(baseline), cause])]));
        }
    };
    let form = form(TimeRange::between(drift.baseline_from, drift.baseline_to));
    let about = format!(
        "The baseline is {}: choose a time when the unit was in good order. The sum climbs while the unit buys more than it did then at the same load, and levels off after a repair.",
        zone.period(drift.baseline_from, drift.baseline_to)
    );
    let beyond = drift.periods.iter().filter(|period| period.extrapolated).count();
    let caution = (beyond > 0).then(|| Block::Note(Tone::Warning, format!("{beyond} of {} periods have a load well outside the baseline's, so what is expected of them is extrapolated.", drift.periods.len())));
    let cumulative = Block::Chart(charts::cumulative(&drift, &zone, units));
    let panels = [
        Panel::new("", [figures(&drift, &zone, units), Block::Text(about)])
            .and(caution)
            .and([form]),
        Panel::new("Departure from the baseline, summed", [cumulative]).half(),
        Panel::new("Energy against load", [Block::Chart(charts::fit(&drift, &zone, units))]).half(),
    ];
    Ok(unit.page(&context, panels))
}
