//! Runs `heatbalance adapter`, and waits for reports.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Api, Process, binary, eventually, free_port, text};

/// `heatbalance adapter` on a folder of its own.
pub struct Adapter {
    pub process: Process,
    pub api: Api,
    pub dir: TempDir,
}

impl Adapter {
    /// With an empty `token`, the adapter accepts any caller.
    pub async fn start(token: &str) -> Self {
        let dir = TempDir::new().expect("a temporary folder");
        let api = Api::new(free_port(), token);
        Self { process: Self::spawn(&dir, &api).await, api, dir }
    }

    async fn spawn(dir: &TempDir, api: &Api) -> Process {
        let mut command = binary();
        command.args(["adapter", "--listen", &api.url["http://".len()..], "--dir"]).arg(dir.path());
        let mut process = Process::spawn(command.env("HEATBALANCE_ADAPTER_TOKEN", &api.token));
        process.wait_for_output("listening").await;
        process
    }

    /// Call it after the process has ended.
    pub async fn start_again(&mut self) {
        self.process = Self::spawn(&self.dir, &self.api).await;
    }

    /// The entries of the adapter's log.
    pub fn exchanges(&self) -> Vec<Value> {
        let log =
            std::fs::read_to_string(self.dir.path().join("exchanges.jsonl")).expect("the log");
        log.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn filed(&self, exchange: &Value) -> Vec<u8> {
        std::fs::read(self.dir.path().join(text(&exchange["file"]))).expect("the document")
    }
}

impl Api {
    pub async fn destination(&self, url: &str) -> String {
        self.create("destinations", &json!({"name": "Receiver", "url": url})).await
    }

    /// A report, once its `field` has this value.
    pub async fn report(&self, id: &str, field: &str, value: &str) -> Value {
        eventually(&format!("the report's {field} has \"{value}\""), async || {
            let report = self.get(&format!("reports/{id}")).await.body;
            assert!(report["status"] != "failed" || value == "failed", "{report}");
            report[field].as_str().is_some_and(|found| found.contains(value)).then_some(report)
        })
        .await
    }

    pub async fn content(&self, report: &str) -> Vec<u8> {
        let request = self.request(reqwest::Method::GET, &format!("reports/{report}/content"));
        let answer = request.send().await.and_then(reqwest::Response::error_for_status);
        answer.expect("the document").bytes().await.expect("its bytes").into()
    }
}
