//! Loads a unit's annotations and manual entries, and describes them for a chart.

use std::ops::Range;

use contracts::{Annotation, Exclusion, ManualEntry, Timestamp};
use notation::input_labels;

use crate::api::{Api, Group, Reply, with_query};
use crate::charts::Marks;
use crate::view::Block;

/// How many annotations a chart shows.
const MAX_DRAWN: usize = 20;

/// A unit's annotations and entries, the latest first.
pub struct Corrections {
    pub annotations: Vec<Annotation>,
    pub entries: Vec<ManualEntry>,
}

impl Corrections {
    pub async fn within(api: &Api, group: &Group, range: Range<Timestamp>) -> Reply<Self> {
        let path = |list| with_query(&group.path(list), [("from", range.start), ("to", range.end)]);
        let [annotations, entries] = ["/annotations", "/entries"].map(path);
        let (mut annotations, mut entries): (Vec<Annotation>, Vec<ManualEntry>) =
            tokio::try_join!(api.all(&annotations), api.all(&entries))?;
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
            let effect = effect(annotation);
            format!("{number}: {} ({period}). {effect}", annotation.text).trim_end().to_owned()
        };
        let mut lines: Vec<_> = (1..).zip(self.drawn()).map(line).collect();
        let earlier = self.annotations.len() - lines.len();
        if earlier > 0 {
            lines.push(format!("Earlier annotations that are not drawn: {earlier}."));
        }
        vec![Block::List(lines), Block::link("Annotations and entries", group.page("/quality"))]
    }
}

/// What the annotation excludes, in words. It is empty for a plain note.
pub fn effect(annotation: &Annotation) -> String {
    let excluded = annotation.exclude.as_ref().map(|exclusion| match exclusion {
        Exclusion::All(_) => "Excludes all inputs.".to_owned(),
        Exclusion::Inputs(inputs) => format!("Excludes {}.", input_labels(inputs)),
    });
    let baselines = annotation.exclude_from_baselines.then(|| "Kept out of baselines.".to_owned());
    excluded.into_iter().chain(baselines).collect::<Vec<_>>().join(" ")
}
