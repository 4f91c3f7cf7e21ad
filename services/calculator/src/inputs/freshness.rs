//! How long a value stays fresh, and so how long its run holds.

use contracts::Timestamp;
use domain::{BoundInput, Hold, Sampling};

use super::bindings::Source;
use super::config::Plan;
use super::measurement::Measurement;
use super::pace::LONGEST_SILENCE_SECONDS;
use super::track::Track;

/// A long `maxAgeSeconds` bridges pauses between readings. After the last one it counts for no
/// more than this, or than the source's pace.
const LONGEST_AFTER_LAST_SECONDS: u32 = 3600;
/// A reading that changes nothing shows that its device sends a heartbeat, and hourly is the slowest usual one.
const HEARTBEAT_SECONDS: u32 = 5400;

/// A mean is of its own span, whatever the group says.
fn follows_pace(plan: &Plan, binding: &BoundInput, source: &Source) -> bool {
    !binding.has_max_age && (plan.follows_pace || source.sampling.is_mean())
}

/// Counted from the value or, if it is sent on change, from when its device was last heard.
pub fn fresh_seconds(plan: &Plan, binding: &BoundInput, source: &Source, track: &Track) -> u32 {
    let by_pace = match source.sampling {
        _ if !follows_pace(plan, binding, source) => 0,
        Sampling::OnChange => {
            source.stated_max_age.unwrap_or(u32::MAX).min(LONGEST_SILENCE_SECONDS)
        }
        _ => track.history.slow_pace().map_or(0, |pace| pace.longest),
    };
    by_pace.max(binding.max_age_seconds as u32)
}

fn age_seconds(at: Timestamp, source: &Source, track: &Track) -> Option<f64> {
    let since = match source.sampling {
        Sampling::OnChange => track.heard_at()?,
        _ => track.latest?.at,
    };
    Some(at.seconds_since(since))
}

pub fn is_fresh(
    at: Timestamp,
    plan: &Plan,
    binding: &BoundInput,
    source: &Source,
    track: &Track,
) -> bool {
    let is_young = |latest: Timestamp| latest >= at.minus_seconds(binding.max_age_seconds);
    track.latest.is_some_and(|latest| is_young(latest.at))
        || age_seconds(at, source, track)
            .is_some_and(|age| age <= fresh_seconds(plan, binding, source, track).into())
}

/// An input that has a fresh value, with its first key.
struct Held<'a> {
    measurement: &'a Measurement<'a>,
    source: &'a Source,
    track: &'a Track,
}

impl Held<'_> {
    /// Whether the group's maximum age says all about it.
    fn is_usual(&self, plan: &Plan) -> bool {
        self.source.sampling == Sampling::Instant
            && self.measurement.binding.max_age_seconds <= plan.max_age_seconds
            && self.measurement.ending.is_none()
            && self.track.history.slow_pace().is_none()
    }

    fn fresh_seconds(&self, plan: &Plan) -> u32 {
        fresh_seconds(plan, self.measurement.binding, self.source, self.track)
    }

    /// From its value to the next, as a rule.
    fn usual_seconds(&self, plan: &Plan) -> u32 {
        self.track.history.pace().map_or(plan.max_age_seconds as u32, |pace| pace.usual)
    }

    fn left_of(&self, seconds: u32, at: Timestamp) -> u32 {
        seconds.saturating_sub(age_seconds(at, self.source, self.track).unwrap_or(0.0) as u32)
    }

    /// Whether its silence shows that its device is silent.
    fn shows_silence(&self) -> bool {
        !self.measurement.binding.optional
            && !self.source.sampling.is_mean()
            && self.track.history.has_earlier(2)
    }
}

/// `None` where the run simply holds for its group's maximum age, as those of fast sources do.
/// The flows decide, since they carry the energy.
pub fn hold(
    at: Timestamp,
    plan: &Plan,
    measured: &[Measurement],
    tracks: &[Track],
) -> Option<Hold> {
    let max_age = plan.max_age_seconds as u32;
    let held = measured.iter().filter_map(|measurement| {
        let source = measurement.lead?;
        Some(Held { measurement, source, track: &tracks[source.key as usize] })
    });
    let has_flow = held.clone().any(|one| one.measurement.is_flow);
    let deciding = held.clone().filter(|one| one.measurement.is_flow || !has_flow);
    if max_age <= LONGEST_AFTER_LAST_SECONDS && deciding.clone().all(|one| one.is_usual(plan)) {
        return None;
    }

    let until_stale = deciding.clone().map(|one| one.left_of(one.fresh_seconds(plan), at));
    let until_silent = held.filter(Held::shows_silence).map(|one| one.fresh_seconds(plan));
    let heartbeat =
        (plan.follows_pace && is_heartbeat(at, measured, tracks)).then_some(HEARTBEAT_SECONDS);
    let mut until_next = until_stale.chain(until_silent).chain(heartbeat).min().unwrap_or(max_age);
    let polled = deciding.clone().filter(|one| one.source.is_polled());
    let mut before_gap =
        polled.map(|one| one.left_of(one.usual_seconds(plan), at)).min().unwrap_or(0);

    // A mean stands for its own span alone. Anything else holds for the group's age at least.
    if !deciding.clone().any(|one| one.source.sampling.is_mean()) {
        let can_be_longer = plan.follows_pace
            || deciding.clone().any(|one| one.source.sampling == Sampling::OnChange);
        until_next = if can_be_longer { until_next.max(max_age) } else { max_age };
        before_gap = before_gap.max(max_age.min(LONGEST_AFTER_LAST_SECONDS));
    }
    let back = back(at, measured, tracks);
    let is_inside_span = back.is_none()
        && deciding.clone().all(|one| one.measurement.ending.is_some())
        && deciding.clone().any(|one| one.measurement.is_load());
    let hold = Hold { until_next, before_gap: before_gap.min(until_next), back, is_inside_span };
    // The saver looks for steps only in runs that have a hold, unless their group has meters.
    let has_steps = deciding.clone().any(|one| one.source.sampling == Sampling::MeanEnding);
    (has_steps || hold != Hold::usual(plan.max_age_seconds)).then_some(hold)
}

/// Whether there are values that are sent on change, and none of them has just changed.
fn is_heartbeat(at: Timestamp, measured: &[Measurement], tracks: &[Track]) -> bool {
    let mut leads = measured.iter().filter_map(|measurement| measurement.lead).peekable();
    leads.peek().is_some()
        && leads
            .all(|lead| !lead.is_polled() && tracks[lead.key as usize].unchanged_since() < Some(at))
}

/// The length of the span that ends with the run, if all its flows are of that span.
pub fn back(at: Timestamp, measured: &[Measurement], tracks: &[Track]) -> Option<u32> {
    let mut flows = measured.iter().filter(|one| one.is_flow && one.lead.is_some()).map(|flow| {
        let is_new = tracks[flow.lead?.key as usize].latest?.at == at;
        flow.ending.filter(|_| is_new)
    });
    let first = flows.next()??;
    flows.try_fold(first, |shortest, seconds| Some(shortest.min(seconds?)))
}
