//! A cache of datasets in Redis that never serves a version older than a finished write.
//!
//! Removing the key is not enough, for two reasons:
//! - A slow reader may put the old version back. So a write leaves a tombstone with its version,
//!   and caching an older version is refused.
//! - Redis may miss the removal and come back with its keys. So each process polls PostgreSQL for
//!   the current versions and uses a cached one only if a poll under a second old confirms it.
//!   A writer whose removal failed waits for that second.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use axum::body::Bytes;
use contracts::{Changes, DatasetId, WorkspaceId};
use domain::ChangedDataset;
use futures_util::TryStreamExt;
use parking_lot::RwLock;
use platform::{Feed, Replica, Runtime};
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncCommands, AsyncConnectionConfig, Client, Cmd, FromRedisValue, IntoConnectionInfo, cmd,
};
use serde::Deserialize;
use sqlx::PgPool;
use tokio::time::{Instant, sleep, timeout};

use crate::store;

const LIFETIME_SECONDS: u32 = 86_400;
const POLL_INTERVAL: Duration = Duration::from_millis(400);
const MAX_POLL_AGE: Duration = Duration::from_secs(1);
/// Reads of one dataset share an answer of Redis for this long, and each write waits as long.
const REUSED_FOR: Duration = Duration::from_millis(5);
const REDIS_DEADLINE: Duration = Duration::from_millis(500);

const FILL_SCRIPT: &str = "if tonumber(redis.call('GET', KEYS[2]) or 0) <= tonumber(ARGV[1]) then
    redis.call('SET', KEYS[1], ARGV[3], 'EX', ARGV[2]) end";
const REMOVE_SCRIPT: &str = "redis.call('DEL', KEYS[1])
    redis.call('SET', KEYS[2], math.max(tonumber(redis.call('GET', KEYS[2]) or 0), tonumber(ARGV[1])), 'EX', ARGV[2])";

pub struct Cache {
    client: Client,
    /// The connection, and when it was made.
    connection: RwLock<Option<(MultiplexedConnection, Instant)>>,
    versions: Arc<Replica<VersionFeed>>,
    recent: platform::Cache<DatasetId, (CachedDataset, Instant)>,
}

/// Follows the current version of each dataset.
struct VersionFeed(PgPool);

impl Feed for VersionFeed {
    type Items = Vec<ChangedDataset>;
    type Copy = HashMap<DatasetId, i32>;
    const NAME: &str = "the versions of the datasets";
    const POLL: Duration = POLL_INTERVAL;

    async fn fetch(&self, after: i64) -> anyhow::Result<Changes<Self::Items>> {
        store::changes(&self.0, after).await
    }

    async fn apply(
        &self,
        _: i64,
        changes: Changes<Self::Items>,
        copy: &RwLock<Self::Copy>,
    ) -> anyhow::Result<()> {
        copy.write().extend(changes.items.iter().map(|dataset| (dataset.id, dataset.version)));
        Ok(())
    }
}

/// A dataset as JSON, with the two fields that are checked before it is served.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CachedDataset {
    pub workspace_id: WorkspaceId,
    pub version: i32,
    #[serde(skip)]
    pub json: Bytes,
}

fn client(url: &str) -> anyhow::Result<Client> {
    let server = url
        .into_connection_info()
        .map_err(|_| anyhow!("HEATBALANCE_REDIS_URL is not a Redis URL"))?;
    Ok(Client::open(server.set_tcp_settings(TcpSettings::default().set_nodelay(true)))?)
}

/// Checks that Redis answers, and runs a script on two keys. A cluster refuses that.
pub async fn check_cache(url: &str) -> anyhow::Result<()> {
    let mut connection = client(url)?.get_multiplexed_async_connection().await?;
    Ok(cmd("EVAL")
        .arg("return 1")
        .arg(2)
        .arg(&["dataset:0", "dataset-tombstone:0"])
        .exec_async(&mut connection)
        .await?)
}

/// Removes all datasets from Redis. After a restore it may hold versions that the database never had.
pub async fn clear_cache(url: &str) -> anyhow::Result<()> {
    let mut connection = client(url)?.get_multiplexed_async_connection().await?;
    for pattern in ["dataset:*", "dataset-tombstone:*"] {
        let keys: Vec<String> = connection.scan_match(pattern).await?.try_collect().await?;
        for key in keys {
            cmd("DEL").arg(key).exec_async(&mut connection).await?;
        }
    }
    Ok(())
}

impl Cache {
    pub fn start(runtime: &Runtime, url: &str) -> anyhow::Result<Arc<Self>> {
        let cache = Arc::new(Self {
            client: client(url)?,
            connection: RwLock::default(),
            versions: Replica::start_optional(runtime, VersionFeed(runtime.database.clone())),
            recent: platform::Cache::with_max_age(REUSED_FOR),
        });

        runtime.every("the dataset cache", POLL_INTERVAL, cache.clone(), Self::keep_connected);
        Ok(cache)
    }

    async fn keep_connected(self: Arc<Self>) -> anyhow::Result<()> {
        if self.run::<()>(&cmd("PING")).await.is_none() {
            // `run` has its own deadline, which also covers waiting to be sent.
            let settings = AsyncConnectionConfig::new().set_response_timeout(None);
            let connecting = self.client.get_multiplexed_async_connection_with_config(&settings);
            let connection = timeout(MAX_POLL_AGE, connecting).await??;
            *self.connection.write() = Some((connection, Instant::now()));
        }
        Ok(())
    }

    /// Runs a command. Returns its answer and when its connection was made. A failure drops the connection.
    async fn run<T: FromRedisValue>(&self, command: &Cmd) -> Option<(T, Instant)> {
        let (mut connection, connected_at) = self.connection.read().clone()?;
        let answer = timeout(REDIS_DEADLINE, command.query_async(&mut connection)).await;
        let answer = answer.ok().and_then(Result::ok);
        if answer.is_none() {
            self.connection.write().take_if(|(_, current)| *current == connected_at);
        }
        Some((answer?, connected_at))
    }

    /// Returns Redis's entry, and when the connection that brought it was made.
    async fn fetch(&self, id: DatasetId) -> Option<(CachedDataset, Instant)> {
        let from_redis = async {
            let (json, connected_at) = self.run::<Option<Vec<u8>>>(cmd("GET").arg(key(id))).await?;
            let json = Bytes::from(json?);
            let fields: CachedDataset = serde_json::from_slice(&json).ok()?;
            Some((CachedDataset { json, ..fields }, connected_at))
        };
        self.recent.get(id, async { from_redis.await.ok_or(()) }).await.ok()
    }

    pub async fn get(&self, id: DatasetId) -> Option<CachedDataset> {
        let (cached, connected_at) = self.fetch(id).await?;
        // A new connection may lead to a restarted Redis that has lost its tombstones.
        let polled_at = self.versions.current_at()?;
        let is_fresh = polled_at > connected_at && polled_at.elapsed() < MAX_POLL_AGE;
        let is_current =
            self.versions.read().get(&id).is_none_or(|current| cached.version >= *current);
        (is_fresh && is_current).then_some(cached)
    }

    pub async fn fill(&self, id: DatasetId, cached: &CachedDataset) {
        self.run::<()>(script(FILL_SCRIPT, id, cached.version).arg(&cached.json[..])).await;
    }

    /// Invalidates a dataset after the commit of `version`. Once it returns, no process serves an older one.
    pub async fn remove(&self, id: DatasetId, version: i32) {
        let every_trusted_poll_has_seen_it = sleep(MAX_POLL_AGE);
        if self.run::<()>(&script(REMOVE_SCRIPT, id, version)).await.is_none() {
            every_trusted_poll_has_seen_it.await;
        }
        sleep(REUSED_FOR).await;
    }
}

fn key(id: DatasetId) -> String {
    format!("dataset:{id}")
}

fn script(source: &str, id: DatasetId, version: i32) -> Cmd {
    let mut script = cmd("EVAL");
    script.arg(source).arg(2).arg(key(id)).arg(format!("dataset-tombstone:{id}"));
    script.arg(version).arg(LIFETIME_SECONDS);
    script
}
