//! The two charts of a unit's drift from its baseline.

use domain::{Departure, Drift};
use notation::{Units, Zone};
use serde_json::json;
use thermo::Quantity;

use super::{axis, chart, rounded};
use crate::view::Chart;

/// Each period's mean bought heat against its load, and the baseline's line.
pub fn fit(drift: &Drift, zone: &Zone, units: Units) -> Chart {
    let unit = units.of(Quantity::Power);
    let baseline = &drift.baseline;
    let points = |name: &str, colour: &str, in_baseline: bool| {
        let own = || drift.periods.iter().filter(move |period| period.in_baseline == in_baseline);
        let power = |kwh: fn(&Departure) -> f64| {
            let means = own().map(|period| kwh(period) / period.running_hours);
            Vec::from_iter(means.map(|kilowatts| rounded(unit.express(kilowatts))))
        };
        let times: Vec<_> = own().map(|period| zone.time(period.from)).collect();
        json!({"name": name, "mode": "markers", "x": power(|period| period.useful_kwh), "y": power(|period| period.bought_kwh), "text": times, "marker": {"color": colour, "size": 7}})
    };
    let loads = [baseline.least_load_kw, baseline.most_load_kw];
    let line = json!({
        "name": "Fit", "mode": "lines", "line": {"color": "--accent", "width": 1.5}, "hoverinfo": "skip",
        "x": loads.map(|load| unit.express(load)),
        "y": loads.map(|load| unit.express(baseline.fixed_kw + baseline.slope * load)),
    });
    let layout = json!({"xaxis": axis(&format!("Useful heat, {}", unit.name()), json!({})), "yaxis": axis(&format!("Bought heat, {}", unit.name()), json!({}))});
    let data =
        vec![points("Baseline", "--accent", true), points("Other times", "--heat", false), line];
    chart("Bought heat against load", 340, data, layout)
}

pub fn cumulative(drift: &Drift, zone: &Zone, units: Units) -> Chart {
    let periods = || drift.periods.iter();
    let largest = periods().map(|period| period.cumulative_kwh.abs()).fold(0.0, f64::max);
    let (unit, size) = units.energy_unit(largest);
    // A flat line would read as a repair, so the line breaks where periods are missing.
    let stretches = drift.periods.chunk_by(|one, next| next.from <= one.to);
    let points = stretches.flat_map(|stretch| {
        let sum = |period: &domain::Departure| Some(rounded(period.cumulative_kwh / size));
        let points = stretch.iter().map(move |period| (zone.time(period.to), sum(period)));
        points.chain(stretch.last().map(|last| (zone.time(last.to), None)))
    });
    let (times, sums): (Vec<_>, Vec<_>) = points.unzip();
    let line = json!({"x": times, "y": sums, "name": "", "mode": "lines+markers", "marker": {"size": 4}, "line": {"color": "--heat"}});
    let baseline = json!({
        "type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": zone.time(drift.baseline_from), "x1": zone.time(drift.baseline_to),
        "fillcolor": "--accent-wash", "line": {"width": 0}, "layer": "below", "label": {"text": "Baseline", "textposition": "top left"},
    });
    let layout = json!({"xaxis": axis("", json!({"type": "date"})), "yaxis": axis(&format!("Bought beyond the baseline, {unit}"), json!({})), "shapes": [baseline]});
    chart("The cumulative departure from the baseline", 340, vec![line], layout)
}
