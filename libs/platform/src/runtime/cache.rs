//! A bounded cache in memory for what is costly to fetch.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};

/// The capacity, beyond which the least used entries are evicted.
const MAX_ENTRIES: usize = 30_000;
const FETCHES_AT_ONCE: usize = 4;

pub struct Cache<Key, Value> {
    /// Each value with the time until which it is valid.
    entries: quick_cache::sync::Cache<Key, (Value, Option<Instant>)>,
    max_age: Option<Duration>,
}

/// A cache whose entries do not expire, for values that never change.
impl<Key: Eq + Hash, Value: Clone> Default for Cache<Key, Value> {
    fn default() -> Self {
        Self { entries: quick_cache::sync::Cache::new(MAX_ENTRIES), max_age: None }
    }
}

impl<Key: Copy + Ord + Hash, Value: Clone> Cache<Key, Value> {
    /// A cache whose entries expire. Age counts from the start of the fetch, which may be slow.
    pub fn with_max_age(max_age: Duration) -> Self {
        Self { max_age: Some(max_age), ..Self::default() }
    }

    /// The cached value, or else the result of `fetch`. An error is not cached.
    pub async fn get<Error>(
        &self,
        key: Key,
        fetch: impl Future<Output = Result<Value, Error>>,
    ) -> Result<Value, Error> {
        if let Some(value) = self.cached(key) {
            return Ok(value);
        }
        let valid_until = self.max_age.map(|max_age| Instant::now() + max_age);
        let value = fetch.await?;
        self.entries.insert(key, (value.clone(), valid_until));
        Ok(value)
    }

    /// The values of all `keys`. Missing ones are fetched concurrently: there may be thousands.
    pub async fn get_all<Fetch: Future<Output = anyhow::Result<Value>>>(
        &self,
        keys: BTreeSet<Key>,
        fetch: impl Fn(Key) -> Fetch,
    ) -> anyhow::Result<BTreeMap<Key, Value>> {
        let mut values =
            BTreeMap::from_iter(keys.iter().filter_map(|key| Some((*key, self.cached(*key)?))));
        let missing = Vec::from_iter(keys.into_iter().filter(|key| !values.contains_key(key)));
        let get = |key| self.get(key, fetch(key)).map_ok(move |value| (key, value));
        let fetched = stream::iter(missing).map(get).buffer_unordered(FETCHES_AT_ONCE);
        values.extend(fetched.try_collect::<Vec<_>>().await?);
        Ok(values)
    }

    fn cached(&self, key: Key) -> Option<Value> {
        let (value, valid_until) = self.entries.get(&key)?;
        valid_until.is_none_or(|until| Instant::now() < until).then_some(value)
    }
}
