use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use parking_lot::Mutex;

/// Past this it starts again; most of what it holds is then out of use.
const MOST_ENTRIES: usize = 30_000;
const FETCHES_AT_ONCE: usize = 4;

/// Keeps what never changes and is costly to fetch.
pub struct Memo<Key, Value>(Mutex<HashMap<Key, Arc<Value>>>);

impl<Key, Value> Default for Memo<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Copy + Ord + Hash, Value> Memo<Key, Value> {
    pub async fn get(
        &self,
        key: Key,
        fetch: impl Future<Output = anyhow::Result<Value>>,
    ) -> anyhow::Result<Arc<Value>> {
        if let Some(value) = self.0.lock().get(&key) {
            return Ok(value.clone());
        }
        let value = Arc::new(fetch.await?);
        let mut kept = self.0.lock();
        if kept.len() >= MOST_ENTRIES {
            kept.clear();
        }
        kept.insert(key, value.clone());
        Ok(value)
    }

    /// What is missing is fetched side by side, as after a start with thousands of groups.
    pub async fn get_all<Fetch: Future<Output = anyhow::Result<Value>>>(
        &self,
        keys: BTreeSet<Key>,
        fetch: impl Fn(Key) -> Fetch,
    ) -> anyhow::Result<BTreeMap<Key, Arc<Value>>> {
        let (mut values, mut missing) = (BTreeMap::new(), Vec::new());
        for key in keys {
            match self.0.lock().get(&key) {
                Some(value) => drop(values.insert(key, value.clone())),
                None => missing.push(key),
            }
        }
        let get = |key| self.get(key, fetch(key)).map_ok(move |value| (key, value));
        let fetched = stream::iter(missing).map(get).buffer_unordered(FETCHES_AT_ONCE);
        values.extend(fetched.try_collect::<Vec<_>>().await?);
        Ok(values)
    }
}
