//! One balance, as several pages show it.

use notation::{Line, Units, input_labels, lines, percent};
use thermo::{Quantity, Report};

use crate::charts::sankey;
use crate::view::{Block, Cell, Figure, Table, Tone, sentence};

pub fn table(report: &Report, units: Units) -> Block {
    let heat_in = Some(report.input.values().sum::<f64>()).filter(|kilowatts| *kilowatts > 0.0);
    let row = |(is_total, label, kilowatts): Line| {
        (
            is_total,
            [
                Cell::Text(label),
                Cell::Number(units.power(kilowatts)),
                Cell::Number(percent(heat_in.map(|all| kilowatts / all))),
            ],
        )
    };
    Table::with_totals(["", "Heat", "Of heat in"], lines(report).into_iter().map(row))
        .or_say("No heat flow is known.")
}

pub fn diagram(report: &Report, units: Units) -> Block {
    sankey(report, units).map_or(Block::empty("This run has too little to draw."), Block::Chart)
}

/// `interval` is half the width of the efficiency's.
pub fn figures(report: &Report, interval: Option<f64>, units: Units) -> Block {
    let note = interval.map_or("On the higher heating value".to_owned(), |half| {
        format!("± {:.2} points, 19 times in 20", 100.0 * half)
    });
    let amount = |label, quantity, value: Option<f64>| {
        value.map(|value| Figure::new(label, units.amount(quantity, value), ""))
    };
    let figures = [
        Some(Figure::new("Efficiency", percent(report.efficiency), note)),
        report
            .efficiency_lhv
            .map(|share| Figure::new("On the lower heating value", percent(share), "")),
        report
            .combustion_efficiency
            .map(|share| Figure::new("Combustion efficiency", percent(share), "")),
        amount("Fuel", Quantity::MassFlow, report.fuel_flow),
        report.excess_air.map(|share| Figure::new("Excess air", percent(share / 100.0), "")),
        amount("Water evaporated", Quantity::MassFlow, report.evaporated_water),
        amount("Heat for that water", Quantity::HeatingValue, report.specific_energy),
    ];
    Block::Figures(figures.into_iter().flatten().collect())
}

/// What keeps the balance from being whole or believed.
pub fn remarks(report: &Report) -> impl Iterator<Item = Block> {
    let missing = (!report.missing.is_empty()).then(|| {
        format!("It lacks a constant or a fresh value for: {}.", input_labels(&report.missing))
    });
    missing
        .into_iter()
        .chain(report.warnings.iter().map(|warning| sentence(warning)))
        .map(|text| Block::Note(Tone::Warning, text))
}
