//! ThingsBoard's HTTP route for devices. The gateway takes the token out of the path.

use axum::extract::{Request, State};
use errors::{Problem, Reply};
use platform::http::Sensor;

use crate::Service;
use crate::pipeline::accept::{Format, accept};

/// Send readings as a ThingsBoard device
///
/// The body is JSON, with `ts` for the time. If some rows are rejected the others are kept,
/// and the answer is 400 with the first cause.
#[utoipa::path(post, path = "/api/v1/{token}/telemetry", tag = "Existing clients", security(()),
    params(("token" = String, Path, description = "The device's token")),
    request_body(content = Object, example = json!({"ts": 1769868000000_i64, "values": {"wetFeed": 1000}})),
    responses((status = 200, description = "Every reading is durable")))]
pub async fn post_device_telemetry(
    Sensor(device): Sensor,
    State(ingest): Service,
    request: Request,
) -> Reply<()> {
    let accepted = accept(&ingest, device, Format::ThingsBoard, request).await?;
    accepted.rejection_summary().map_or(Ok(()), |cause| Err(Problem::unparsable(cause)))
}
