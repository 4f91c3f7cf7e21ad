//! Draws stacked bars, line charts and Sankey diagrams.

use krilla::geom::PathBuilder;
use notation::{Band, Bands, number};

use super::pages::{LEFT, Pages, RIGHT, SMALL, WIDTH};
use super::text_style::{BODY, TextStyle};
use crate::document::layout::{Chart, GRID_COLOUR, MUTED_COLOUR, Series, colour_of};

pub const CHART_HEIGHT: f32 = 150.0;
pub const DIAGRAM_HEIGHT: f32 = 190.0;
const PLOT_HEIGHT: f32 = 105.0;
const CAPTION: TextStyle = BODY.sized(7.5);
const NODE_WIDTH: f32 = 5.0;

/// Returns round values for an axis that covers `min` to `max`.
fn ticks(min: f64, max: f64) -> Vec<f64> {
    let span = (max - min).max(0.02 * max.abs()).max(1e-3);
    let power = 10_f64.powf((span / 4.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|times| times * power * 5.0 >= span).unwrap_or(10.0)
            * power;
    let first = (min / step).floor() as i64;
    (first..=((max / step).ceil() as i64).max(first + 1)).map(|tick| tick as f64 * step).collect()
}

/// Returns where each series' bar starts and ends in one column. Negative ones hang below zero.
fn stack(series: &[Series], column: usize) -> impl Iterator<Item = (&Series, f64, f64)> {
    series.iter().scan([0.0, 0.0], move |ends, series| {
        let value = series.values[column].unwrap_or(0.0);
        let end = &mut ends[usize::from(value < 0.0)];
        *end += value;
        Some((series, *end - value, *end))
    })
}

impl Pages {
    pub fn chart(&mut self, chart: &Chart) {
        let columns = 0..chart.labels.len();
        let top = self.y + 28.0;
        let values: Vec<f64> = if chart.is_line {
            chart.series.iter().flat_map(|series| series.values.iter().flatten().copied()).collect()
        } else {
            let bars = columns.clone().flat_map(|column| stack(&chart.series, column));
            bars.flat_map(|(_, start, end)| [start, end]).collect()
        };
        let min = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
        let max = values.iter().copied().reduce(f64::max).unwrap_or(0.0);
        let ticks = ticks(min, max);
        let lowest = ticks[0];
        let highest = ticks[ticks.len() - 1];
        let y = |value: f64| top + PLOT_HEIGHT * ((highest - value) / (highest - lowest)) as f32;
        let left =
            LEFT + ticks.iter().map(|tick| SMALL.width(&number(*tick)) + 5.0).fold(38.0, f32::max);
        let pitch = (RIGHT - left) / columns.len() as f32;
        let x = |column: usize| left + pitch * (column as f32 + 0.5);

        self.caption(chart);
        for tick in &ticks {
            self.rectangle(left, y(*tick) - 0.2, RIGHT - left, 0.4, GRID_COLOUR);
            self.text_right_aligned(left - 5.0, y(*tick) - 5.0, SMALL, &number(*tick));
        }
        let columns_for = |label: &String| ((SMALL.width(label) + 14.0) / pitch).ceil() as usize;
        let every = chart.labels.first().map_or(1, columns_for);
        for (column, label) in chart.labels.iter().enumerate().step_by(every) {
            self.rectangle(x(column) - 0.2, top + PLOT_HEIGHT, 0.4, 3.0, MUTED_COLOUR);
            self.text(x(column) - SMALL.width(label) / 2.0, top + PLOT_HEIGHT + 4.0, SMALL, label);
        }
        for column in columns {
            for (series, start, end) in stack(&chart.series, column) {
                let point = |column: usize| Some((x(column), y((*series.values.get(column)?)?)));
                match point(column) {
                    Some(here) if chart.is_line => self.line(here, point(column + 1), series),
                    Some((centre, _)) => {
                        let left = centre - 0.38 * pitch;
                        let height = y(start) - y(end);
                        self.rectangle(left, y(end), 0.76 * pitch, height, series.colour);
                    }
                    None => {}
                }
            }
        }
        self.y += CHART_HEIGHT;
    }

    fn caption(&mut self, chart: &Chart) {
        let mut x = RIGHT;
        let top = self.y + 8.0;
        self.text(LEFT, top, BODY.bold(), &chart.title);
        for series in chart.series.iter().rev().filter(|_| chart.series.len() > 1) {
            self.text_right_aligned(x, top + 1.5, SMALL, series.name);
            x -= SMALL.width(series.name) + 20.0;
            self.rectangle(x + 10.0, top + 3.0, 6.5, 6.5, series.colour);
        }
    }

    /// Draws a point, and the line to the next one unless that is a gap.
    fn line(&mut self, (x, y): (f32, f32), next: Option<(f32, f32)>, series: &Series) {
        self.polygon([(x - 2.0, y), (x, y - 2.0), (x + 2.0, y), (x, y + 2.0)], series.colour);
        if let Some((to_x, to_y)) = next {
            let half = 0.5 / (to_x - x).hypot(to_y - y);
            let across = (to_y - y) * half;
            let up = (to_x - x) * half;
            let corners = [
                (x + across, y - up),
                (to_x + across, to_y - up),
                (to_x - across, to_y + up),
                (x - across, y + up),
            ];
            self.polygon(corners, series.colour);
        }
    }

    pub fn sankey(&mut self, diagram: &Bands) {
        let sides: [Vec<&Band>; 2] = [true, false].map(|coming_in| {
            diagram.bands.iter().filter(|band| (band.heat > 0.0) == coming_in).collect()
        });
        let whole = sides[0].iter().map(|band| band.heat).sum::<f64>();
        let max_bands = sides[0].len().max(sides[1].len());
        // The gap between two bands leaves room for a caption.
        let gap = CAPTION.line_height();
        let trunk = (DIAGRAM_HEIGHT - gap * max_bands as f32).max(30.0);
        let margin = |side: &[&Band]| {
            let widths = side.iter().map(|band| CAPTION.width(&diagram.caption(band)) + 6.0);
            widths.fold(0.0, f32::max).min(0.35 * WIDTH)
        };
        let ends = [LEFT + margin(&sides[0]), RIGHT - margin(&sides[1]) - NODE_WIDTH];
        let middle = ends[0] + 0.35 * (ends[1] - ends[0]);
        let centre = self.y + DIAGRAM_HEIGHT / 2.0;
        for (side, x) in sides.iter().zip(ends) {
            let mut outer = centre - (trunk + gap * (side.len() as f32 - 1.0)) / 2.0;
            let mut inner = centre - trunk / 2.0;
            for band in side {
                let height = trunk * (band.heat.abs() / whole) as f32;
                let caption = diagram.caption(band);
                let drawn = height.max(0.5);
                let caption_top = outer + (height - gap) / 2.0;
                let outline = ribbon((x + NODE_WIDTH / 2.0, outer), (middle, inner), drawn);
                self.shape(outline, colour_of(band), 0.35);
                self.rectangle(x, outer, NODE_WIDTH, drawn, colour_of(band));
                if x < middle {
                    self.text_right_aligned(x - 5.0, caption_top, CAPTION, &caption)
                } else {
                    self.text(x + NODE_WIDTH + 5.0, caption_top, CAPTION, &caption)
                }
                outer = outer + height + gap;
                inner += height;
            }
        }
        let trunk_top = centre - trunk / 2.0;
        self.rectangle(middle - NODE_WIDTH / 2.0, trunk_top, NODE_WIDTH, trunk, MUTED_COLOUR);
        self.y += DIAGRAM_HEIGHT;
    }
}

fn ribbon((x, y): (f32, f32), (to_x, to_y): (f32, f32), height: f32) -> PathBuilder {
    let mut outline = PathBuilder::new();
    let bend = x.midpoint(to_x);
    outline.move_to(x, y);
    outline.cubic_to(bend, y, bend, to_y, to_x, to_y);
    outline.line_to(to_x, to_y + height);
    outline.cubic_to(bend, to_y + height, bend, y + height, x, y + height);
    outline
}
