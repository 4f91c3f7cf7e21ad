//! The readings of shared devices. They are blocks of moments like a group's, but a block has no
//! names: its keys are numbered as in [`super::device_keys`].

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use contracts::{DeviceKey, GroupKey, KeyIndex, Timestamp};
use sqlx::PgConnection;
use timeline::{Block, Changes, Entry, Window};

use super::READINGS;
use crate::inputs::{Moment, Reading};

const BLOCKS_AT_ONCE: usize = 32;

/// The header of a group's block, which stays empty here.
type NoNames = Vec<(KeyIndex, String)>;

/// New readings in time order.
pub type Arrivals = VecDeque<(Timestamp, Vec<Reading>)>;

fn unpack((at, bytes): &Entry<&[u8]>) -> anyhow::Result<Moment> {
    let mut moment: Moment = postcard::from_bytes(bytes)?;
    moment.at = *at;
    Ok(moment)
}

pub fn moments(block: &Block) -> anyhow::Result<Vec<Moment>> {
    block.unpack::<NoNames>()?.1.iter().map(unpack).collect()
}

pub fn seal(window: &Window, changes: &mut Changes) -> anyhow::Result<()> {
    changes.seal(window, &window.entries::<NoNames>()?, |_| NoNames::new())
}

/// Stores the devices' new readings. The devices must be locked.
pub async fn add(
    transaction: &mut PgConnection,
    mut pending: Vec<(GroupKey, Arrivals)>,
) -> anyhow::Result<()> {
    loop {
        pending.retain(|(_, arrivals)| !arrivals.is_empty());
        if pending.is_empty() {
            return Ok(());
        }
        let starts =
            Vec::from_iter(pending.iter().map(|(device, arrivals)| (*device, arrivals[0].0)));
        let mut changes = Changes::default();
        let windows = READINGS.windows_for_write(transaction, &starts).await?;
        for (window, (_, arrivals)) in windows.iter().zip(&mut pending) {
            (0..window.blocks.len())
                .try_for_each(|index| merge(window, index, arrivals, &mut changes))?;
        }
        READINGS.write(transaction, changes).await?;
    }
}

/// Moves the arrivals that belong to one block into it.
fn merge(
    window: &Window,
    index: usize,
    arrivals: &mut Arrivals,
    changes: &mut Changes,
) -> anyhow::Result<()> {
    let inside =
        arrivals.partition_point(|(at, _)| window.end_of(index).is_none_or(|end| *at < end));
    if inside == 0 {
        return Ok(());
    }
    let block = &window.blocks[index];
    let is_appended = block.header_and_times::<NoNames>()?.1.pop() < Some(arrivals[0].0);
    let stored =
        if is_appended && block.is_segment() { Vec::new() } else { block.unpack::<NoNames>()?.1 };
    let mut entries =
        BTreeMap::from_iter(stored.into_iter().map(|(at, bytes)| (at, Cow::Borrowed(bytes))));
    for (at, readings) in arrivals.drain(..inside) {
        let mut readings = readings.into_iter();
        let mut moment = match entries.get(&at) {
            Some(bytes) => unpack(&(at, bytes))?,
            None => match readings.next() {
                Some(first) => Moment::new(at, 0, first),
                None => continue,
            },
        };
        if readings.len() > 0 {
            moment.add_all(readings);
        }
        entries.insert(at, postcard::to_stdvec(&moment)?.into());
    }
    changes.replace(window, index, &Vec::from_iter(entries), is_appended, |_| NoNames::new())
}

/// Reads the blocks at the start of the range. Returns them, and the time up to which they reach.
pub async fn first_blocks(
    connection: &mut PgConnection,
    device: GroupKey,
    range: &Range<Timestamp>,
) -> anyhow::Result<(Window, Timestamp)> {
    let window =
        READINGS.windows(connection, &[(device, range.start)], BLOCKS_AT_ONCE).await?.remove(0);
    let until = window.end.map_or(range.end, |end| end.min(range.end));
    Ok((window, until))
}

/// Removes an import's readings from the start of the range, and returns how far it came. The device must be locked.
pub async fn remove(
    transaction: &mut PgConnection,
    device: GroupKey,
    import: DeviceKey,
    range: &Range<Timestamp>,
) -> anyhow::Result<Timestamp> {
    let (window, until) = first_blocks(transaction, device, range).await?;
    let mut changes = Changes::default();
    for (index, block) in
        window.blocks.iter().enumerate().filter(|(_, block)| block.starts_at < until)
    {
        let kept = moments(block)?.into_iter().filter_map(|moment| moment.without(import));
        let entries = kept.map(|moment| Ok((moment.at, postcard::to_stdvec(&moment)?)));
        let entries = entries.collect::<anyhow::Result<Vec<_>>>()?;
        changes.replace(&window, index, &entries, false, |_| NoNames::new())?;
    }
    READINGS.write(transaction, changes).await?;
    Ok(until)
}
