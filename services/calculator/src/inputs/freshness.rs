//! How long a value stays fresh, and so how long its run holds, or counts in the totals.

use contracts::Timestamp;
use domain::{BoundInput, Hold, Sampling};

use super::{CompiledConfig, MAX_SILENCE_SECONDS, Measurement, Source, Track};

/// A run before a gap holds for at most this long, or for its source's pace, however long `maxAgeSeconds` is.
const MAX_AFTER_LAST_SECONDS: u32 = 3600;
/// How long a heartbeat holds: a reading that changes nothing. The slowest usual one is hourly.
const HEARTBEAT_SECONDS: u32 = 5400;

/// Whether the source's pace decides its freshness. It always does for a mean, unless the binding sets an age.
fn follows_pace(config: &CompiledConfig, binding: &BoundInput, source: &Source) -> bool {
    !binding.has_max_age && (config.follows_pace || source.sampling.is_mean())
}

/// How long a value stays fresh: from its time or, if it is sent on change, from when its device was last heard.
pub fn fresh_seconds(
    config: &CompiledConfig,
    binding: &BoundInput,
    source: &Source,
    track: &Track,
) -> u32 {
    let by_pace = match source.sampling {
        _ if !follows_pace(config, binding, source) => 0,
        Sampling::OnChange => source.stated_max_age.unwrap_or(u32::MAX).min(MAX_SILENCE_SECONDS),
        _ => track.history.slow_pace().map_or(0, |pace| pace.max_pause),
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
    config: &CompiledConfig,
    binding: &BoundInput,
    source: &Source,
    track: &Track,
) -> bool {
    track.latest.is_some_and(|latest| latest.at >= at.minus_seconds(binding.max_age_seconds))
        || age_seconds(at, source, track)
            .is_some_and(|age| age <= fresh_seconds(config, binding, source, track).into())
}

/// An input that has a fresh value, with its first key.
struct FreshInput<'a> {
    measurement: &'a Measurement<'a>,
    source: &'a Source,
    track: &'a Track,
}

impl FreshInput<'_> {
    /// Whether the group's maximum age alone decides its freshness.
    fn is_usual(&self, config: &CompiledConfig) -> bool {
        self.source.sampling == Sampling::Instant
            && self.measurement.binding.max_age_seconds <= config.max_age_seconds
            && self.measurement.ending.is_none()
            && self.track.history.slow_pace().is_none()
    }

    fn fresh_seconds(&self, config: &CompiledConfig) -> u32 {
        fresh_seconds(config, self.measurement.binding, self.source, self.track)
    }

    /// The usual time from one of its values to the next.
    fn usual_seconds(&self, config: &CompiledConfig) -> u32 {
        self.track.history.pace().map_or(config.max_age_seconds as u32, |pace| pace.usual)
    }

    fn seconds_left(&self, seconds: u32, at: Timestamp) -> u32 {
        seconds.saturating_sub(age_seconds(at, self.source, self.track).unwrap_or(0.0) as u32)
    }

    /// Whether its silence shows that its device is silent.
    fn shows_silence(&self) -> bool {
        !self.measurement.binding.optional
            && !self.source.sampling.is_mean()
            && self.track.history.has_earlier(2)
    }
}

/// Works out how long a run holds. The flows decide, since they carry the energy.
/// `None` if it simply holds for its group's maximum age, as the runs of fast sources do.
pub fn hold(
    at: Timestamp,
    config: &CompiledConfig,
    measured: &[Measurement],
    tracks: &[Track],
) -> Option<Hold> {
    let max_age = config.max_age_seconds as u32;
    let fresh = measured.iter().filter_map(|measurement| {
        let source = measurement.primary?;
        Some(FreshInput { measurement, source, track: &tracks[source.key as usize] })
    });
    let has_flow = fresh.clone().any(|one| one.measurement.is_flow);
    let deciding = fresh.clone().filter(|one| one.measurement.is_flow || !has_flow);
    if max_age <= MAX_AFTER_LAST_SECONDS && deciding.clone().all(|one| one.is_usual(config)) {
        return None;
    }

    let until_stale = deciding.clone().map(|one| one.seconds_left(one.fresh_seconds(config), at));
    let until_silent = fresh.filter(FreshInput::shows_silence).map(|one| one.fresh_seconds(config));
    let heartbeat =
        (config.follows_pace && is_heartbeat(at, measured, tracks)).then_some(HEARTBEAT_SECONDS);
    let mut until_next = until_stale.chain(until_silent).chain(heartbeat).min().unwrap_or(max_age);
    let polled = deciding.clone().filter(|one| one.source.is_polled());
    let mut before_gap =
        polled.map(|one| one.seconds_left(one.usual_seconds(config), at)).min().unwrap_or(0);

    // A mean stands for its own span alone. Any other value holds for the group's maximum age at least.
    if !deciding.clone().any(|one| one.source.sampling.is_mean()) {
        let can_be_longer = config.follows_pace
            || deciding.clone().any(|one| one.source.sampling == Sampling::OnChange);
        until_next = if can_be_longer { until_next.max(max_age) } else { max_age };
        before_gap = before_gap.max(max_age.min(MAX_AFTER_LAST_SECONDS));
    }
    let back = ended_span(at, measured, tracks);
    let is_inside_span = back.is_none()
        && deciding.clone().all(|one| one.measurement.ending.is_some())
        && deciding.clone().any(|one| one.measurement.is_load());
    let hold = Hold { until_next, before_gap: before_gap.min(until_next), back, is_inside_span };
    // The runs service looks for steps only in runs that have a hold, unless their group has meters.
    let has_steps = deciding.clone().any(|one| one.source.sampling == Sampling::MeanEnding);
    (has_steps || hold != Hold::usual(config.max_age_seconds)).then_some(hold)
}

/// Whether there are values that are sent on change, and none of them has just changed.
fn is_heartbeat(at: Timestamp, measured: &[Measurement], tracks: &[Track]) -> bool {
    let mut sources = measured.iter().filter_map(|measurement| measurement.primary).peekable();
    sources.peek().is_some()
        && sources.all(|source| {
            !source.is_polled() && tracks[source.key as usize].unchanged_since() < Some(at)
        })
}

/// The length of the span that ends with the run, if all its flows are means or amounts over such a span.
pub fn ended_span(at: Timestamp, measured: &[Measurement], tracks: &[Track]) -> Option<u32> {
    let mut flows =
        measured.iter().filter(|one| one.is_flow && one.primary.is_some()).map(|flow| {
            let is_new = tracks[flow.primary?.key as usize].latest?.at == at;
            flow.ending.filter(|_| is_new)
        });
    let first = flows.next()??;
    flows.try_fold(first, |shortest, seconds| Some(shortest.min(seconds?)))
}
