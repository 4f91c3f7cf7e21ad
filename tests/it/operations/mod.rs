//! What `docs/operations.md` tells an operator to do.

mod audit;
mod backup;
mod doctor;
mod idle;
mod installed;
mod logs;
mod overload;
mod partitions;
mod pooler;
mod tls;
mod upgrade;

use harness::{Api, Servers};

const EVENTS: &str = "heatbalance-dispatcher-events";
const PARKED: &str = "admin/queues/heatbalance-dispatcher-events-error/parked";

pub async fn park_a_message(servers: &Servers, operator: &Api) {
    servers.publish_json(EVENTS, "PigeonArrived", &serde_json::json!({})).await;
    operator.wait_for(PARKED, 1).await;
}
