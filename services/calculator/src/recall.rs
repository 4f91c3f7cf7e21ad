//! Brings a join to the state that it would have just before some time: from the group's memory
//! where that can tell, and otherwise by reading backwards.

use contracts::{GroupKey, KeyIndex, KeyName, Timestamp};
use sqlx::PgConnection;

use crate::join::{Join, batch_name};
use crate::memory::{Memory, Recall, Sample};
use crate::meter::Trail;
use crate::moment::Moment;
use crate::store::READINGS;
use crate::stored::Stored;

const BLOCKS_AT_ONCE: usize = 16;

pub struct LookBack<'a> {
    pub transaction: &'a mut PgConnection,
    pub group: GroupKey,
    pub join: &'a mut Join,
    pub memory: &'a mut Memory,
}

impl LookBack<'_> {
    /// `stored` is the last block that starts before `from`.
    pub async fn recall(&mut self, from: Timestamp, stored: &Stored<'_>) -> anyhow::Result<()> {
        self.wire_anew();

        let mut sought = Vec::new();
        for ((key, name), track) in self.join.keys.after(0).zip(&mut self.join.tracks) {
            let Some(since) = track.fresh_seconds.map(|seconds| from.minus_seconds(seconds)) else {
                continue;
            };
            track.newest_at = self.memory.newest_at(name);
            match self.memory.before(name, from, since) {
                // Whether a batch's name counts can change with what comes later for the same time.
                Recall::Found(sample) if Some(key) == self.join.batch_key => {
                    sought.extend((sample.at >= since).then_some((key, since)))
                }
                Recall::Found(sample) => track.latest = Some(sample),
                Recall::Nothing => {}
                Recall::Unknown => sought.push((key, since)),
            }
        }
        if !sought.is_empty() {
            let moments = stored.moments()?;
            self.seek(&mut sought, &moments[..moments.partition_point(|moment| moment.at < from)]);
        }
        let mut starts_at = stored.starts_at;
        while starts_at > Timestamp::EPOCH && sought.iter().any(|(_, since)| *since < starts_at) {
            let moments = self.moments_before(&mut starts_at).await?;
            self.seek(&mut sought, &moments);
        }

        for key in 0..self.join.tracks.len() {
            if let Some(seconds) = self.join.tracks[key].meter_seconds {
                self.join.tracks[key].trail = self.trail(key as KeyIndex, from, seconds).await?;
            }
        }
        Ok(())
    }

    /// Keeps each meter's last totals before `cut` in memory, since retention is about to remove them.
    pub async fn lay_floors(&mut self, cut: Timestamp) -> anyhow::Result<()> {
        self.wire_anew();
        for key in 0..self.join.tracks.len() {
            if self.join.tracks[key].meter_seconds.is_some() {
                let floor = self.trail(key as KeyIndex, cut, 0).await?.last_few();
                let name = self.join.keys.name(key as KeyIndex);
                if floor.last_at() > self.memory.further.floors.get(name).and_then(Trail::last_at) {
                    self.memory.further.floors.insert(name.into(), floor);
                }
            }
        }
        Ok(())
    }

    fn wire_anew(&mut self) {
        for name in self.memory.bound_keys() {
            self.join.keys.index(name);
        }
        self.join.tracks.clear();
        self.join.wire(self.memory);
    }

    /// The moments of some blocks that start before `start`, which moves back to the first of them.
    async fn moments_before(&mut self, start: &mut Timestamp) -> anyhow::Result<Vec<Moment>> {
        let blocks = READINGS.before(self.transaction, self.group, *start, BLOCKS_AT_ONCE).await?;
        *start = blocks.last().map_or(Timestamp::EPOCH, |oldest| oldest.starts_at);
        let mut moments = Vec::new();
        for block in blocks.iter().rev() {
            moments.extend(Stored::open(block, &mut self.join.keys)?.moments()?);
        }
        self.join.wire(self.memory);
        Ok(moments)
    }

    fn seek(&mut self, sought: &mut Vec<(KeyIndex, Timestamp)>, moments: &[Moment]) {
        sought.retain(|(wanted, _)| {
            let found = moments.iter().rev().find_map(|moment| {
                Some((moment.at, self.join.values(moment).filter(|(key, _)| key == wanted).last()?))
            });
            let Some((at, (_, value))) = found else { return true };
            self.join.tracks[*wanted as usize].latest = Some(Sample { at, number: value.number() });
            if Some(*wanted) == self.join.batch_key {
                self.join.batch = batch_name(value);
            }
            false
        });
    }

    /// A meter's totals before `from`, as far back as a counter of `seconds` needs them. That is far
    /// for a meter at rest, so the search ends where it meets a trail that was remembered.
    async fn trail(
        &mut self,
        key: KeyIndex,
        from: Timestamp,
        seconds: i32,
    ) -> anyhow::Result<Trail> {
        let name = KeyName::from(self.join.keys.name(key));
        let mut remembered = self.memory.trails(&name).to_vec();
        let mut trail = Trail::default();
        trail.has_earlier = true;
        let mut suffices_with = |trail: &mut Trail, at: Timestamp, total: f64| {
            trail.prepend(at, total);
            for other in remembered.extract_if(.., |other| other.last_at() >= Some(at)) {
                if let Some(longer) =
                    trail.behind(&other).filter(|longer| longer.suffices_for(seconds))
                {
                    *trail = longer;
                }
            }
            trail.suffices_for(seconds)
        };

        let mut before = from;
        match self.memory.before(&name, from, Timestamp(1)) {
            Recall::Nothing if !self.memory.further.floors.contains_key(&name) => {
                return Ok(Trail::default());
            }
            Recall::Found(Sample { at, number }) => {
                if number.is_some_and(|total| suffices_with(&mut trail, at, total)) {
                    return Ok(trail);
                }
                before = at;
            }
            Recall::Nothing | Recall::Unknown => {}
        }
        let mut start = before;
        while start > self.memory.none_before(&name) {
            for moment in self.moments_before(&mut start).await?.iter().rev() {
                let value =
                    moment.values().filter(|(sent, _)| *sent == key && moment.at < before).last();
                if let Some((_, value)) = value {
                    before = moment.at;
                    if value
                        .number()
                        .is_some_and(|total| suffices_with(&mut trail, moment.at, total))
                    {
                        return Ok(trail);
                    }
                }
            }
        }
        match self.memory.further.floors.get(&name) {
            Some(floor) => trail.stand_on(floor),
            None => self.memory.note_none_before(&name, before),
        }
        trail.has_earlier = false;
        Ok(trail)
    }
}
