//! The Drift tab: how a unit's consumption departs from its baseline.

use domain::{Departure, Drift};
use notation::{MISSING, Units, number, percent};

use super::Unit;
use crate::api::{Reply, split_refusal, with_query};
use crate::charts;
use crate::request::{Id, PageContext};
use crate::view::{Block, Field, Figure, Form, Page, Panel, Tone, sentence};

const BOUNDS: [(&str, &str); 4] = [
    ("baselineFrom", "Baseline from"),
    ("baselineTo", "Baseline until"),
    ("from", "Show from"),
    ("to", "Show until"),
];
/// How many of the last periods make up the figure "Lately".
const RECENT_PERIODS: usize = 3;

fn figures(drift: &Drift, units: Units) -> Block {
    let baseline = &drift.baseline;
    let lately = &drift.periods[drift.periods.len().saturating_sub(RECENT_PERIODS)..];
    let sum = |kwh: fn(&Departure) -> f64| lately.iter().map(kwh).sum::<f64>();
    let excess = (!lately.is_empty())
        .then(|| sum(|period| period.bought_kwh) / sum(|period| period.expected_kwh) - 1.0);
    let fit = baseline.r_squared.map_or(MISSING.to_owned(), |share| format!("R² {share:.3}"));
    let beyond = units.energy(drift.periods.last().map_or(0.0, |period| period.cumulative_kwh));
    let recent = format!("Beyond it, in the last {} periods", lately.len());
    let fixed = format!("plus {} while running", units.power(baseline.fixed_kw));
    let scatter = format!("{} scatter in {} periods", percent(baseline.scatter), baseline.periods);
    Block::Figures(vec![
        Figure::new("Bought beyond the baseline", beyond, "Over all that is shown"),
        Figure::new("Lately", percent(excess), recent),
        Figure::new("Baseline", format!("{} × useful", number(baseline.slope)), fixed),
        Figure::new("Its fit", fit, scatter),
    ])
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let unit = Unit::load(&context, id).await?;
    let zone = unit.group.zone();
    let units = context.units;
    let typed = BOUNDS
        .iter()
        .map(|(name, _)| Ok(context.query.time(name, &zone)?.map(|at| (*name, at))))
        .collect::<Reply<Vec<_>>>();
    let bounds = context.catch_refusal(typed)?.unwrap_or_default().into_iter().flatten();
    let form = Form::query("Compare", BOUNDS.map(|(name, label)| Field::date(name, label)))
        .into_block(&context);
    let path = with_query(&unit.group.path("/drift"), bounds);
    let drift: Drift = match split_refusal(context.api.get(&path).await)? {
        Ok(drift) => drift,
        Err(refusal) => {
            let cause = Block::empty(&sentence(refusal.cause()));
            return Ok(unit.page(&context, [Panel::new("", [form, cause])]));
        }
    };
    let about = format!(
        "The baseline is {} to {}: choose a time when the unit was in good order. The sum climbs while the unit buys more than it did then at the same load, and levels off after a repair.",
        zone.time(drift.baseline_from),
        zone.time(drift.baseline_to)
    );
    let beyond = drift.periods.iter().filter(|period| period.extrapolated).count();
    let caution = (beyond > 0).then(|| Block::Note(Tone::Warning, format!("{beyond} of {} periods have a load well outside the baseline's, so what is expected of them is extrapolated.", drift.periods.len())));
    let cumulative = Block::Chart(charts::cumulative(&drift, &zone, units));
    let panels = [
        Panel::new("", [figures(&drift, units), Block::Text(about)]).and(caution).and([form]),
        Panel::new("Departure from the baseline, summed", [cumulative]).half(),
        Panel::new("Energy against load", [Block::Chart(charts::fit(&drift, &zone, units))]).half(),
    ];
    Ok(unit.page(&context, panels))
}
