//! How long a value stays fresh, and so how long its run holds.

use contracts::{BoundInput, Hold, Sampling, Timestamp};

use crate::measurement::Measurement;
use crate::pace::LONGEST_SILENCE_SECONDS;
use crate::plan::Plan;
use crate::track::Track;
use crate::wiring::Source;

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
        Sampling::OnChange => LONGEST_SILENCE_SECONDS,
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

/// `None` where the run simply holds for its group's maximum age, as those of fast sources do.
/// The flows decide, since they carry the energy.
pub fn hold(
    at: Timestamp,
    plan: &Plan,
    measured: &[Measurement],
    tracks: &[Track],
) -> Option<Hold> {
    let max_age = plan.max_age_seconds as u32;
    let is_usual = |measurement: &Measurement| {
        measurement.lead.is_none_or(|lead| {
            lead.sampling == Sampling::Instant
                && measurement.binding.max_age_seconds <= plan.max_age_seconds
                && measurement.ending.is_none()
                && tracks[lead.key as usize].history.slow_pace().is_none()
        })
    };
    let has_flow = measured.iter().any(|one| one.is_flow && one.lead.is_some());
    let deciding = || measured.iter().filter(|one| one.is_flow || !has_flow);
    if max_age <= LONGEST_AFTER_LAST_SECONDS && deciding().all(is_usual) {
        return None;
    }

    let mut hold =
        Hold { until_next: u32::MAX, before_gap: u32::MAX, back: back(at, measured, tracks) };
    let mut has_means = false;
    for measurement in measured {
        let Some(source) = measurement.lead else { continue };
        let track = &tracks[source.key as usize];
        let fresh = fresh_seconds(plan, measurement.binding, source, track);
        if !measurement.is_flow && has_flow {
            // A source that is polled shows by its silence that the device is silent.
            if !measurement.binding.optional && !source.sampling.is_mean() && fresh_is_known(track)
            {
                hold.until_next = hold.until_next.min(fresh);
            }
            continue;
        }
        let age = age_seconds(at, source, track).unwrap_or(0.0) as u32;
        let pace = track.history.pace().map(|pace| pace.usual);
        let usual = match source.sampling {
            Sampling::OnChange => 0,
            _ => pace.unwrap_or(max_age),
        };
        has_means |= source.sampling.is_mean();
        hold.until_next = hold.until_next.min(fresh.saturating_sub(age));
        hold.before_gap = hold.before_gap.min(usual.saturating_sub(age));
    }
    if hold.until_next == u32::MAX {
        hold.until_next = max_age;
    }
    if plan.follows_pace && is_heartbeat(at, measured, tracks) {
        hold.until_next = hold.until_next.min(HEARTBEAT_SECONDS);
    }
    if !has_means {
        let is_on_change =
            |one: &Measurement| one.lead.is_some_and(|lead| lead.sampling == Sampling::OnChange);
        if !plan.follows_pace && !deciding().any(is_on_change) {
            hold.until_next = max_age;
        }
        hold.until_next = hold.until_next.max(max_age);
        hold.before_gap = hold.before_gap.max(max_age.min(LONGEST_AFTER_LAST_SECONDS));
    }
    hold.before_gap = hold.before_gap.min(hold.until_next);
    (hold != Hold { until_next: max_age, before_gap: max_age, back: None }).then_some(hold)
}

/// A source's first values say nothing of its pace.
fn fresh_is_known(track: &Track) -> bool {
    track.history.has_earlier(2)
}

/// Whether there are values that are sent on change, and none of them has just changed.
fn is_heartbeat(at: Timestamp, measured: &[Measurement], tracks: &[Track]) -> bool {
    let mut leads = measured.iter().filter_map(|measurement| measurement.lead).peekable();
    leads.peek().is_some()
        && leads.all(|lead| {
            lead.sampling == Sampling::OnChange
                && tracks[lead.key as usize].unchanged_since() < Some(at)
        })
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
