//! The Savings tab: what each of the usual measures would save in a year.

use domain::{Advice, Opportunity};
use notation::{Units, input_label, money, number, percent};
use thermo::Input;
use thermo::insight::Measure;

use super::Unit;
use crate::api::{Reply, split_refusal, with_query};
use crate::forms::constants::REMOVE_INPUT;
use crate::pages::shared::balance;
use crate::request::{Id, PageContext};
use crate::view::{Block, Cell, Link, Page, Panel, Table, Tone, reworded};

fn title(measure: Measure) -> &'static str {
    match measure {
        Measure::LessExcessAir => "Less excess air",
        Measure::CoolerExhaust => "Cooler exhaust",
        Measure::PreheatedAir => "Preheated air",
        Measure::BetterInsulation => "Better insulation",
        Measure::LessOverDrying => "Less over-drying",
        Measure::LessIdleFiring => "Less idle firing",
    }
}

/// The change in words, as a link to the same change on the what-if page.
fn change(advice: &Advice, saving: &Opportunity, units: Units) -> Reply<Cell> {
    let Some(change) = saving.changes.first() else { return Ok(Cell::text("")) };
    let name = &change.input;
    let input = Input::named(&change.input)?;
    let unit = units.of(input.declaration().quantity);
    let mut query = vec![
        (format!("parameters.{name}"), number(unit.express(change.to)).replace(',', "")),
        (format!("units.{name}"), unit.name().to_owned()),
    ];
    match (input, change.from) {
        (Input::AirTemp, _) => {
            query.push(("parameters.exhaustAt".into(), "beforeRecuperator".into()))
        }
        (Input::ExhaustO2, None) => {
            query.push(("parameters.exhaustO2Wet".into(), REMOVE_INPUT.into()))
        }
        _ => {}
    }
    let from =
        change.from.map(|from| format!(" from {}", units.input(name, from))).unwrap_or_default();
    Ok(Cell::Link(
        format!("{}{from} to {}", input_label(name), units.input(name, change.to)),
        with_query(&format!("/runs/{}/what-if", advice.run_id), query),
    ))
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let unit = Unit::load(&context, id).await?;
    let units = context.units;
    let Ok(advice) = split_refusal(context.api.get::<Advice>(&unit.group.path("/savings")).await)?
    else {
        let text = "Savings are worked out from a run that has an efficiency, and this unit has none in its last year.";
        return Ok(unit.page(&context, [Panel::new("", [Block::empty(text)])]));
    };
    let row = |saving: &Opportunity| {
        let dew_point = saving.dew_point.map(|celsius| {
            format!(" The dew point would be {}.", units.input("exhaustTemp", celsius.round()))
        });
        let doubt = saving.doubt.as_ref().map(|doubt| format!(" {}", reworded(doubt, units)));
        let details =
            [Some(reworded(&saving.assumption, units)), dew_point, doubt].into_iter().flatten();
        let yearly = &saving.yearly;
        let cost = money(yearly.cost, advice.currency.as_deref());
        Ok([
            Cell::TwoLines(title(saving.measure).into(), details.collect()),
            Cell::Number(if saving.doubt.is_some() { format!("{cost} (in doubt)") } else { cost }),
            Cell::Number(units.energy(yearly.kwh())),
            Cell::Number(percent(saving.share)),
            Cell::Number(units.tons(yearly.co2_kg)),
            change(&advice, saving, units)?,
        ])
    };
    let rows = advice.savings.iter().map(row).collect::<Reply<Vec<_>>>()?;
    let operation = advice.operation;
    let zone = unit.group.zone();
    let basis = format!(
        "Each is computed on its own, at the load of a typical recent run, so together they save less than their sum. \
         The unit ran {} h from {} to {}, which makes {} h a year. Time without data counts as standing still, unless a meter has counted in it. What the work would cost is not counted.",
        number(operation.running_hours.round()),
        zone.date(operation.from),
        zone.date(operation.to),
        number(operation.hours_per_year.round())
    );
    let unpriced = advice.savings.iter().any(|saving| saving.yearly.cost.is_none());
    let hint =
        Block::Note(Tone::Plain, "Set the workspace's prices to rank these by money.".into());
    let table =
        Table::new(["Measure", "Money", "Energy", "Of all bought", "Fossil CO₂", "Try it"], rows)
            .or_empty_text(
                "None of the usual measures would save a thousandth of this unit's energy.",
            );
    let typical_run = Link::new("The typical run", format!("/runs/{}", advice.run_id));
    let links = Block::Links(vec![typical_run, Link::new("Prices", "/prices")]);
    let panel = Panel::new("What could be saved in a year", unpriced.then_some(hint))
        .and(balance::doubts(&advice.doubts, units))
        .and([table, Block::Text(basis), links]);
    Ok(unit.page(&context, [panel]))
}
