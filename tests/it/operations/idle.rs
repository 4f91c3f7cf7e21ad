//! A server without work leaves its database nearly alone.

use harness::{Cluster, Servers, until};

const MAX_TRANSACTIONS_A_SECOND: i64 = 20;

#[tokio::test]
async fn an_idle_server_makes_few_transactions() {
    let (cluster, _node) = Cluster::whole().await;
    let (shared, _) = Servers::shared().await;
    let database = cluster.servers.database_url.rsplit('/').next().unwrap();
    // Asked in another database, so that these queries do not count.
    let count = format!(
        "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = '{database}'"
    );
    let clock = platform::Clock::default();
    let count_after = async |seconds: i32| {
        let end = clock.now().plus_seconds(seconds);
        until("the time has passed", async || clock.now() >= end).await;
        shared.count(&count).await
    };
    // At first each connection also prepares its statements, which counts too.
    let first = count_after(20).await;
    let transactions = count_after(20).await - first;
    assert!((1..=20 * MAX_TRANSACTIONS_A_SECOND).contains(&transactions), "{transactions} in 20 s");
}
