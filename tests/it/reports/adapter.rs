//! Tests of `heatbalance adapter`.

use harness::{Adapter, Signal};
use platform::secrets::sha256;
use serde_json::json;

use crate::column;

#[tokio::test]
async fn the_adapter_takes_an_id_once_also_after_a_crash_and_logs_each_post() {
    let mut adapter = Adapter::start("a-token").await;
    let api = adapter.api.clone();
    let post = |id: &str, hashed: &str| json!({"transmissionId": id, "lane": "statement", "contentType": "application/pdf", "sha256": sha256(hashed), "content": "aGVhdA=="});
    api.with_token("other").post("/v1/outbound", &post("a", "heat")).await.expect(401);
    api.get("/v1/outbound/a/status").await.expect(404);
    api.submit("/v1/outbound", &post("a", "heat")).await;
    api.submit("/v1/outbound", &post("b", "other")).await;
    api.post("/v1/outbound", &post("../c", "heat")).await.expect_problem(422, "transmissionId");

    adapter.process.stop(Signal::KILL).await;
    let log = adapter.dir.path().join("exchanges.jsonl");
    let mut log = std::fs::File::options().append(true).open(log).unwrap();
    std::io::Write::write_all(&mut log, b"{\"at\":\"20").unwrap();
    adapter.start_again().await;
    api.post("/v1/outbound", &post("a", "heat")).await.expect(409);
    assert_eq!(api.read("/v1/outbound/a/status").await, json!({"status": "delivered"}));
    assert_eq!(api.read("/v1/outbound/b/status").await["status"], "rejected");
    let exchanges = adapter.exchanges();
    assert_eq!(column(&exchanges, "/outcome"), json!(["filed", "rejected", "duplicate"]));
    assert_eq!(adapter.filed(&exchanges[0]), b"heat");
}
