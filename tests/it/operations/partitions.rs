//! Tests of partitioned queues and tables.

use futures_util::future::join_all;
use harness::{ALL_ROLES, Cluster, Outcome, Signal, Unit, Up};
use serde_json::Value;

use crate::{REPOSITORY, column, reading};

const WORKERS: [&str; 2] = ["calculator", "runs"];
const PARTITIONS: [&str; 3] = ["", "-2", "-3"];
const SECONDS: i64 = 600;

fn fuel_flow(unit: usize, second: i64) -> f64 {
    70.0 + unit as f64 + second as f64 / 1024.0
}

/// Every third reading, the newest first, in requests for both lanes.
async fn send_a_third(units: &[Unit], third: i64) {
    let send = async |(number, unit): (usize, &Unit)| {
        let seconds = (0..SECONDS).rev().filter(|second| second % 3 == third);
        let readings =
            Vec::from_iter(seconds.map(|second| reading(second, fuel_flow(number, second))));
        let (large, small) = readings.split_at(150);

        for request in small.chunks(10).chain([large]) {
            unit.send(&request.into()).await;
        }
    };
    join_all(units.iter().enumerate().map(send)).await;
}

async fn assert_whole(units: impl Iterator<Item = Unit>) {
    for (number, unit) in units.enumerate() {
        let expected: Value = (0..SECONDS).map(|second| fuel_flow(number, second)).collect();
        assert_eq!(column(&unit.runs().await, "/inputs/fuelFlow"), expected, "unit {number}");
    }
}

#[tokio::test]
async fn a_plant_is_partitioned_with_work_in_its_queues_and_loses_nothing() {
    let (mut cluster, mut whole) = Cluster::whole().await;
    let plant = whole.api.new_workspace().await;
    let leaving = whole.api.new_workspace().await;
    let mut units = join_all((0..12).map(|_| plant.dryer())).await;
    units.push(leaving.dryer().await);
    send_a_third(&units, 0).await;
    whole.process.stop(Signal::KILL).await;

    let servers = cluster.servers.clone();
    let script = std::fs::read_to_string(format!("{REPOSITORY}/deploy/partition-tables.sql"));
    servers.sql(&script.unwrap().repeat(2)).await;
    cluster.variables = vec![("HEATBALANCE_PARTITIONS", PARTITIONS.len().to_string())];
    WORKERS.into_iter().for_each(|role| cluster.reserve(role));
    let others = Vec::from_iter(ALL_ROLES.iter().copied().filter(|role| !WORKERS.contains(role)));
    let front = cluster.serve_again(&others).await;
    send_a_third(&units, 1).await;
    for (lane, partition) in
        ["", "-bulk"].into_iter().flat_map(|lane| PARTITIONS.map(|end| (lane, end)))
    {
        let queue = format!("heatbalance-telemetry{lane}-queue{partition}");
        assert!(servers.waiting_messages(&queue).await > 0, "{queue}");
    }

    let _first =
        [cluster.serve_again(&WORKERS[..1]).await, cluster.serve_again(&WORKERS[1..]).await];
    let mut second = cluster.serve(&WORKERS).await;
    assert_eq!(servers.consumers("heatbalance-save-run-queue-3").await, 2);
    send_a_third(&units, 2).await;
    second.process.stop(Signal::KILL).await;
    // It waits until every partition is worked through.
    let backup = tempfile::tempdir().unwrap();
    Outcome::of(cluster.command().arg("backup").arg(backup.path())).await.expect_success();
    let restored = Up::restored(backup.path()).await;
    assert_whole(units.iter().map(|unit| unit.via(&restored.api))).await;

    let serve = ["serve", "calculator", "runs", "--listen", "127.0.0.1:0"];
    for arguments in [&["doctor"][..], &serve] {
        let mut command = cluster.command();
        for role in &others {
            command.env(format!("HEATBALANCE_{}_URL", role.to_uppercase()), cluster.url_of(role));
        }
        let outcome = Outcome::of(command.env_remove("HEATBALANCE_PARTITIONS").args(arguments));
        outcome.await.expect_failure("set HEATBALANCE_PARTITIONS to at least 2");
    }

    let id = leaving.workspace_id().await;
    leaving.remove(&format!("workspaces/{id}?confirm=Test plant")).await;
    servers.sql("UPDATE accounts.workspaces SET erase_at = now() WHERE erase_at IS NOT NULL").await;
    front.api.wait_for_status(&format!("workspaces/{id}"), 404).await;
    assert_whole(units.into_iter().take(12)).await;
    for table in ["calculator.readings", "runs.blocks"] {
        let count = async |what| {
            servers.count(&format!("SELECT count(DISTINCT {what}) FROM {table}")).await
        };
        assert_eq!(count("group_key").await, 12);
        assert!(count("tableoid").await > 1);
    }
    cluster.assert_nothing_parked().await;
}
