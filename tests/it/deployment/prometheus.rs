use std::fs;
use std::process::Command;

use harness::{ALL_ROLES, Answer, Api, Cluster, Process, free_port, text, until};
use reqwest::Method;
use serde_json::{Value, json};

use crate::REPOSITORY;
use crate::commands::serve::run_end_to_end;
use crate::operations::park_a_message;

async fn has_data(prometheus: &Api, expression: &str) {
    until(&format!("{expression} has data"), async || {
        let answer = Answer::try_of(
            prometheus.request(Method::POST, "query").form(&[("query", expression)]),
        )
        .await;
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
    let node = cluster.serve(ALL_ROLES).await;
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
    node.api.get(&format!("datasets/{}", unit.dataset)).await.expect(200);
    node.api
        .post(&format!("{}/telemetry", unit.sensor.token), &json!({"fuelFlow": 80}))
        .await
        .expect(200);
    let dashboard: Value =
        serde_json::from_slice(&fs::read(format!("{REPOSITORY}/deploy/grafana.json")).unwrap())
            .unwrap();
    for target in dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|panel| panel["targets"].as_array().unwrap())
    {
        has_data(&prometheus, &text(&target["expr"]).replace("$__rate_interval", "1m")).await;
    }

    let rules = prometheus.get("rules").await.expect(200);
    let manual = fs::read_to_string(format!("{REPOSITORY}/docs/operations.md")).unwrap();
    for rule in rules["data"]["groups"][0]["rules"].as_array().unwrap() {
        assert!(rule["health"] == "ok" && rule["state"] == "inactive", "{rule}");
        assert!(
            manual.contains(&format!("`{}`", text(&rule["name"]))),
            "the manual lacks {}",
            rule["name"]
        );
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

    let scraped = Api::new(port, "").get("/metrics").await.expect(200);
    assert!(
        [&unit.group, &unit.dataset, &unit.sensor.token]
            .iter()
            .all(|own| !text(&scraped).contains(*own)),
        "a label is unbounded"
    );

    node.broker.cut();
    has_data(&prometheus, r#"ALERTS{alertname="HeatBalanceNotReady"}"#).await;
}
