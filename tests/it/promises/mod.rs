//! The promises of `docs/delivery.md`, in its order.

mod accepted_is_durable;
mod arrival_order;
mod effects_once;
mod fresh_datasets;
mod orderly_stop;
mod outage;
mod outbox;
mod retry_then_park;

const TELEMETRY: &str = "heatbalance-telemetry-queue";
const SAVE_RUN: &str = "heatbalance-save-run-queue";
const WITHOUT_CALCULATOR: &[&str] = &["gateway", "accounts", "datasets", "ingest", "runs"];
const WITHOUT_RUNS: &[&str] = &["gateway", "accounts", "datasets", "ingest", "calculator"];
