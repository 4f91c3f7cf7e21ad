//! Whole days, kept so that a year costs little more than a day. They are made when they are first
//! asked for, and a saver only notes from when they are out of date.

use std::collections::HashMap;
use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::Runs;
use crate::aggregate::buckets::Page;
use crate::aggregate::trend_point::Slot;
use crate::model::calendar::{BucketSize, Calendar};
use crate::query::reader;
use crate::store::rollups;
use crate::store::rollups::Stored;

/// Raise it when a digest's layout or meaning changes: the old ones are then made again.
const FORMAT: u8 = 4;
/// Each step is saved, so a request that is cut off has not worked in vain.
const DAYS_IN_STEP: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Digest {
    pub page: Option<Page>,
    pub slot: Option<Slot>,
    #[serde(skip)]
    pub hours: Vec<Slot>,
}

impl Digest {
    fn unpack(stored: &Stored) -> Option<Self> {
        let digest = postcard::from_bytes(stored.day.strip_prefix(&[FORMAT])?).ok()?;
        let hours = if stored.hours.is_empty() {
            Vec::new()
        } else {
            postcard::from_bytes(&stored.hours).ok()?
        };
        Some(Self { hours, ..digest })
    }

    fn pack(&self, day: &Range<Timestamp>) -> postcard::Result<Stored> {
        let (packed, hours) =
            (postcard::to_stdvec(&(FORMAT, self))?, postcard::to_stdvec(&self.hours)?);
        Ok(Stored { starts_at: day.start, ends_at: day.end, day: packed, hours })
    }
}

/// A range as the whole days in it, and what is left before and after them.
pub struct Split {
    pub before: Range<Timestamp>,
    pub days: Vec<Digest>,
    pub after: Range<Timestamp>,
}

impl Split {
    pub fn none(range: &Range<Timestamp>) -> Self {
        Self { before: range.clone(), days: Vec::new(), after: range.end..range.end }
    }
}

pub async fn split(
    runs: &Runs,
    group: GroupKey,
    zone: &TimeZone,
    range: &Range<Timestamp>,
    with_hours: bool,
) -> anyhow::Result<Split> {
    let calendar = Calendar::Local(BucketSize::Day, zone.clone());
    // No day is shorter.
    let known = if range.end.hours_since(range.start) < 22.0 {
        None
    } else {
        reader::extent(runs, group).await?
    };
    let Some(known) = known else { return Ok(Split::none(range)) };
    let (mut day, end) =
        (calendar.period(range.start.max(known.start))?, range.end.min(runs.runtime.clock.now()));
    let mut days = Vec::new();
    while day.end <= end && day.start < known.end {
        let next = calendar.period(day.end)?;
        days.extend((day.start >= range.start).then_some(day));
        day = next;
    }
    let Some(whole) = days.first().zip(days.last()).map(|(first, last)| first.start..last.end)
    else {
        return Ok(Split::none(range));
    };

    let mut found = read(runs, group, &whole, with_hours).await?;
    if days.iter().any(|day| !found.contains_key(day)) {
        // Others who want the same days wait for these.
        let _turn = runs.digesting[group as usize % runs.digesting.len()].lock().await;
        let round = rollups::begin_round(&runs.runtime.database, group).await?;
        found = read(runs, group, &whole, with_hours).await?;
        let missing: Vec<_> = days.iter().filter(|day| !found.contains_key(day)).cloned().collect();
        for step in missing
            .chunk_by(|day, next| day.end == next.start)
            .flat_map(|days| days.chunks(DAYS_IN_STEP))
        {
            let digests = make(runs, group, zone, step).await?;
            let stored = step
                .iter()
                .zip(&digests)
                .map(|(day, digest)| digest.pack(day))
                .collect::<Result<_, _>>()?;
            rollups::save(&runs.runtime.database, group, round, stored).await?;
            let kept =
                |digest| if with_hours { digest } else { Digest { hours: Vec::new(), ..digest } };
            found.extend(step.iter().cloned().zip(digests.into_iter().map(kept)));
        }
    }
    let days = days.iter().filter_map(|day| found.remove(day)).collect();
    Ok(Split { before: range.start..whole.start, days, after: whole.end..range.end })
}

/// By their span, so that those of another zone are not taken.
async fn read(
    runs: &Runs,
    group: GroupKey,
    range: &Range<Timestamp>,
    with_hours: bool,
) -> anyhow::Result<HashMap<Range<Timestamp>, Digest>> {
    let stored = rollups::read(&runs.runtime.database, group, range, with_hours).await?;
    Ok(stored
        .iter()
        .filter_map(|stored| Some((stored.starts_at..stored.ends_at, Digest::unpack(stored)?)))
        .collect())
}

/// `days` follow one another.
async fn make(
    runs: &Runs,
    group: GroupKey,
    zone: &TimeZone,
    days: &[Range<Timestamp>],
) -> anyhow::Result<Vec<Digest>> {
    let (range, by) =
        (days[0].start..days[days.len() - 1].end, |size| Calendar::Local(size, zone.clone()));
    let (mut snapshot, _turn) = runs.snapshot().await?;
    let mut books =
        reader::scanned(runs, &mut snapshot, group, range.clone(), by(BucketSize::Day)).await?;
    let mut hours = reader::trend_points(runs, &mut snapshot, group, &range, &by(BucketSize::Hour))
        .await?
        .into_iter()
        .peekable();
    let digest = |day: &Range<Timestamp>| {
        let hours: Vec<_> =
            std::iter::from_fn(|| hours.next_if(|hour| hour.span.start < day.end)).collect();
        Digest {
            page: books.pages.remove(&day.start),
            slot: hours.iter().cloned().reduce(Slot::and),
            hours,
        }
    };
    Ok(days.iter().map(digest).collect())
}
