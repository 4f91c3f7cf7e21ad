//! A unit's card on the plant's page.

use contracts::wording;
use domain::{EnergyCost, Trend, YearlyCost, YearlyFigures};
use notation::{MISSING, Units, age, money, percent, type_label};
use thermo::Status;

use super::Entry;
use crate::api::{Reply, with_query};
use crate::charts::sparkline;
use crate::pages::shared::balance::{WINDOW_LABEL, window_efficiency};
use crate::pages::unit::Unit;
use crate::request::PageContext;
use crate::view::{Badge, Card, Figure, Link, Tone, reworded, sentence};

const SPARKLINE_SECONDS: i32 = 3 * 3600;

/// An amount in money or, without a price, in energy.
pub fn amount(amount: EnergyCost, currency: Option<&str>, units: Units) -> String {
    amount.cost.map_or(units.energy(amount.kwh), |cost| money(Some(cost), currency))
}

pub fn bought_label(has_price: bool) -> &'static str {
    if has_price { "Cost a year" } else { "Energy a year" }
}

fn amounts(figures: &YearlyFigures, units: Units) -> Vec<Figure> {
    let shown = |value| amount(value, figures.currency.as_deref(), units);
    let history = wording::duration(figures.operation.to.seconds_since(figures.operation.from));
    let measure = figures.measure.map(|measure| sentence(measure.words()));
    let measure = measure.as_deref().map_or("", |words| words.trim_end_matches('.'));
    let lost_share = format!("{} of it", percent(figures.lost.kwh / figures.bought.kwh));
    let doubt = figures
        .doubts
        .first()
        .map(|doubt| Figure::new("In doubt", String::new(), reworded(doubt, units)));
    let amounts = [
        Figure::new(
            bought_label(figures.bought.cost.is_some()),
            shown(figures.bought),
            format!("From {history} of data"),
        ),
        Figure::new("Lost", shown(figures.lost), lost_share),
        Figure::new("Could save", figures.saving.map_or(MISSING.into(), shown), measure),
    ];
    amounts.into_iter().chain(doubt).collect()
}

pub async fn card(context: &PageContext, Entry { group, cost, firing }: Entry) -> Reply<Card> {
    let latest = group.latest(&context.api, None).await?;
    let doubted_sensors = group.doubted(&context.api, latest.as_ref()).await?;
    let unit = Unit { group, latest, doubted_sensors, firing };
    let mut card = Card {
        link: Link::new(&unit.group.name, unit.group.page("")),
        badges: unit.badges(context.now),
        note: "Import a file, or connect a device.".to_owned(),
        ..Card::default()
    };
    match cost {
        Some(YearlyCost { figures: Some(figures), .. }) => {
            card.amounts = amounts(&figures, context.units);
            if !figures.doubts.is_empty() {
                card.badges.push(Badge(Tone::Warning, "figures in doubt".into()));
            }
        }
        Some(YearlyCost { pending: true, .. }) => {
            card.badges.push(Badge(Tone::Quiet, "computing its costs".into()))
        }
        _ => {}
    }
    let Some(run) = &unit.latest else { return Ok(card) };
    let range = [
        ("from", run.timestamp.minus_seconds(SPARKLINE_SECONDS)),
        ("to", run.timestamp.plus_seconds(1)),
    ];
    let path = with_query(&unit.group.path("/trend"), range) + "&points=60";
    let trend: Trend = context.api.get(&path).await?;
    let (value, kind) = match (run.efficiency, run.result.combustion_efficiency) {
        _ if window_efficiency(run).is_some() => (run.window_efficiency, WINDOW_LABEL),
        (None, Some(share)) if run.status == Status::Ok => (Some(share), "Combustion efficiency"),
        (efficiency, _) => (efficiency, "Efficiency"),
    };
    card.value = percent(value);
    card.note = format!(
        "{kind} · {} · {}",
        type_label(run.calculation_type),
        age(run.timestamp, context.now)
    );
    card.sparkline = sparkline(&trend);
    Ok(card)
}
