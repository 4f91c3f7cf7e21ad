//! The chart of a unit's figures over time, and the sparkline of its efficiency.

use std::ops::Range;

use contracts::Timestamp;
use domain::{Trend, TrendSeries};
use notation::{Units, Zone};
use serde_json::{Value, json};
use thermo::Quantity;

use super::{axis, chart, hatched, rounded};
use crate::view::{Chart, Opens};

/// Groups the steps that have a value into sequences without a gap.
fn unbroken_steps(trend: &Trend, series: &TrendSeries) -> Vec<Vec<usize>> {
    let known: Vec<_> =
        (0..trend.starts.len()).filter(|step| series.mean[*step].is_some()).collect();
    let follows = |step: &usize, next: &usize| {
        *next == step + 1
            && trend.starts[*next].seconds_since(trend.ends[*step])
                < f64::from(trend.step_seconds) / 2.0
    };
    known.chunk_by(follows).map(<[usize]>::to_vec).collect()
}

/// An SVG path of the efficiency, in a box of 100 by 30.
pub fn sparkline(trend: &Trend) -> String {
    let Some(series) = trend.series.get("efficiency") else { return String::new() };
    let values = || series.mean.iter().flatten().copied();
    let least = values().fold(f32::MAX, f32::min);
    let most = values().fold(f32::MIN, f32::max);
    // Noise of under two points must not look like a swing.
    let middle = least.midpoint(most);
    let height = (most - least).max(0.02);
    let point = |step: &usize| {
        let x = 100.0 * trend.starts[*step].seconds_since(trend.from)
            / trend.to.seconds_since(trend.from);
        let y = 15.0 - 30.0 * (series.mean[*step].unwrap_or(middle) - middle) / height;
        format!("{x:.1} {y:.1} ")
    };
    let line = |steps: &Vec<usize>| format!("M{}h0", steps.iter().map(point).collect::<String>());
    unbroken_steps(trend, series).iter().map(line).collect()
}

/// The annotations and entries to draw on the chart.
pub struct Marks {
    /// Numbered from 1, so that their texts can stand beside the chart.
    pub annotations: Vec<Range<Timestamp>>,
    pub entries: Vec<Timestamp>,
}

struct Plotter<'a> {
    trend: &'a Trend,
    zone: &'a Zone,
    starts: Vec<String>,
}

impl Plotter<'_> {
    /// The points of these steps, up to the end of the last so that a single step shows.
    fn path(
        &self,
        steps: &[usize],
        values: &[Option<f32>],
        shown: &impl Fn(f64) -> f64,
    ) -> Vec<(Value, Value)> {
        let value = |step: usize| json!(values[step].map(|value| rounded(shown(value.into()))));
        let end =
            steps.last().map(|last| (json!(self.zone.time(self.trend.ends[*last])), value(*last)));
        steps.iter().map(|step| (json!(self.starts[*step]), value(*step))).chain(end).collect()
    }

    /// Draws the mean as a line and, given its colour, a band from the least to the most.
    fn line(
        &self,
        key: &str,
        name: &str,
        (row, colour, band_colour): (&str, &str, Option<&str>),
        shown: impl Fn(f64) -> f64,
    ) -> Vec<Value> {
        let Some(series) = self.trend.series.get(key) else { return Vec::new() };
        let mut line = Vec::new();
        let mut band = Vec::new();
        for steps in unbroken_steps(self.trend, series) {
            // A point of nulls breaks the line.
            line.extend(self.path(&steps, &series.mean, &shown));
            line.push(Default::default());
            if band_colour.is_some()
                && steps.iter().any(|step| series.least[*step] != series.most[*step])
            {
                band.extend(self.path(&steps, &series.most, &shown));
                band.extend(self.path(&steps, &series.least, &shown).into_iter().rev());
                band.push(Default::default());
            }
        }
        let [(x, y), (band_x, band_y)] =
            [line, band].map(|points| points.into_iter().unzip::<_, _, Vec<_>, Vec<_>>());
        vec![
            json!({"x": band_x, "y": band_y, "yaxis": row, "mode": "none", "fill": "toself", "fillcolor": band_colour, "hoverinfo": "skip", "showlegend": false}),
            json!({"x": x, "y": y, "yaxis": row, "name": name, "mode": "lines", "line": {"color": colour, "width": 1.6}, "showlegend": band_colour.is_none()}),
        ]
    }

    fn annotations(&self, marks: &Marks) -> Vec<Value> {
        let band = |(number, span): (u32, &Range<Timestamp>)| {
            let [from, to] = [span.start, span.end]
                .map(|at| self.zone.time(at.max(self.trend.from).min(self.trend.to)));
            json!({
                "type": "rect", "yref": "paper", "y0": 0.05, "y1": 1, "x0": from, "x1": to, "layer": "below",
                "fillcolor": "--quiet-wash", "line": {"width": 1, "color": "--edge", "dash": "dot"},
                "label": {"text": number.to_string(), "textposition": "top center", "font": {"color": "--text"}},
            })
        };
        (1..).zip(&marks.annotations).map(band).collect()
    }

    /// Draws the manual entries on the strip of states.
    fn entries(&self, marks: &Marks) -> Vec<Value> {
        if marks.entries.is_empty() {
            return Vec::new();
        }
        let times: Vec<_> = marks.entries.iter().map(|at| self.zone.time(*at)).collect();
        vec![json!({
            "name": "Entry", "mode": "markers", "x": times, "y": vec![0.5; times.len()], "yaxis": "y4",
            "marker": {"symbol": "diamond", "size": 9, "color": "--text"}, "hoverinfo": "name", "cliponaxis": false,
        })]
    }

    /// Draws the strip of states. Their order within a step is not known, so each takes its share.
    fn states(&self) -> Vec<Value> {
        let trend = self.trend;
        let kinds = [
            ("Running", "--useful-wash", &trend.ok_hours),
            ("Idle", "--quiet", &trend.idle_hours),
            ("Incomplete", "--warning", &trend.incomplete_hours),
            ("Implausible", "--bad", &trend.implausible_hours),
        ];
        let mut pieces: Vec<(usize, Range<Timestamp>)> = Vec::new();
        let mut add = |kind: usize, span: Range<Timestamp>| match pieces.last_mut() {
            _ if span.end.seconds_since(span.start) < f64::from(trend.step_seconds) / 1000.0 => {}
            Some((last, earlier)) if *last == kind => earlier.end = span.end,
            _ => pieces.push((kind, span)),
        };
        let mut at = trend.from;
        for (step, start) in trend.starts.iter().enumerate() {
            add(kinds.len(), at..*start);
            at = *start;
            for (kind, (.., hours)) in kinds.iter().enumerate() {
                let until = Timestamp(at.0 + (f64::from(hours[step]) * 3.6e9) as i64);
                add(kind, std::mem::replace(&mut at, until)..until);
            }
        }
        add(kinds.len(), at..trend.to);
        let looks = kinds.iter().map(|(name, colour, _)| (*name, json!({"color": colour})));
        let bars = |(kind, (name, marker)): (usize, (&str, Value))| {
            let own = pieces.iter().filter(|(own, _)| *own == kind);
            let (starts, widths): (Vec<_>, Vec<_>) = own
                .map(|(_, span)| (self.zone.time(span.start), (span.end.0 - span.start.0) / 1000))
                .unzip();
            json!({"type": "bar", "name": name, "x": starts, "width": widths, "offset": 0, "y": vec![1; starts.len()], "yaxis": "y4", "marker": marker, "hoverinfo": "skip"})
        };
        looks.chain([("No data", hatched())]).enumerate().map(bars).collect()
    }
}

/// The efficiency, the heat, one further figure and the unit's state, on one axis of time.
/// A click opens a run below `runs_path`.
pub fn trend(
    trend: &Trend,
    further: Option<(&str, &str, Quantity)>,
    marks: &Marks,
    (unit_zone, runs_path): (&Zone, String),
    units: Units,
) -> Chart {
    // Where clocks go back, an hour of local times comes twice. So the axis keeps the clock of its start.
    let repeats_hour = trend.step_seconds <= 3600
        && unit_zone.offset_seconds(trend.from) > unit_zone.offset_seconds(trend.to);
    let offset = if repeats_hour { unit_zone.offset(trend.from) } else { String::new() };
    let zone = &if repeats_hour { unit_zone.frozen_at(trend.from) } else { unit_zone.clone() };
    let time_title = if repeats_hour {
        format!("Time in UTC{offset}, as before the clocks went back")
    } else {
        String::new()
    };
    let plotter =
        Plotter { trend, zone, starts: trend.starts.iter().map(|at| zone.time(*at)).collect() };
    let power = units.of(Quantity::Power);
    let (key, label, quantity) = further.unwrap_or(("", "", Quantity::Ratio));
    let in_percent = |share| 100.0 * share;
    let in_power_unit = |kilowatts| power.express(kilowatts);
    let in_own_unit = |value| units.of(quantity).express(value);
    let efficiency_look = ("y", "--accent", Some("--accent-wash"));
    let data = [
        plotter.line("efficiency", "Efficiency", efficiency_look, in_percent),
        plotter.line("boughtKw", "Bought", ("y2", "--heat", None), in_power_unit),
        plotter.line("usefulKw", "Useful", ("y2", "--useful", None), in_power_unit),
        plotter.line(key, label, ("y3", "--text", Some("--quiet-wash")), in_own_unit),
        plotter.states(),
        plotter.entries(marks),
    ];
    let range = [trend.from, trend.to].map(|at| zone.time(at));
    let layout = json!({
        "xaxis": axis(&time_title, json!({"type": "date", "range": range, "fixedrange": false, "anchor": "y4"})),
        "yaxis": axis("Efficiency, %", json!({"domain": [0.68, 1]})),
        "yaxis2": axis(&format!("Heat, {}", power.name()), json!({"domain": [0.38, 0.64]})),
        "yaxis3": axis(&format!("{label}, {}", units.of(quantity).name()), json!({"domain": [0.08, 0.34]})),
        "yaxis4": {"domain": [0, 0.04], "visible": false, "fixedrange": true, "range": [0, 1]},
        "shapes": plotter.annotations(marks),
        "barmode": "overlay",
        "hovermode": "x",
    });
    let chart = chart(
        "The efficiency, the heat and the unit's state over time",
        520,
        data.concat(),
        layout,
    );
    Chart { opens: Some(Opens::Run { path: runs_path, offset }), ..chart }
}
