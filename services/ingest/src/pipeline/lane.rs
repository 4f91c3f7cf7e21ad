//! Chooses a request's lane, the live or the bulk queue, so that a backfill never delays a live reading.

use contracts::{Lane, Timestamp};
use decode::Readings;
use domain::LIVE_SECONDS;

/// A request with more readings is a backfill, unless all are recent.
const MAX_LIVE_READINGS: usize = 100;
/// Large enough for one write of Telegraf, whose thousand lines make only a few live readings.
const MAX_LIVE_BYTES: usize = 256 << 10;
const MAX_LIVE_BYTES_IN_BACKFILL: usize = 4 << 10;

/// Guesses the lane before the body is read.
pub fn expected(announced_bytes: u64, is_backfilling: bool) -> Lane {
    let max_bytes = if is_backfilling { MAX_LIVE_BYTES_IN_BACKFILL } else { MAX_LIVE_BYTES };
    if announced_bytes > max_bytes as u64 { Lane::Bulk } else { Lane::Live }
}

/// Returns the lane of a decoded request. `body_bytes` is an upper bound of its unpacked size.
pub fn of(body_bytes: usize, readings: &Readings, received_at: Timestamp) -> Lane {
    // A device's short backlog must not be overtaken by its next reading, or the rules would miss it.
    let is_recent = readings.earliest() >= Some(received_at.minus_seconds(LIVE_SECONDS));
    let is_small = body_bytes <= MAX_LIVE_BYTES && readings.fits_small_parts();
    if is_small && (readings.len() <= MAX_LIVE_READINGS || is_recent) {
        Lane::Live
    } else {
        Lane::Bulk
    }
}
