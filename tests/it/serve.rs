use harness::{Answer, Api, Cluster, Process, Signal, Unit, binary};
use reqwest::Method;
use serde_json::json;

use crate::reading;

/// From a reading to its run, its alert and a statement.
pub async fn do_the_main_job(api: &Api) -> Unit {
    let unit = api.dryer().await;
    unit.save(&reading(0, 80.0)).await;
    assert_eq!(unit.latest().await["status"], "ok");

    let (receiver, _) = api.webhook(&["AlertRaised"]).await;
    api.create(
        "alert-rules",
        &json!({"name": "Fuel", "groupId": unit.group, "metric": "inputs.fuelFlow", "above": 70}),
    )
    .await;
    unit.send(&harness::dryer_values(80.0)).await;
    assert_eq!(receiver.events(1).await[0]["data"]["value"], 80.0);
    assert_eq!(crate::reports::issued(&unit, json!({})).await["runs"], 1);
    unit
}

#[tokio::test]
async fn one_role_a_process_does_the_main_job_and_trusts_only_signed_requests() {
    let mut cluster = Cluster::new().await;
    let mut services = Vec::new();
    for role in
        ["accounts", "datasets", "ingest", "alerts", "calculator", "runs", "sender", "dispatcher"]
    {
        services.push(cluster.serve(&[role]).await);
    }
    let gateway = cluster.serve(&["gateway"]).await;
    let unit = do_the_main_job(&gateway.api).await;

    // Not even the administrator's token opens a service's own port.
    let datasets = &services[1].api;
    datasets.get("datasets").await.expect_problem(401, "gateway");
    for door in [datasets, &gateway.api] {
        let unsigned = door
            .request(Method::GET, "datasets")
            .header("x-heatbalance-caller", "WyJTZXJ2aWNlIl0.AAAA");
        Answer::of(unsigned.header("x-heatbalance-service", "datasets")).await.expect(401);
    }

    assert!(services[2].process.stop(Signal::TERM).await.success());
    unit.sensor.post("telemetry", &reading(1, 80.0)).await.expect_problem(503, "ingest");
}

#[tokio::test]
async fn serve_names_the_setting_that_it_lacks() {
    let key = ("HEATBALANCE_SECRET_KEY", "0123456789abcdef0123456789abcdef");
    for (settings, lacking) in
        [(vec![], "HEATBALANCE_SECRET_KEY"), (vec![key], "HEATBALANCE_ACCOUNTS_URL")]
    {
        let mut process = Process::spawn(
            binary().args(["serve", "gateway", "--listen", "127.0.0.1:0"]).envs(settings),
        );
        assert_eq!(process.exited().await.code(), Some(1));
        assert!(process.output().contains(lacking), "{}", process.output());
    }
}
