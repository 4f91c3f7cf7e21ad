use harness::{Cluster, until};

const MOST_TRANSACTIONS_A_SECOND: i64 = 20;

#[tokio::test]
async fn an_idle_server_makes_few_transactions() {
    let (cluster, _node) = Cluster::whole().await;
    let (shared, _) = harness::Servers::shared().await;
    let database = cluster.servers.database_url.rsplit('/').next().unwrap();
    // Asked in another database, so that these queries do not count.
    let count = format!(
        "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = '{database}'"
    );
    let clock = platform::Clock::default();
    let began = clock.now();
    let count_after = async |seconds: f64| {
        until("the time has passed", async || clock.now().seconds_since(began) >= seconds).await;
        shared.count(&count).await
    };
    // PostgreSQL takes up to 10 s to count the transactions of the start.
    let first = count_after(12.0).await;
    let transactions = count_after(27.0).await - first;
    println!("{transactions} transactions in 15 s");
    assert!(
        (1..=15 * MOST_TRANSACTIONS_A_SECOND).contains(&transactions),
        "{transactions} in 15 s"
    );
}
