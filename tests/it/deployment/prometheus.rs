//! Checks the alert rules and the dashboard against a real Prometheus.

use std::fs;
use std::process::Command;

use harness::{ALL_ROLES, Answer, Api, Cluster, Process, Signal, free_port, text, until};
use reqwest::Method;
use serde_json::json;

use crate::commands::serve::run_end_to_end;
use crate::operations::park_a_message;
use crate::{REPOSITORY, assert_lacks, read_json};

async fn has_data(prometheus: &Api, expression: &str) {
    until(&format!("{expression} has data"), async || {
        let request = prometheus.request(Method::POST, "query").form(&[("query", expression)]);
        let answer = Answer::try_of(request).await;
        answer.is_ok_and(|answer| !answer.body["data"]["result"][0].is_null())
    })
    .await;
}

#[tokio::test]
#[ignore = "make deployment"]
async fn every_rule_and_every_panel_finds_its_metrics() {
    let mut cluster = Cluster::new().await;
    let port = free_port();
    let folder = tempfile::tempdir().unwrap();
    cluster.variables.push(("HEATBALANCE_METRICS_LISTEN", format!("127.0.0.1:{port}")));
    let mut node = cluster.serve(ALL_ROLES).await;
    let configuration = json!({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [format!("{REPOSITORY}/deploy/alerts.yml")],
        "scrape_configs": [{"job_name": "heatbalance", "static_configs": [{"targets": [format!("127.0.0.1:{port}")]}]}],
    });
    fs::write(folder.path().join("prometheus.yml"), configuration.to_string()).unwrap();
    let prometheus = Api::new(free_port(), "");
    let _server = Process::spawn(
        Command::new("prometheus")
            .current_dir(folder.path())
            .args(["--web.listen-address", &prometheus.url["http://".len()..]]),
    );

    let unit = run_end_to_end(&node.api).await;
    node.api.read(&format!("datasets/{}", unit.dataset)).await;
    let path = format!("{}/telemetry", unit.sensor.token);
    node.api.post(&path, &json!({"fuelFlow": 80})).await.expect(200);
    let dashboard = read_json(format!("{REPOSITORY}/deploy/grafana.json"));
    let panels = dashboard["panels"].as_array().unwrap();
    for target in panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()) {
        has_data(&prometheus, &text(&target["expr"]).replace("$__rate_interval", "1m")).await;
    }

    let rules = prometheus.read("rules").await;
    let manual = fs::read_to_string(format!("{REPOSITORY}/docs/operations.md")).unwrap();
    for rule in rules["data"]["groups"][0]["rules"].as_array().unwrap() {
        assert!(rule["health"] == "ok" && rule["state"] == "inactive", "{rule}");
        let name = text(&rule["name"]);
        assert!(manual.contains(&format!("`{name}`")), "the manual lacks {name}");
        for metric in text(&rule["query"])
            .split(|letter: char| !letter.is_ascii_lowercase() && letter != '_')
            .filter(|word| word.starts_with("heatbalance_"))
        {
            has_data(&prometheus, metric).await;
        }
    }
    park_a_message(&cluster.servers, &node.api).await;
    has_data(&prometheus, r#"ALERTS{alertname="HeatBalanceParkedMessages", alertstate="firing"}"#)
        .await;

    let scraped = Api::new(port, "").read("/metrics").await;
    // An id or a token in a label would make the number of series unbounded.
    for own in [&unit.group, &unit.dataset, &unit.sensor.token] {
        assert_lacks(text(&scraped), own);
    }

    node.broker.cut();
    has_data(&prometheus, r#"ALERTS{alertname="HeatBalanceNotReady"}"#).await;
    node.process.stop(Signal::KILL).await;
    has_data(&prometheus, r#"ALERTS{alertname="HeatBalanceRoleMissing", role="ingest"}"#).await;
}
