//! The table of a unit's sensors, with each one's state and its reason.

use domain::{SensorHealth, SensorState};
use notation::{age, api_name, input_label};

use crate::api::Group;
use crate::request::PageContext;
use crate::view::{Badge, Block, Cell, Table, Tone, sentence};

pub fn table(context: &PageContext, group: &Group, sensors: &[SensorHealth]) -> Block {
    let zone = group.zone();
    let row = |sensor: &SensorHealth| {
        let tone = match sensor.state {
            SensorState::Ok => Tone::Good,
            SensorState::Missing => Tone::Warning,
            SensorState::Doubted => Tone::Bad,
            SensorState::Excluded => Tone::Quiet,
        };
        let since =
            sensor.since.map(|at| format!("Since {}, {}", zone.time(at), age(at, context.now)));
        let reason = sensor.reason.as_deref().map(sentence);
        [
            Cell::TwoLines(input_label(&sensor.input), sensor.keys.join(", ")),
            Cell::Number(context.units.input(&sensor.input, sensor.value)),
            Cell::Badge(Badge(tone, api_name(sensor.state))),
            Cell::TwoLines(reason.unwrap_or_default(), since.unwrap_or_default()),
        ]
    };
    Table::new(["Input", "Latest value", "State", "Why"], sensors.iter().map(row))
        .or_empty_text("This unit measures nothing yet.")
}
