use domain::{Departure, Drift};
use notation::{NOTHING, Units, number, percent};

use super::Unit;
use crate::api::with_query;
use crate::charts;
use crate::failure::{Reply, or_cause};
use crate::view::{Block, Field, Figure, Form, Page, Panel, Tone, sentence};
use crate::visit::{Id, Visit};

const BOUNDS: [(&str, &str); 4] = [
    ("baselineFrom", "Baseline from"),
    ("baselineTo", "Baseline until"),
    ("from", "Show from"),
    ("to", "Show until"),
];
/// How many of the last periods say where the unit stands.
const LATELY: usize = 3;

fn figures(drift: &Drift, units: Units) -> Block {
    let (baseline, lately) =
        (&drift.baseline, &drift.periods[drift.periods.len().saturating_sub(LATELY)..]);
    let sum = |kwh: fn(&Departure) -> f64| lately.iter().map(kwh).sum::<f64>();
    let excess = (!lately.is_empty())
        .then(|| sum(|period| period.bought_kwh) / sum(|period| period.expected_kwh) - 1.0);
    let fit = baseline.r_squared.map_or(NOTHING.to_owned(), |share| format!("R² {share:.3}"));
    Block::Figures(vec![
        Figure::new(
            "Bought beyond the baseline",
            units.energy(drift.periods.last().map_or(0.0, |period| period.cumulative_kwh)),
            "Over all that is shown",
        ),
        Figure::new(
            "Lately",
            percent(excess),
            format!("Beyond it, in the last {} periods", lately.len()),
        ),
        Figure::new(
            "Baseline",
            format!("{} × useful", number(baseline.slope)),
            format!("plus {} while running", units.power(baseline.fixed_kw)),
        ),
        Figure::new(
            "Its fit",
            fit,
            format!("{} scatter in {} periods", percent(baseline.scatter), baseline.periods),
        ),
    ])
}

pub async fn page(Id(id): Id, visit: Visit) -> Reply<Page> {
    let unit = Unit::load(&visit, id).await?;
    let (zone, units) = (unit.group.zone(), visit.units);
    let typed = BOUNDS
        .iter()
        .map(|(name, _)| Ok(visit.query.time(name, &zone)?.map(|at| (*name, at))))
        .collect::<Reply<Vec<_>>>();
    let bounds = visit.attempt(typed)?.unwrap_or_default().into_iter().flatten();
    let form = Form::query(
        "Compare",
        BOUNDS.iter().map(|(name, label)| Field::date(name, label)).collect(),
    )
    .shown(&visit);
    let drift = match or_cause(
        visit.api.get::<Drift>(&with_query(&unit.group.path("/drift"), bounds)).await,
    )? {
        Ok(drift) => drift,
        Err(refusal) => {
            return Ok(unit.page(
                &visit,
                vec![Panel::new("", vec![form, Block::Empty(sentence(refusal.cause()), None)])],
            ));
        }
    };
    let about = format!(
        "The baseline is {} to {}: choose a time when the unit was in good order. The sum climbs while the unit buys more than it did then at the same load, and levels off after a repair.",
        zone.time(drift.baseline_from),
        zone.time(drift.baseline_to)
    );
    let beyond = drift.periods.iter().filter(|period| period.extrapolated).count();
    let caution = (beyond > 0).then(|| Block::Note(Tone::Warning, format!("{beyond} of {} periods have a load well outside the baseline's, so what is expected of them is extrapolated.", drift.periods.len())));
    Ok(unit.page(
        &visit,
        vec![
            Panel::new(
                "",
                [figures(&drift, units), Block::Text(about)]
                    .into_iter()
                    .chain(caution)
                    .chain([form])
                    .collect(),
            ),
            Panel::new(
                "Departure from the baseline, summed",
                vec![Block::Chart(charts::cumulative(&drift, &zone, units))],
            )
            .half(),
            Panel::new(
                "Energy against load",
                vec![Block::Chart(charts::fit(&drift, &zone, units))],
            )
            .half(),
        ],
    ))
}
