//! The runs of a span of time, as a chart needs them.

use std::collections::BTreeMap;
use std::ops::Range;

use contracts::Timestamp;
use serde::{Deserialize, Serialize};
use thermo::{Input, Side, Status};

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

    pub fn add(&mut self, other: Self) {
        (self.weighted, self.weight) = (self.weighted + other.weighted, self.weight + other.weight);
        (self.least, self.most) = (self.least.min(other.least), self.most.max(other.most));
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Slot {
    /// From the first to the last moment that a run holds for.
    pub span: Range<Timestamp>,
    /// By the position of the status.
    pub hours: [f64; 4],
    pub figures: BTreeMap<Figure, Spread>,
}

impl Slot {
    pub fn starting_at(at: Timestamp) -> Self {
        Self { span: at..at, hours: [0.0; 4], figures: BTreeMap::new() }
    }

    fn enter(&mut self, figure: Figure, spread: Spread) {
        self.figures.entry(figure).and_modify(|own| own.add(spread)).or_insert(spread);
    }

    /// With the one that follows it.
    pub fn and(mut self, later: Self) -> Self {
        self.span.end = later.span.end;
        self.hours.iter_mut().zip(later.hours).for_each(|(own, more)| *own += more);
        later.figures.into_iter().for_each(|(figure, spread)| self.enter(figure, spread));
        self
    }

    pub fn add_run(&mut self, run: &Held, span: Range<Timestamp>) {
        let (balance, hours) = (&run.body.balance, span.end.hours_since(span.start));
        let (bought, is_ok) = (balance.bought(), balance.status == Status::Ok);
        self.span.end = span.end;
        self.hours[balance.status as usize] += hours;
        // The mean is useful over bought energy, as in a summary, and no mean of ratios.
        if let Some(load) = balance.load().filter(|_| balance.efficiency().is_none()) {
            let spread = Spread {
                weighted: load.useful * hours,
                weight: load.bought.max(0.0) * hours,
                least: f32::MAX,
                most: f32::MIN,
            };
            self.enter(Figure::Efficiency, spread);
        }
        let mut enter = |figure, value: Option<f64>, weight: f64| {
            if let Some(value) = value {
                self.enter(
                    figure,
                    Spread {
                        weighted: value * weight,
                        weight,
                        least: value as f32,
                        most: value as f32,
                    },
                );
            }
        };
        enter(
            Figure::Efficiency,
            balance.efficiency(),
            if bought > 0.0 { bought * hours } else { hours },
        );
        let is_idle = balance.status == Status::Idle;
        enter(
            Figure::Bought,
            ((balance.knows_bought() && bought > 0.0) || is_idle).then_some(bought.max(0.0)),
            hours,
        );
        let has_load = balance.load().is_some();
        enter(
            Figure::Useful,
            (has_load || is_idle).then(|| balance.items.total(Side::Useful)),
            hours,
        );
        enter(Figure::ExcessAir, balance.excess_air.filter(|_| is_ok), hours);
        // A dead probe's 9999 would flatten the chart.
        for (input, value) in
            run.body.numbers().filter(|(input, value)| balance.believes(*input, *value))
        {
            enter(Figure::Input(input as u8), Some(value), hours);
        }
    }
}
