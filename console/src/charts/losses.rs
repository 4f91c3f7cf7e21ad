use contracts::Timestamp;
use indexmap::IndexMap;
use notation::{Units, Zone};
use serde::Deserialize;
use serde_json::json;
use thermo::Item;

use super::{axis, chart, rounded};
use crate::view::Chart;

/// They read on a light and on a dark page. Each loss keeps its own.
const COLOURS: [&str; 12] = [
    "#d9772b", "#4f8fd6", "#8fc1e8", "#c0504d", "#5cb8b2", "#9b7fd1", "#3fa37c", "#d6b23c",
    "#d77fa8", "#8a9a4b", "#a9795a", "#6a7fc9",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bucket {
    pub from: Timestamp,
    pub losses_kwh: IndexMap<String, f64>,
    pub unaccounted_kwh: f64,
}

/// `None` if no day has a loss.
pub fn losses(days: &[Bucket], zone: &Zone, units: Units) -> Option<Chart> {
    let most = days
        .iter()
        .filter(|day| !day.losses_kwh.is_empty())
        .map(|day| day.losses_kwh.values().sum())
        .reduce(f64::max)?;
    let ((unit, size), dates) =
        (units.energy_unit(most), days.iter().map(|day| zone.date(day.from)).collect::<Vec<_>>());
    let bars = |name: &str, colour: &str, kwh: &dyn Fn(&Bucket) -> f64| {
        let heights: Vec<_> = days.iter().map(|day| rounded(kwh(day) / size)).collect();
        let is_there = heights.iter().any(|height| *height != 0.0);
        is_there.then(|| json!({"type": "bar", "name": name, "x0": dates[0], "dx": 86_400_000, "y": heights, "marker": {"color": colour}}))
    };
    let kinds = Item::ALL
        .iter()
        .filter(|item| item.side() == thermo::Side::Loss)
        .zip(COLOURS.iter().cycle());
    let known = kinds.filter_map(|(item, colour)| {
        bars(item.label(), colour, &|day| day.losses_kwh.get(item.name()).copied().unwrap_or(0.0))
    });
    let data = known.chain(bars("Unaccounted", "--quiet", &|day| day.unaccounted_kwh)).collect();
    let each_day = (days.len() < 10).then_some(86_400_000);
    let layout = json!({
        "barmode": "relative",
        "bargap": if days.len() > 100 { 0.0 } else { 0.25 },
        "hovermode": "x unified",
        "showlegend": true,
        "xaxis": axis("", json!({"type": "date", "dtick": each_day, "hoverformat": "%a %Y-%m-%d"})),
        "yaxis": axis(unit, json!({})),
    });
    Some(chart("Each day's losses by kind", 320, data, layout))
}
