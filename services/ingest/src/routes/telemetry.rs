//! HeatBalance's own routes for a device.

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use decode::{Hints, Setup};
use errors::Reply;
use platform::http::{DeviceCaller, Query};

use crate::AppState;
use crate::pipeline::accept::{Accepted, Format, accept};

/// Send readings
///
/// The body is `{"timestamp": …, "values": {…}}`, the same flat, an array of either, JSON Lines,
/// SenML, CSV or XLSX, up to 32 MiB unpacked. 202 means that the readings are on the broker's
/// disk. After a 503, send the request again: a repeat is harmless.
#[utoipa::path(post, path = "/api/v1/telemetry", tag = "Telemetry",
    params(Hints, ("Idempotency-Key" = Option<String>, Header,
        description = "Makes it safe to repeat a reading that has no timestamp")),
    request_body(content(
        (Object = "application/json", example = json!({"timestamp": "2026-01-31T14:00:00Z", "values": {"wetFeed": 1000}})),
        (String = "application/x-ndjson"),
        (String = "application/senml+json"),
        (String = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
        (String = "text/csv", example = "time,wetFeed\n2026-01-31T14:00:00Z,1000\n"))),
    responses((status = 202, description = "At least one reading is durable", body = Accepted)))]
pub async fn post_telemetry(
    DeviceCaller(device): DeviceCaller,
    ingest: AppState,
    Query(hints): Query<Hints>,
    request: Request,
) -> Reply<(StatusCode, Json<Accepted>)> {
    let accepted = accept(&ingest, device, Format::Detected(hints), request).await?;
    if accepted.verdict.accepted == 0 {
        return Err(accepted.verdict.into_refusal());
    }
    Ok((StatusCode::ACCEPTED, Json(accepted)))
}

/// See how this device's readings are read
///
/// `heatbalance import` needs it to read a file as the server would.
#[utoipa::path(get, path = "/api/v1/telemetry/setup", tag = "Telemetry",
    responses((status = 200, description = "The group's zone and bindings", body = Setup)))]
pub async fn get_device_setup(
    DeviceCaller(device): DeviceCaller,
    ingest: AppState,
) -> Reply<Json<Setup>> {
    let (_, group) = ingest.registry.device(device).await?;
    Ok(Json(Setup {
        device: serde_json::from_str(&group.setup)?,
        present: ingest.accepted_times(group.reference.owner_id, ingest.runtime.clock.now()),
    }))
}
