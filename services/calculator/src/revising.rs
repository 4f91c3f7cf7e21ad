//! How far new values reach into the runs after them.

use contracts::{KeyIndex, Timestamp};

use crate::join::Track;

/// A meter's total bears on runs for as long as its trail holds it, which no fixed time bounds.
/// Its revision is noted as lasting this long, which tells the total's time and outlasts any data.
const METER_REVISION_SECONDS: i64 = 100 * 365 * 86_400;

/// Keys whose latest value is new, and until when it may be used.
#[derive(Default)]
pub struct Revising(pub Vec<(KeyIndex, Timestamp)>);

impl Revising {
    /// Whether the moment that was just taken may use a value that is new.
    pub fn reaches(&mut self, tracks: &[Track], at: Timestamp, new_keys: &[KeyIndex]) -> bool {
        let is_fresh = |track: &Track| {
            track
                .latest
                .zip(track.fresh_seconds)
                .is_some_and(|(latest, seconds)| at <= latest.at.plus_seconds(seconds))
        };
        self.0.retain(|(key, until)| match &tracks[*key as usize] {
            meter if meter.meter_seconds.is_some() => {
                (is_fresh(meter) || meter.newest_at > Some(at))
                    && meter.trail.reaches_back_to(until.minus_seconds(METER_REVISION_SECONDS))
            }
            track => at <= *until && track.latest.is_none_or(|latest| latest.at != at),
        });
        for key in new_keys {
            let track = &tracks[*key as usize];
            let seconds = track
                .meter_seconds
                .map(|_| METER_REVISION_SECONDS)
                .or(track.fresh_seconds.map(i64::from));
            if let Some(seconds) = seconds {
                self.0.retain(|(revised, _)| revised != key);
                self.0.push((*key, at.plus_seconds(seconds)));
            }
        }
        // While a meter is silent its runs do not change; the step that ends the silence does.
        self.0
            .iter()
            .map(|(key, _)| &tracks[*key as usize])
            .any(|track| track.meter_seconds.is_none() || is_fresh(track))
    }
}
