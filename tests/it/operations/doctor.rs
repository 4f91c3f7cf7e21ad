//! Tests of `heatbalance doctor`.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use harness::{Cluster, Outcome, Process, Signal, Up, free_port};

use super::park_a_message;

#[tokio::test]
async fn doctor_names_each_fault_of_one_machine_with_its_remedy() {
    let mut up = Up::start(&[]).await;
    crate::commands::serve::run_end_to_end(&up.api).await;
    assert!(up.run(&["doctor"]).await.expect_success().ends_with("Nothing is wrong.\n"));

    park_a_message(&up.servers(), &up.api).await;
    up.servers().sql("ALTER DATABASE postgres SET synchronous_commit = off").await;
    std::fs::set_permissions(up.dir().join("admin-token"), PermissionsExt::from_mode(0o644))
        .unwrap();
    let outcome = up.run(&["doctor"]).await;
    for words in
        ["`heatbalance queues list", "synchronous_commit is off", "chmod", "3 of the checks"]
    {
        outcome.expect_failure(words);
    }
    up.process.stop(Signal::TERM).await;
    up.run(&["doctor"]).await.expect_failure("is not running");
}

#[tokio::test]
async fn doctor_finds_what_external_servers_lack() {
    let mut cluster = Cluster::new().await;
    let doctor = async |cluster: &Cluster| Outcome::of(cluster.command().arg("doctor")).await;
    doctor(&cluster).await.expect_failure("run `heatbalance migrate`");
    Outcome::of(cluster.command().arg("migrate")).await.expect_success();

    let _node = cluster.serve(&["gateway", "accounts", "datasets", "ingest", "runs"]).await;
    let outcome = doctor(&cluster).await;
    outcome.expect_failure("ok     Schemas");
    outcome.expect_failure("nothing consumes heatbalance-telemetry-queue");

    for (name, scheme) in [
        ("HEATBALANCE_DATABASE_URL", "postgres"),
        ("HEATBALANCE_AMQP_URL", "amqp"),
        ("HEATBALANCE_REDIS_URL", "redis"),
    ] {
        cluster.variables =
            vec![(name, format!("{scheme}://user:swordfish@127.0.0.1:{}", free_port()))];
        let outcome = doctor(&cluster).await;
        outcome.expect_failure(&format!("correct {name}"));
        assert!(!outcome.output.contains("swordfish"), "{}", outcome.output);
    }
}

#[tokio::test]
async fn doctor_finds_that_redis_is_a_cluster() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port().to_string());
    let mut redis = Command::new("redis-server");
    redis.current_dir(folder.path()).args(["--bind", "127.0.0.1", "--port", &port]);
    redis.args(["--cluster-enabled", "yes", "--cluster-port", &free_port().to_string()]);
    let mut redis = Process::spawn(&mut redis);
    redis.wait_for_output("Ready to accept").await;
    let mut cluster = Cluster::new().await;
    cluster.servers.redis_url = format!("redis://127.0.0.1:{port}");
    cluster.servers.redis::<()>(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]).await;
    redis.wait_for_output("Cluster state changed: ok").await;
    cluster.variables = vec![("HEATBALANCE_REDIS_URL", cluster.servers.redis_url.clone())];
    Outcome::of(cluster.command().arg("doctor")).await.expect_failure("not as a cluster");
}
