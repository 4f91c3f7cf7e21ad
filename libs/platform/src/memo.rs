use std::collections::{BTreeSet, HashMap};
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

impl<Key: Ord + Hash, Value> Memo<Key, Value> {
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

    /// Gets what is missing side by side, as after a start with thousands of groups.
    pub async fn fill<Get: Future<Output = anyhow::Result<Arc<Value>>>>(
        &self,
        mut keys: BTreeSet<Key>,
        get: impl Fn(Key) -> Get,
    ) -> anyhow::Result<()> {
        keys.retain(|key| !self.0.lock().contains_key(key));
        let get = |key| get(key).map_ok(drop);
        stream::iter(keys).map(Ok).try_for_each_concurrent(FETCHES_AT_ONCE, get).await
    }
}
