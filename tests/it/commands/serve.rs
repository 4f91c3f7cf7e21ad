//! Tests of `heatbalance serve` and of signed calls between processes.

use harness::{
    ALL_ROLES, Answer, Api, Cluster, Process, Signal, Unit, binary, dryer_dataset, port_of,
};
use reqwest::Method;
use serde_json::json;

use crate::reading;

/// Checks the whole path from a reading to its run, its alert and a statement.
pub async fn run_end_to_end(api: &Api) -> Unit {
    let unit = api.dryer().await;
    unit.save(&reading(0, 80.0)).await;
    assert_eq!(unit.latest().await["status"], "ok");

    let (receiver, _) = api.webhook(&["AlertRaised"]).await;
    let draft =
        json!({"name": "Fuel", "groupId": unit.group, "metric": "inputs.fuelFlow", "above": 70});
    api.create("alert-rules", &draft).await;
    unit.send(&harness::dryer_values(80.0)).await;
    assert_eq!(receiver.events(1).await[0]["data"]["value"], 80.0);
    assert_eq!(crate::reports::issued(&unit, json!({})).await["runs"], 1);
    unit
}

#[tokio::test]
async fn one_process_for_each_role_works_end_to_end_and_trusts_only_signed_requests() {
    let mut cluster = Cluster::new().await;
    let mut services = Vec::new();
    for role in
        ["accounts", "datasets", "ingest", "alerts", "calculator", "runs", "sender", "dispatcher"]
    {
        services.push(cluster.serve(&[role]).await);
    }
    let gateway = cluster.serve(&["gateway"]).await;
    let unit = run_end_to_end(&gateway.api).await;

    // Not even the administrator's token opens a service's own port.
    let datasets = &services[1].api;
    datasets.get("datasets").await.expect_problem(401, "gateway");
    for port_api in [datasets, &gateway.api] {
        let unsigned = port_api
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

#[tokio::test]
async fn a_signed_identity_is_refused_on_the_public_port_and_fits_no_other_body() {
    let mut cluster = Cluster::new().await;
    let whole = cluster.serve(ALL_ROLES).await;
    let internal = Api::new(port_of(&cluster.url_of("datasets")), "");
    let relay = cluster.record_calls_to("datasets").await;
    let gateway = cluster.serve(&["gateway"]).await;
    gateway.api.create("datasets", &dryer_dataset()).await;

    let recorded = relay.recorded();
    let position = |part: &[u8]| recorded.windows(part.len()).position(|bytes| bytes == part);
    let (head, body) = recorded.split_at(position(b"\r\n\r\n").unwrap() + 4);
    let head = std::str::from_utf8(head).unwrap();
    let replay = async |port: &Api, path: &str, body: &[u8]| {
        let mut request = port.with_token("").request(Method::POST, path).body(body.to_vec());
        for (name, value) in head.lines().filter_map(|line| line.split_once(": ")) {
            if name.starts_with("x-heatbalance-") || name == "content-type" {
                request = request.header(name, value);
            }
        }
        Answer::of(request).await
    };
    let mut other = body.to_vec();
    other[position(b"Drum").unwrap() - head.len()] = b'T';

    replay(&whole.api, "datasets", body).await.expect_problem(401, "public port");
    replay(&whole.api, "datasets", &other).await.expect_problem(401, "public port");
    replay(&internal, "datasets", &other).await.expect_problem(401, "gateway");
    replay(&internal, "datasets", dryer_dataset().to_string().as_bytes()).await.expect(401);
    replay(&internal, "datasets?limit=1", body).await.expect(401);
    assert_eq!(whole.api.all("datasets", 10).await.len(), 1);
    // The refusals were for what was changed, and not for how the test sends it.
    replay(&internal, "datasets", body).await.expect(201);
}

#[tokio::test]
async fn a_large_body_is_streamed_to_another_process_up_to_the_same_limit() {
    let mut cluster = Cluster::new().await;
    let _services = cluster.serve(&ALL_ROLES[1..]).await;
    let gateway = cluster.serve(&["gateway"]).await;
    let unit = gateway.api.dryer().await;
    let mut body = reading(0, 80.0).to_string().into_bytes();
    body.resize(32 << 20, b' ');
    assert_eq!(unit.sensor.post_bytes("telemetry", body).await.expect(202)["accepted"], 1);
}
