mod adapter;
mod amending;
mod archive;
mod documents;
mod exactly_once;
mod figures;
mod orders;
mod scaling;
mod sending;

use harness::{Api, Unit, text};
use serde_json::{Value, json};

use crate::{DAY, time};

const WITHOUT_SENDER: &[&str] =
    &["gateway", "accounts", "datasets", "ingest", "calculator", "runs"];

/// A statement of the first day of June as JSON, but for `changes`. Returns its id.
async fn order(unit: &Unit, changes: Value) -> String {
    let mut request = json!({"kind": "statement", "groupId": unit.group, "from": time(0), "to": time(DAY), "format": "json"});
    changes
        .as_object()
        .expect("fields")
        .iter()
        .for_each(|(name, value)| request[name] = value.clone());
    text(&unit.api.post("reports", &request).await.expect(202)["id"]).to_owned()
}

async fn document(api: &Api, id: &str) -> Vec<u8> {
    api.report(id, "issuedAt", "Z").await;
    api.content(id).await
}

pub async fn issued(unit: &Unit, changes: Value) -> Value {
    serde_json::from_slice(&document(&unit.api, &order(unit, changes).await).await).expect("JSON")
}

async fn set_prices(api: &Api, fuel: f64) {
    api.put("prices", &json!({"currency": "EUR", "fuelPerKwh": fuel})).await.expect(200);
}
