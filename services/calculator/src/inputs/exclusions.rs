//! The spans in which annotations keep inputs out of the runs.

use std::ops::Range;

use contracts::Timestamp;
use thermo::{Input, InputSet};

#[derive(Default)]
pub struct Exclusions(pub Vec<(Range<Timestamp>, InputSet)>);

impl Exclusions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the input is excluded at any time from `since` up to `at`.
    pub fn overlap(&self, input: Input, since: Timestamp, at: Timestamp) -> bool {
        let mut spans = self.0.iter().filter(|(_, inputs)| inputs.contains(input));
        spans.any(|(span, _)| span.start <= at && span.end > since)
    }

    pub fn cover(&self, input: Input, at: Timestamp) -> bool {
        self.overlap(input, at, at)
    }
}
