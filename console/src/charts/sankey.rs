//! The Sankey diagram of a balance.

use notation::{Band, Bands, Units};
use serde_json::json;
use thermo::{Quantity, Report};

use super::{chart, rounded};
use crate::view::Chart;

/// Draws the diagram, or gives `None` for a balance with nothing on one of its sides.
pub fn sankey(report: &Report, units: Units) -> Option<Chart> {
    let diagram = Bands::of(report)?;
    let unit = units.of(Quantity::Power);
    let bands = &diagram.bands;
    let labels = diagram.bands.iter().map(|band| diagram.caption(band));
    let colour = |band: &Band| {
        band.side.map_or("--quiet", |side| ["--accent", "--useful", "--heat"][side as usize])
    };
    // Node 0 is the unit.
    let ends = |coming_in: bool| -> Vec<u32> {
        let end =
            |(node, band): (u32, &Band)| if (band.heat > 0.0) == coming_in { node } else { 0 };
        (1..).zip(bands).map(end).collect()
    };
    let data = json!({
        "type": "sankey",
        "arrangement": "fixed",
        "valueformat": ",.4~r",
        "valuesuffix": format!(" {}", unit.name()),
        "textfont": {"color": "--text", "shadow": "none"},
        "node": {
            "label": std::iter::once(String::new()).chain(labels).collect::<Vec<_>>(),
            "color": std::iter::once("--quiet").chain(bands.iter().map(colour)).collect::<Vec<_>>(),
            "pad": 15, "thickness": 10, "line": {"width": 0}, "hoverinfo": "none",
        },
        "link": {
            "source": ends(true),
            "target": ends(false),
            "value": bands.iter().map(|band| rounded(unit.express(band.heat.abs()))).collect::<Vec<_>>(),
            "color": bands.iter().map(|band| format!("{}-wash", colour(band))).collect::<Vec<_>>(),
            "label": bands.iter().map(|band| &band.label).collect::<Vec<_>>(),
            "hovertemplate": "%{label}: %{value}<extra></extra>",
        },
    });
    Some(chart("A Sankey diagram of the balance in the table", 400, vec![data], json!({})))
}
