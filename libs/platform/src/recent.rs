use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Answers that are reused for at most `period` after they were asked for.
pub struct Recent<Key, Answer> {
    period: Duration,
    /// When the period began, and what was asked for since. All are forgotten together.
    current: Mutex<(Instant, HashMap<Key, Answer>)>,
}

impl<Key: Eq + Hash, Answer: Clone> Recent<Key, Answer> {
    pub fn new(period: Duration) -> Self {
        Self { period, current: Mutex::new((Instant::now(), HashMap::new())) }
    }

    /// The answer, or else the start of the period, to pass to [`Self::keep`].
    pub fn get(&self, key: &Key) -> Result<Answer, Instant> {
        let mut current = self.current.lock();
        if current.0.elapsed() >= self.period {
            *current = (Instant::now(), HashMap::new());
        }
        current.1.get(key).cloned().ok_or(current.0)
    }

    /// A slow answer is not kept: it may be older than the period that has begun meanwhile.
    pub fn keep(&self, asked_in: Instant, key: Key, answer: Answer) {
        let mut current = self.current.lock();
        if current.0 == asked_in {
            current.1.insert(key, answer);
        }
    }
}
