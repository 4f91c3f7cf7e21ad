//! The Data quality tab: a unit's sensors, annotations and manual entries.

mod annotations;
mod entries;
mod sensors;

use std::ops::Range;

use contracts::{Annotation, ManualEntry, Role, Timestamp};

use super::Unit;
use crate::api::{Api, Failure, Group, Reply, with_query};
use crate::charts::Marks;
use crate::request::{Id, PageContext};
use crate::view::{Block, Page, Panel};

/// How many annotations or entries a list shows, the newest first.
const MAX_SHOWN: usize = 100;
/// How many annotations a chart shows.
const MAX_DRAWN: usize = 20;

/// A unit's annotations and entries, the latest first.
pub struct Corrections {
    annotations: Vec<Annotation>,
    entries: Vec<ManualEntry>,
}

impl Corrections {
    pub async fn within(api: &Api, group: &Group, range: Range<Timestamp>) -> Reply<Self> {
        let path = |list| with_query(&group.path(list), [("from", range.start), ("to", range.end)]);
        let [annotations, entries] = ["/annotations", "/entries"].map(path);
        let (mut annotations, mut entries) = tokio::try_join!(
            api.all::<Annotation>(&annotations),
            api.all::<ManualEntry>(&entries)
        )?;
        annotations.sort_by_key(|annotation| std::cmp::Reverse(annotation.from));
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.timestamp));
        Ok(Self { annotations, entries })
    }

    /// The annotations that a chart shows, the oldest first.
    fn drawn(&self) -> impl Iterator<Item = &Annotation> {
        self.annotations.iter().take(MAX_DRAWN).rev()
    }

    pub fn marks(&self) -> Marks {
        Marks {
            annotations: self.drawn().map(|annotation| annotation.from..annotation.to).collect(),
            entries: self.entries.iter().map(|entry| entry.timestamp).collect(),
        }
    }

    /// The texts that belong to the numbers of [`Self::marks`].
    pub fn legend(&self, group: &Group) -> Vec<Block> {
        if self.annotations.is_empty() && self.entries.is_empty() {
            return Vec::new();
        }
        let zone = group.zone();
        let line = |(number, annotation): (u32, &Annotation)| {
            let period = zone.period(annotation.from, annotation.to);
            let effect = annotations::effect(annotation);
            format!("{number}: {} ({period}). {effect}", annotation.text).trim_end().to_owned()
        };
        let mut lines: Vec<_> = (1..).zip(self.drawn()).map(line).collect();
        let earlier = self.annotations.len() - lines.len();
        lines.extend(
            (earlier > 0).then(|| format!("Earlier annotations that are not drawn: {earlier}.")),
        );
        vec![Block::List(lines), Block::link("Annotations and entries", group.page("/quality"))]
    }
}

fn newest<T>(list: &[T]) -> &[T] {
    &list[..list.len().min(MAX_SHOWN)]
}

/// The link to the older items of a list that was cut.
fn earlier(context: &PageContext, mut times: impl Iterator<Item = Timestamp>) -> Option<Block> {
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
    let sensors = sensors::table(&context, group, &group.sensors(api).await?);
    let annotations =
        Panel::new("Annotations", [annotations::table(&context, group, newest(&annotations))])
            .and(earlier(&context, annotations.iter().map(|annotation| annotation.from)))
            .and(can_add.then(|| annotations::form(group).into_block(&context)));
    let entries = Panel::new("Entries", [entries::table(&context, group, newest(&entries))])
        .and(earlier(&context, entries.iter().map(|entry| entry.timestamp)))
        .and((can_add && !keys.is_empty()).then(|| entries::form(&keys).into_block(&context)));
    Ok(unit.page(&context, [Panel::new("Sensors", [sensors]).live(), annotations, entries]))
}
