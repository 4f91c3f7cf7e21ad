//! How often a source sends, and so how long its values stay fresh when no setting says.

/// The longest that a value stays fresh by its pace: a month and a half.
pub const MAX_FRESH_SECONDS: u32 = 47 * 86_400;
/// The longest pause that is no gap for an irregular source, unless its usual pauses are longer.
pub const MAX_SILENCE_SECONDS: u32 = 12 * 3600 - 1;
/// How many of a key's last intervals tell its pace.
pub const INTERVALS: usize = 8;

/// The intervals at which a source sends, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    /// The usual time from one value to the next.
    pub usual: u32,
    /// After this long without a value there is a gap.
    pub max_pause: u32,
}

impl Pace {
    /// Finds the pace from the seconds between a key's last values, where 0 is a missing interval.
    /// `None` until they show one: a single interval may as well be a gap.
    pub fn of(intervals: [u32; INTERVALS]) -> Option<Self> {
        let mut sorted = intervals;
        sorted.sort_unstable();
        let known = &sorted[sorted.partition_point(|seconds| *seconds == 0)..];
        let usual = *known.get(known.len().checked_sub(2)?.div_ceil(2))?;
        let alike = known.iter().filter(|seconds| seconds.abs_diff(usual) <= usual / 4).count();
        let max_pause = if 2 * alike > known.len() {
            // One missing row is a gap, and a late one is not.
            usual.saturating_add(usual / 2)
        } else if known.len() >= 4 {
            // The longest interval may itself have been a gap.
            let limit = MAX_SILENCE_SECONDS.max(usual.saturating_mul(3));
            known[known.len() - 2].saturating_mul(3).min(limit)
        } else {
            return None;
        };
        (usual <= MAX_FRESH_SECONDS)
            .then_some(Self { usual, max_pause: max_pause.min(MAX_FRESH_SECONDS) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pace(known: &[u32]) -> Option<(u32, u32)> {
        let intervals = std::array::from_fn(|index| known.get(index).copied().unwrap_or(0));
        Pace::of(intervals).map(|pace| (pace.usual, pace.max_pause))
    }

    #[test]
    fn a_regular_source_keeps_its_pace_through_gaps_and_jitter() {
        assert_eq!(pace(&[3600, 3600]), Some((3600, 5400)));
        assert_eq!(pace(&[46_800, 3600, 3600]), Some((3600, 5400)));
        assert_eq!(pace(&[899, 903, 40_000, 900, 897, 1800, 901, 900]), Some((900, 1350)));
        let months = [31, 28, 31, 30].map(|days| days * 86_400);
        assert_eq!(pace(&months), Some((30 * 86_400, 45 * 86_400)));
    }

    #[test]
    fn a_few_scattered_readings_have_no_pace() {
        assert_eq!(pace(&[]), None);
        assert_eq!(pace(&[86_400]), None);
        assert_eq!(pace(&[60, 86_400]), None);
        assert_eq!(pace(&[10, 5000, 86_400]), None);
    }

    #[test]
    fn an_irregular_source_holds_through_its_usual_pauses_only() {
        assert_eq!(pace(&[60, 1500, 240, 90_000, 600, 2400, 30, 900]), Some((600, 7200)));
        assert_eq!(pace(&[1, 3599, 1, 3599]), Some((1, 10_797)));
        assert_eq!(pace(&[60, 90_000, 200, 80_000]), Some((200, MAX_SILENCE_SECONDS)));
    }
}
