//! The Data quality tab: a unit's sensors, annotations and manual entries.

mod annotations;
mod entries;

use contracts::{Role, Timestamp};
use domain::{SensorHealth, SensorState};
use notation::{age, api_name, input_label};

use super::Unit;
use crate::api::{Failure, Group, Reply};
use crate::pages::shared::corrections::Corrections;
use crate::request::{Id, PageContext};
use crate::view::{Badge, Block, Cell, Page, Panel, Table, Tone, reworded};

/// How many annotations or entries a list shows, the newest first.
const MAX_SHOWN: usize = 100;

fn newest<T>(list: &[T]) -> &[T] {
    &list[..list.len().min(MAX_SHOWN)]
}

/// The link to the older items of a list that was cut.
fn older_link(context: &PageContext, mut times: impl Iterator<Item = Timestamp>) -> Option<Block> {
    let first_hidden = times.nth(MAX_SHOWN)?;
    let before = Timestamp(first_hidden.0 + 1).to_string();
    Some(Block::link("Earlier ones", context.url_with(&[("before", &before)])))
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let unit = Unit::load(&context, id).await?;
    let group = &unit.group;
    let api = &context.api;
    let keys = entries::keys(group, group.dataset(api).await?.as_ref());
    let change = async {
        match context.action() {
            Some(annotations::ADD) => annotations::add(&context, group).await,
            Some(annotations::DELETE) => context.delete_item("annotations").await,
            Some(entries::ADD) => entries::add(&context, group, &keys).await,
            Some(entries::DELETE) => context.delete_item("entries").await,
            _ => Err(Failure::no_such_action()),
        }
    };
    context.handle_action(change).await?;

    let before = context.query.time("before", &group.zone())?;
    let Corrections { annotations, entries } =
        Corrections::within(api, group, Timestamp::EPOCH..before.unwrap_or(Timestamp::FAR_FUTURE))
            .await?;
    let can_add = context.can(Role::Engineer);
    let sensors = sensors_table(&context, group, &group.sensors(api).await?);
    let annotations =
        Panel::new("Annotations", [annotations::table(&context, group, newest(&annotations))])
            .and(older_link(&context, annotations.iter().map(|annotation| annotation.from)))
            .and(can_add.then(|| annotations::form(group).into_block(&context)));
    let entries = Panel::new("Entries", [entries::table(&context, group, newest(&entries))])
        .and(older_link(&context, entries.iter().map(|entry| entry.timestamp)))
        .and((can_add && !keys.is_empty()).then(|| entries::form(&keys).into_block(&context)));
    Ok(unit.page(&context, [Panel::new("Sensors", [sensors]).live(), annotations, entries]))
}

fn sensors_table(context: &PageContext, group: &Group, sensors: &[SensorHealth]) -> Block {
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
        let reason = sensor.reason.as_deref().map(|reason| reworded(reason, context.units));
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
