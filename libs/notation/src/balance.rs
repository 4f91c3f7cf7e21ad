//! A balance as the lines of a table, and as the bands of a diagram.

use indexmap::IndexMap;
use thermo::{Method, Report, Side};

use crate::item_label;

/// The thinnest band, as a share of the heat that comes in. A thinner one is only in the table.
const MIN_SHARE: f64 = 0.0005;
const STORED_HEAT: &str = "From stored heat";

/// A line of the balance: whether it is a total, its label and its kilowatts.
pub type Line = (bool, String, f64);

pub fn lines(report: &Report) -> Vec<Line> {
    let sides =
        [(&report.input, "Heat in"), (&report.useful, "Useful"), (&report.losses, "Losses")];
    let mut lines = Vec::new();
    for (items, total) in sides.into_iter().filter(|(items, _)| !items.is_empty()) {
        lines.extend(items.iter().map(|(name, heat)| (false, item_label(name).to_owned(), *heat)));
        lines.push((true, total.to_owned(), items.values().sum()));
    }
    lines.extend(report.unaccounted.map(|heat| (true, "Unaccounted".to_owned(), heat)));
    lines
}

pub fn method_in_words(method: Method) -> &'static str {
    match method {
        Method::Direct => "The bought heat and the load are both known.",
        Method::Losses => "The bought heat was solved for, so nothing is unaccounted.",
        Method::Combustion => "There is no load, only fuel and exhaust.",
        Method::Batch => "This is a moment inside a batch. Only the whole batch has an efficiency.",
    }
}

pub struct Band {
    pub label: String,
    /// Positive for heat that comes in, which includes what condensation wins back.
    pub heat: f64,
    /// `None` for the remainder.
    pub side: Option<Side>,
}

/// A Sankey diagram, with as much going out as comes in.
pub struct Bands {
    pub heat_in: f64,
    pub bands: Vec<Band>,
}

impl Bands {
    /// Makes the diagram of a balance. `None` if one of its sides is empty.
    pub fn of(report: &Report) -> Option<Self> {
        if report.draws_on_stored_heat() {
            let total = |items: &IndexMap<String, f64>| items.values().sum::<f64>();
            let stored = total(&report.useful) + total(&report.losses) - total(&report.input);
            let mut input = report.input.clone();
            input.insert(STORED_HEAT.to_owned(), stored.max(0.0));
            return Self::closed_by("The rest", [&input, &report.useful, &report.losses]);
        }
        // Without a load, or with something missing, what is left is not unaccounted but unknown.
        let rest = match report.unaccounted {
            Some(kilowatts) if kilowatts < 0.0 => "More out than in",
            Some(_) => "Unaccounted",
            None => "The rest",
        };
        Self::closed_by(rest, [&report.input, &report.useful, &report.losses])
    }

    /// Makes a diagram from the input, useful and lost heat by item. `rest` labels the remainder.
    pub fn closed_by(rest: &str, sides: [&IndexMap<String, f64>; 3]) -> Option<Self> {
        let mut bands = Vec::new();
        for (items, side) in sides.into_iter().zip([Side::Input, Side::Useful, Side::Loss]) {
            let sign = if side == Side::Input { 1.0 } else { -1.0 };
            let first = bands.len();
            bands.extend(items.iter().map(|(name, heat)| Band {
                label: item_label(name).to_owned(),
                heat: sign * heat,
                side: Some(side),
            }));
            bands[first..].sort_by(|one, other| other.heat.abs().total_cmp(&one.heat.abs()));
        }
        let heat_in = sides[0].values().sum::<f64>();
        let left = bands.iter().map(|band| band.heat).sum::<f64>();
        bands.push(Band { label: rest.to_owned(), heat: -left, side: None });
        bands.retain(|band| band.heat.abs() >= MIN_SHARE * heat_in);
        (heat_in > 0.0 && bands.len() >= 2).then_some(Self { heat_in, bands })
    }

    pub fn caption(&self, band: &Band) -> String {
        format!("{} {}", band.label, crate::percent(band.heat.abs() / self.heat_in))
    }
}
