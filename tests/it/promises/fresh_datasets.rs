//! Promise 7: no stale dataset.

use harness::{Api, Cluster, Node, TableLock, dryer_dataset, until};

/// Two replicas of the datasets role, and one dataset.
struct Replicas {
    cluster: Cluster,
    writer: Node,
    reader: Node,
    path: String,
    key: String,
}

impl Replicas {
    async fn start() -> Self {
        let mut cluster = Cluster::new().await;
        let writer = cluster.serve(&["gateway", "accounts", "datasets"]).await;
        let reader = cluster.serve(&["gateway", "datasets"]).await;
        let id = writer.api.create("datasets", &dryer_dataset()).await;
        let path = format!("datasets/{id}");
        let replicas = Self { cluster, writer, reader, path, key: format!("dataset:{id}") };
        replicas.hit(&replicas.writer.api).await;
        replicas.hit(&replicas.reader.api).await;
        replicas
    }

    async fn hit(&self, api: &Api) {
        until("a read is a hit", async || api.get(&self.path).await.header("x-cache") == "hit")
            .await;
    }

    async fn edit(&self) {
        self.writer.api.update(&self.path, &dryer_dataset()).await;
    }

    async fn is_cached(&self) -> bool {
        self.cluster.servers.redis(&["EXISTS", &self.key]).await
    }
}

#[tokio::test]
async fn a_hit_needs_no_query_checks_the_workspace_and_is_removed_by_a_write() {
    let replicas = Replicas::start().await;
    let api = &replicas.reader.api;
    let servers = &replicas.cluster.servers;
    assert!((86_000..=86_400).contains(&servers.redis::<i64>(&["TTL", &replicas.key]).await));
    let lock = TableLock::take(servers, "datasets.versions").await;
    replicas.hit(api).await;
    api.new_workspace().await.get(&replicas.path).await.expect(404);
    drop(lock);

    replicas.edit().await;
    assert!(!replicas.is_cached().await);
    assert_eq!(api.read(&replicas.path).await["version"], 2);
    replicas.hit(api).await;
    replicas.writer.api.remove(&replicas.path).await;
    assert!(!replicas.is_cached().await);
    api.get(&replicas.path).await.expect(404);
}

#[tokio::test]
async fn a_slow_reader_cannot_put_the_old_version_back() {
    let replicas = Replicas::start().await;
    replicas.edit().await;
    replicas.reader.redis.hold_from("EVAL");
    tokio::join!(replicas.reader.api.get(&replicas.path), async {
        replicas.reader.redis.wait_until_holding().await;
        replicas.edit().await;
        replicas.reader.redis.release().await;
    });
    assert!(!replicas.is_cached().await);
    assert_eq!(replicas.writer.api.read(&replicas.path).await["version"], 3);
}

#[tokio::test]
async fn a_key_that_redis_kept_through_a_write_is_not_served() {
    let replicas = Replicas::start().await;
    let reader = &replicas.reader;
    replicas.writer.redis.cut();
    replicas.edit().await;
    assert!(replicas.is_cached().await);
    assert_eq!(reader.api.read(&replicas.path).await["version"], 2);

    // A replica that cannot learn of the write must not answer from its cache.
    replicas.hit(&reader.api).await;
    reader.database.cut();
    replicas.edit().await;
    reader.api.get(&replicas.path).await.expect(503);
}

#[tokio::test]
async fn a_dataset_that_is_read_without_pause_is_never_stale() {
    let replicas = Replicas::start().await;
    let read = async || replicas.reader.api.read(&replicas.path).await;
    let write_and_check = async {
        for version in 2..40 {
            replicas.edit().await;
            assert_eq!(read().await["version"], version);
        }
    };
    tokio::select! {
        () = write_and_check => {}
        () = async { loop { read().await; } } => {}
    }
}
