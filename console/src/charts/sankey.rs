use serde_json::json;
use thermo::{Quantity, Report};

use super::{chart, rounded};
use crate::format::{Units, item_label, percent};
use crate::view::Chart;

/// Of the heat that comes in. A thinner band is only in the table.
const LEAST_SHARE: f64 = 0.0005;

/// `None` for a balance with nothing on one of its sides.
pub fn sankey(report: &Report, units: Units) -> Option<Chart> {
    let side = |items: &indexmap::IndexMap<String, f64>, sign: f64, colour| -> Vec<_> {
        let mut flows: Vec<_> = items
            .iter()
            .map(|(name, kilowatts)| (item_label(name).to_owned(), sign * kilowatts, colour))
            .collect();
        flows.sort_by(|one, other| other.1.abs().total_cmp(&one.1.abs()));
        flows
    };
    let mut flows = [
        side(&report.input, 1.0, "--accent"),
        side(&report.useful, -1.0, "--useful"),
        side(&report.losses, -1.0, "--heat"),
    ]
    .concat();
    let input: f64 = report.input.values().sum();
    // Without a load, or with something missing, what is left is not unaccounted but unknown.
    let rest = match report.unaccounted {
        Some(kilowatts) if kilowatts < 0.0 => "More out than in",
        Some(_) => "Unaccounted",
        None => "The rest",
    };
    flows.push((
        rest.to_owned(),
        -flows.iter().map(|(_, kilowatts, _)| kilowatts).sum::<f64>(),
        "--quiet",
    ));
    flows.retain(|(_, kilowatts, _)| kilowatts.abs() >= LEAST_SHARE * input);
    if input <= 0.0 || flows.len() < 2 {
        return None;
    }

    // Node 0 is the unit. What is won back, such as by condensation, comes in from the left.
    let unit = units.of(Quantity::Power);
    let labels = flows
        .iter()
        .map(|(label, kilowatts, _)| format!("{label} {}", percent(kilowatts.abs() / input)));
    let ends = |coming_in: bool| {
        (1..)
            .zip(&flows)
            .map(|(node, flow)| if (flow.1 > 0.0) == coming_in { node } else { 0 })
            .collect::<Vec<u32>>()
    };
    let data = json!({
        "type": "sankey",
        "arrangement": "fixed",
        "valueformat": ",.4~r",
        "valuesuffix": format!(" {}", unit.name()),
        "textfont": {"color": "--text", "shadow": "none"},
        "node": {
            "label": std::iter::once(String::new()).chain(labels).collect::<Vec<_>>(),
            "color": std::iter::once("--quiet").chain(flows.iter().map(|flow| flow.2)).collect::<Vec<_>>(),
            "pad": 15, "thickness": 10, "line": {"width": 0}, "hoverinfo": "none",
        },
        "link": {
            "source": ends(true),
            "target": ends(false),
            "value": flows.iter().map(|flow| rounded(unit.express(flow.1.abs()))).collect::<Vec<_>>(),
            "color": flows.iter().map(|flow| format!("{}-wash", flow.2)).collect::<Vec<_>>(),
            "label": flows.iter().map(|flow| &flow.0).collect::<Vec<_>>(),
            "hovertemplate": "%{label}: %{value}<extra></extra>",
        },
    });
    Some(chart("A Sankey diagram of the balance in the table", 400, vec![data], json!({})))
}
