//! The runs of a span of time, as a chart needs them.

use std::collections::BTreeMap;

use contracts::Timestamp;
use serde::{Deserialize, Serialize};
use thermo::{Input, Side, Status};

use crate::model::span::TimeRange;
use crate::model::timed_run::Held;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Figure {
    Efficiency,
    Bought,
    Useful,
    ExcessAir,
    /// By its position.
    Input(u8),
}

impl Figure {
    pub fn name(self) -> String {
        match self {
            Self::Efficiency => "efficiency".to_owned(),
            Self::Bought => "boughtKw".to_owned(),
            Self::Useful => "usefulKw".to_owned(),
            Self::ExcessAir => "excessAir".to_owned(),
            Self::Input(input) => format!("inputs.{}", Input::ALL[usize::from(input)].name()),
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Spread {
    weighted: f64,
    weight: f64,
    least: f32,
    most: f32,
}

impl Spread {
    fn of(value: f64, weight: f64) -> Self {
        Self { weighted: value * weight, weight, least: value as f32, most: value as f32 }
    }

    /// A burner that was off for the whole step has bought nothing to divide by.
    pub fn mean(&self) -> Option<f32> {
        (self.weight > 0.0).then(|| (self.weighted / self.weight) as f32)
    }

    /// The mean also has moments without a figure of their own, and so may lie outside those that have one.
    pub fn extremes(&self) -> Option<(f32, f32)> {
        self.mean().map(|mean| (self.least.min(mean), self.most.max(mean)))
    }

    /// Of an efficiency: whether more heat was used than bought.
    pub fn draws_on_stored_heat(&self) -> bool {
        self.weighted > self.weight && self.mean().is_none_or(|mean| mean > self.most)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            weighted: self.weighted + other.weighted,
            weight: self.weight + other.weight,
            least: self.least.min(other.least),
            most: self.most.max(other.most),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Slot {
    /// From the first to the last moment that a run holds for.
    pub span: TimeRange,
    /// By the position of the status.
    pub hours: [f64; 4],
    pub figures: BTreeMap<Figure, Spread>,
}

impl Slot {
    pub fn starting_at(at: Timestamp) -> Self {
        Self { span: at..at, hours: [0.0; 4], figures: BTreeMap::new() }
    }

    fn enter(&mut self, figure: Figure, spread: Spread) {
        self.figures.entry(figure).and_modify(|own| *own = own.plus(spread)).or_insert(spread);
    }

    /// With the one that follows it.
    pub fn and(mut self, later: Self) -> Self {
        self.span.end = later.span.end;
        self.hours.iter_mut().zip(later.hours).for_each(|(own, more)| *own += more);
        later.figures.into_iter().for_each(|(figure, spread)| self.enter(figure, spread));
        self
    }

    /// Adds the part of a run that lies in `span`.
    pub fn add_run(&mut self, run: &Held, span: TimeRange) {
        let balance = &run.body.balance;
        let hours = span.end.hours_since(span.start);
        let bought = balance.bought();
        let load = balance.load();
        let is_idle = balance.status == Status::Idle;
        self.span.end = span.end;
        self.hours[balance.status as usize] += hours;
        // The mean efficiency is useful over bought energy, as in a summary, and not a mean of ratios.
        if let Some(efficiency) = balance.efficiency() {
            let weight = if bought > 0.0 { bought * hours } else { hours };
            self.enter(Figure::Efficiency, Spread::of(efficiency, weight));
        } else if let Some(load) = load {
            let weighted = load.useful * hours;
            let weight = load.bought.max(0.0) * hours;
            self.enter(
                Figure::Efficiency,
                Spread { weighted, weight, least: f32::MAX, most: f32::MIN },
            );
        }
        if is_idle || (balance.knows_bought() && bought > 0.0) {
            self.enter(Figure::Bought, Spread::of(bought.max(0.0), hours));
        }
        if is_idle || load.is_some() {
            self.enter(Figure::Useful, Spread::of(balance.items.total(Side::Useful), hours));
        }
        if let Some(excess_air) = balance.excess_air.filter(|_| balance.status == Status::Ok) {
            self.enter(Figure::ExcessAir, Spread::of(excess_air, hours));
        }
        for (input, value) in run.body.numbers() {
            // A dead probe's 9999 would flatten the chart.
            if balance.believes(input, value) {
                self.enter(Figure::Input(input as u8), Spread::of(value, hours));
            }
        }
    }
}
