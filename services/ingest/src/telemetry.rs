//! `POST /api/v1/telemetry`: check the whole request, publish it, answer once it is confirmed.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use contracts::{Lane, LogId, TelemetryReceivedEvent};
use platform::http::{Problem, Query, Reply, Sensor};
use platform::secrets;
use serde::Serialize;
use utoipa::ToSchema;

use crate::Ingest;
use crate::body::SMALL_BODY_BYTES;
use crate::decode::{self, Hints, Verdict};

/// A request with more readings is a backfill.
const MOST_LIVE_READINGS: usize = 100;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Accepted {
    /// For `GET /api/v1/telemetry/{logId}`.
    log_id: LogId,
    #[serde(flatten)]
    verdict: Verdict,
}

/// Send readings
///
/// The body is `{"timestamp": …, "values": {…}}`, the same flat, an array of either, JSON Lines,
/// CSV or XLSX, up to 32 MiB unpacked. 202 means that the readings are on the broker's disk.
/// After a 503, send the request again: a repeat is harmless.
#[utoipa::path(post, path = "/api/v1/telemetry", tag = "Telemetry",
    params(Hints, ("Idempotency-Key" = Option<String>, Header,
        description = "Makes it safe to repeat a reading that has no timestamp")),
    request_body(content(
        (Object = "application/json", example = json!({"timestamp": "2026-01-31T14:00:00Z", "values": {"wetFeed": 1000}})),
        (String = "application/x-ndjson"),
        (String = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
        (String = "text/csv", example = "time,wetFeed\n2026-01-31T14:00:00Z,1000\n"))),
    responses((status = 202, description = "At least one reading is durable", body = Accepted)))]
pub async fn post_telemetry(
    Sensor(device): Sensor,
    State(ingest): State<Arc<Ingest>>,
    Query(mut hints): Query<Hints>,
    request: Request,
) -> Reply<(StatusCode, Json<Accepted>)> {
    let (head, body) = request.into_parts();
    check_encoding(&head.headers)?;
    hints.charset = hints.charset.or_else(|| charset(&head.headers));
    let (device, intake) = ingest
        .registry
        .device(device)
        .await?
        .ok_or_else(|| Problem::unauthorized("the device was deleted"))?;
    let (bytes, _share) = ingest.bodies.read(body).await?;
    let received_at = ingest.runtime.clock.now();

    // With the body in it, a key that is used again for other values cannot overwrite the first.
    let idempotency_key = head.headers.get("idempotency-key").filter(|key| !key.is_empty());
    let idempotency_key = idempotency_key
        .map(|key| secrets::hash([secrets::hash(key), secrets::hash(&bytes)].concat()));

    let small = bytes.len() <= SMALL_BODY_BYTES && !decode::is_workbook(&bytes);
    let decoding = {
        let intake = intake.clone();
        move || decode::decode(&bytes, &intake.site, hints, received_at)
    };
    let (readings, verdict) =
        if small { decoding() } else { tokio::task::spawn_blocking(decoding).await? }?;

    let log_id = ingest.runtime.keys.seal_log_id(
        ingest.runtime.clock.new_id(),
        intake.group.owner_id,
        device.id,
    );
    let idempotency_key = idempotency_key.filter(|_| readings.has_untimed);
    let total = readings.len();
    let parts = readings.parts().map(|part| TelemetryReceivedEvent {
        log_id,
        device_id: device.id,
        device_key: device.key,
        sensor_type: device.sensor_type.clone(),
        group: intake.group,
        configuration: intake.configuration,
        calculation_type: intake.calculation_type,
        received_at,
        idempotency_key,
        total: total as u32,
        first: part.first as u32,
        keys: part.keys,
        readings: part.readings,
        revision: None,
    });
    let lane = if small && total <= MOST_LIVE_READINGS { Lane::Live } else { Lane::Bulk };
    ingest.publishers[lane as usize].send(parts).await?;
    metrics::counter!("heatbalance_readings_accepted_total").increment(verdict.accepted as u64);
    Ok((StatusCode::ACCEPTED, Json(Accepted { log_id, verdict })))
}

fn charset(headers: &HeaderMap) -> Option<String> {
    let mut parameters = headers
        .get(header::CONTENT_TYPE)?
        .to_str()
        .ok()?
        .split(';')
        .filter_map(|part| part.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(label.trim_matches([' ', '"']).to_owned())
}

fn check_encoding(headers: &HeaderMap) -> Reply<()> {
    let unsupported =
        |field, cause| Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause).at(field));
    // The header is gone where gzip was undone.
    if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return unsupported("Content-Encoding", "use gzip, or none");
    }
    // SenML is JSON, but read as plain JSON its labels would become keys.
    if headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|named| named.as_bytes().starts_with(b"application/sen"))
    {
        return unsupported("Content-Type", "send JSON, JSON Lines, CSV or XLSX");
    }
    Ok(())
}
