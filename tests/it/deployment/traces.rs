//! Checks traces against OpenTelemetry's collector.

use std::process::Command;

use harness::{
    Answer, Cluster, Process, Proxy, TableLock, Unit, eventually, free_port, text, until,
    wait_for_port,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::alerts::exhaust;
use crate::{REPOSITORY, assert_includes, in_venv, output_of};

fn trace_id(number: i64) -> String {
    format!("{number:032x}")
}

/// Sends a reading in a trace that the client has begun.
async fn send(unit: &Unit, trace: i64, degrees: f64) {
    let request = unit.sensor.request(Method::POST, "telemetry").json(&exhaust(trace, degrees));
    let parent = format!("00-{}-00000000000000ff-01", trace_id(trace));
    Answer::of(request.header("traceparent", parent)).await.expect(202);
}

fn spans(relays: &[Proxy]) -> Vec<Value> {
    let decode = |relay: &Proxy| {
        let record = tempfile::NamedTempFile::new().expect("a file");
        std::fs::write(&record, relay.recorded()).expect("room");
        let script = format!("{REPOSITORY}/tests/clients/spans.py");
        let spans = output_of(in_venv("python").arg(script).arg(record.path()));
        serde_json::from_str::<Vec<_>>(&spans).expect("JSON")
    };
    relays.iter().flat_map(decode).collect()
}

#[tokio::test]
#[ignore = "make deployment"]
async fn one_trace_leads_from_a_post_to_its_notification_and_a_batch_links_to_its_sources() {
    // OpenTelemetry's collector, in a viewer that wants a terminal.
    let http = free_port();
    let grpc = free_port();
    let viewer = format!(
        "stty rows 200 cols 300; exec otel-tui --host 127.0.0.1 --http {http} --grpc {grpc} --disable-internal-metrics"
    );
    let mut collector = Process::spawn(
        Command::new("script")
            .args(["--quiet", "--flush", "--command", &viewer, "/dev/null"])
            .env("TERM", "xterm"),
    );
    wait_for_port(http).await;

    let mut cluster = Cluster::new().await;
    let mut relays = Vec::new();
    let mut nodes = Vec::new();
    for roles in [
        &["accounts", "datasets", "ingest", "alerts", "runs"][..],
        &["gateway", "calculator", "sender", "dispatcher"],
    ] {
        let relay = Proxy::to(&format!("http://127.0.0.1:{http}")).await;
        relay.record();
        cluster.variables = vec![
            ("OTEL_EXPORTER_OTLP_ENDPOINT", relay.url.clone()),
            ("OTEL_BSP_SCHEDULE_DELAY", "200".into()),
        ];
        nodes.push(cluster.serve(roles).await);
        relays.push(relay);
    }
    let unit = nodes[1].api.dryer().await;
    let (receiver, _) = unit.api.webhook(&["AlertRaised"]).await;
    unit.api.create("alert-rules", &json!({"name": "Hot", "groupId": unit.group, "metric": "inputs.exhaustTemp", "above": 150})).await;
    send(&unit, 1, 160.0).await;
    receiver.wait_for(1).await;

    let expected_chain = [
        "deliver AlertRaised",
        "process heatbalance-dispatcher-events",
        "process heatbalance-observation-queue",
        "publish heatbalance-observation-queue",
        "process heatbalance-save-run-queue",
        "publish heatbalance-save-run-queue",
        "process heatbalance-telemetry-queue",
        "publish heatbalance-telemetry-queue",
        "call ingest",
        "POST /api/v1/telemetry",
    ];
    let span_chain = eventually("the trace is whole", async || {
        let own: Vec<_> =
            spans(&relays).into_iter().filter(|span| span["trace"] == trace_id(1)).collect();
        let last = own.iter().find(|span| span["name"] == expected_chain[0]);
        let span_chain: Vec<_> = std::iter::successors(last, |span| {
            own.iter().find(|parent| parent["id"] == span["parent"])
        })
        .collect();
        (span_chain.last()?["parent"] == "00000000000000ff")
            .then(|| Vec::from_iter(span_chain.iter().map(|span| text(&span["name"]).to_owned())))
    });
    assert_eq!(span_chain.await, expected_chain);
    collector.wait_for_output("/api/v1/telemetry").await;
    let request = spans(&relays).into_iter().find(|span| span["parent"] == "00000000000000ff");
    let attributes = json!({"http.request.method": "POST", "http.route": "/api/v1/telemetry", "http.response.status_code": 202});
    let expected = json!({"service": "heatbalance-gateway-calculator-sender-dispatcher", "kind": "SPAN_KIND_SERVER", "attributes": attributes});
    assert_includes(&request.unwrap(), &expected, "");

    // While the calculator waits with one, the next ones gather into a batch.
    let lock = TableLock::take(&cluster.servers, "calculator.groups").await;
    send(&unit, 2, 160.0).await;
    lock.wait_until_blocking().await;
    for trace in 3..=5 {
        send(&unit, trace, 160.0).await;
    }
    drop(lock);
    until("the batch links to its sources", async || {
        spans(&relays)
            .iter()
            .any(|span| span["trace"] == trace_id(3) && span["links"][0] == trace_id(4))
    })
    .await;
}
