//! The health of a unit's sensors, and what users have added to its readings.

mod annotations;
mod entries;
mod sensors;

use std::ops::Range;

use contracts::{Annotation, ManualEntry, Role, Timestamp};

use super::Unit;
use crate::api::{Api, with_query};
use crate::charts::Marks;
use crate::failure::{Failure, Reply};
use crate::resources::Group;
use crate::view::{Block, Link, Page, Panel};
use crate::visit::{Id, Visit};

/// Of annotations and of entries, in a list. The newest are shown.
const MOST_SHOWN: usize = 100;
/// Of annotations, on a chart.
const MOST_DRAWN: usize = 20;
const TIME_HINT: &str = "2026-01-31 14:00";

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

    /// In the order of time.
    fn drawn(&self) -> impl Iterator<Item = &Annotation> {
        self.annotations.iter().take(MOST_DRAWN).rev()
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
            let line = format!(
                "{number}: {} ({period}). {}",
                annotation.text,
                annotations::effect(annotation)
            );
            line.trim_end().to_owned()
        };
        let mut lines: Vec<_> = (1..).zip(self.drawn()).map(line).collect();
        let earlier = self.annotations.len() - lines.len();
        lines.extend(
            (earlier > 0).then(|| format!("Earlier annotations that are not drawn: {earlier}.")),
        );
        let link = Link::new("Annotations and entries", group.page("/quality"));
        vec![Block::List(lines), Block::Links(vec![link])]
    }
}

/// Leads on to what is before the last of a list that was cut.
fn earlier(visit: &Visit, mut times: impl Iterator<Item = Timestamp>) -> Option<Block> {
    let first_hidden = times.nth(MOST_SHOWN)?;
    let before = Timestamp(first_hidden.0 + 1).to_string();
    Some(Block::Links(vec![Link::new("Earlier ones", visit.changed(&[("before", &before)]))]))
}

/// A time on the unit's clock that must be given.
fn typed_time(visit: &Visit, group: &Group, name: &str) -> Reply<Timestamp> {
    visit.form.time(name, &group.zone())?.ok_or_else(|| Failure::invalid(name, "is required"))
}

pub async fn page(Id(id): Id, visit: Visit) -> Reply<Page> {
    let unit = Unit::load(&visit, id).await?;
    let group = &unit.group;
    let api = &visit.api;
    let keys = entries::keys(group, group.dataset(api).await?.as_ref());
    let change = async {
        match visit.action() {
            Some(annotations::ADD) => annotations::add(&visit, group).await,
            Some(annotations::DELETE) => {
                api.delete(&format!("annotations/{}", visit.form.id()?)).await
            }
            Some(entries::ADD) => entries::add(&visit, group, &keys).await,
            Some(entries::DELETE) => api.delete(&format!("entries/{}", visit.form.id()?)).await,
            _ => Err(Failure::no_such_action()),
        }
    };
    visit.act(change).await?;

    let before = visit.query.time("before", &group.zone())?;
    let Corrections { annotations, entries } =
        Corrections::within(api, group, Timestamp::EPOCH..before.unwrap_or(Timestamp::FAR_FUTURE))
            .await?;
    let mut noted = vec![annotations::table(&visit, group, &annotations)];
    noted.extend(earlier(&visit, annotations.iter().map(|annotation| annotation.from)));
    let mut entered = vec![entries::table(&visit, group, &entries)];
    entered.extend(earlier(&visit, entries.iter().map(|entry| entry.timestamp)));
    if visit.can(Role::Engineer) {
        noted.push(annotations::form(group).shown(&visit));
        entered.extend((!keys.is_empty()).then(|| entries::form(&keys).shown(&visit)));
    }
    let panels = vec![
        Panel::new("Sensors", vec![sensors::table(&visit, group, &group.sensors(api).await?)])
            .live(),
        Panel::new("Annotations", noted),
        Panel::new("Entries", entered),
    ];
    Ok(unit.page(&visit, panels))
}
