//! What every telemetry route does: check the whole request, publish it, wait for the confirm.

use std::sync::atomic::Ordering::Relaxed;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use contracts::{
    DeviceId, LIVE_MESSAGE_ENTRIES, LIVE_SECONDS, Lane, LogId, TelemetryReceivedEvent,
};
use decode::{Hints, Precision, Verdict};
use platform::http::{Problem, Reply};
use platform::secrets;
use serde::Serialize;
use utoipa::ToSchema;

use crate::Ingest;
use crate::body::SMALL_BODY_BYTES;
use crate::rate_limit::REQUESTS_A_SECOND;
use crate::registry::Sender;

/// A request with more readings is a backfill, unless all are recent.
const MOST_LIVE_READINGS: usize = 100;
/// Above one of Telegraf's batches, whose thousand lines are a few live readings.
const MOST_LIVE_BYTES: usize = 256 << 10;
const SURELY_LIVE_BYTES: usize = 4 << 10;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Accepted {
    /// For `GET /api/v1/telemetry/{logId}`.
    log_id: LogId,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Accepted {
    /// For a protocol whose success has no body: why not all was kept, if it was not.
    pub fn shortfall(self) -> Option<String> {
        let Verdict { accepted, rejected_count, rejected, .. } = &self.verdict;
        let first = rejected.first()?;
        Some(match accepted {
            0 => self.verdict.into_refusal().detail,
            _ => format!("partial write: {first} (rejected: {rejected_count}, kept: {accepted})"),
        })
    }
}

pub enum Format {
    /// Told by the body.
    Any(Hints),
    LineProtocol(Option<Precision>),
    ThingsBoard,
}

/// Once this returns, what the verdict counts as accepted is durable. That may be nothing.
pub async fn accept(
    ingest: &Ingest,
    device: DeviceId,
    mut format: Format,
    request: Request,
) -> Reply<Accepted> {
    let (head, body) = request.into_parts();
    if let Format::Any(hints @ Hints { charset: None, .. }) = &mut format {
        hints.charset = charset(&head.headers);
    }
    let (sender, intake) = ingest.registry.sender(device).await?;
    if !sender.rate_limit.admits(ingest.runtime.clock.now()) {
        let cause = format!(
            "a device may send {REQUESTS_A_SECOND} requests a second; put several readings in one"
        );
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, cause));
    }
    let (workspace, likely) = (intake.group.owner_id, likely_lane(&sender, &body));
    // Before the body is read, so that a flood costs little.
    if ingest.holds_back(workspace, likely)
        && !ingest
            .admission
            .wait(&ingest.publishers[likely as usize], body.size_hint().exact())
            .await
    {
        sender.is_backfilling.store(false, Relaxed);
        return Err(flooding());
    }
    let device = &sender.device;
    let (bytes, _share) = ingest.bodies.read(&head.headers, body).await?;
    let received_at = ingest.runtime.clock.now();

    // With the body in it, a key that is used again for other values cannot overwrite the first.
    let idempotency_key = head.headers.get("idempotency-key").filter(|key| !key.is_empty());
    let idempotency_key = idempotency_key
        .map(|key| secrets::hash([secrets::hash(key), secrets::hash(&bytes)].concat()));

    let small = bytes.len() <= SMALL_BODY_BYTES && !decode::is_workbook(&bytes);
    let may_be_live = bytes.len() <= MOST_LIVE_BYTES && !decode::is_workbook(&bytes);
    let decoding = {
        let intake = intake.clone();
        let present = ingest.horizons.present(intake.group.owner_id, received_at);
        move || match format {
            Format::ThingsBoard => decode::thingsboard(&bytes, &intake.site, present),
            Format::Any(hints) => decode::any_format(&bytes, &intake.site, &hints, present),
            Format::LineProtocol(precision) => {
                decode::line_protocol(&bytes, &intake.site, precision, present)
            }
        }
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
    // Also if the broker then refuses it: the device is not silent.
    if total > 0 {
        ingest.hearings.note(device.id, received_at);
    }
    // A device's short backlog must not be overtaken by its next reading, or the rules would miss it.
    let is_recent = readings.earliest() >= Some(received_at.minus_seconds(LIVE_SECONDS));
    let lane = if may_be_live && readings.is_narrow() && (total <= MOST_LIVE_READINGS || is_recent)
    {
        Lane::Live
    } else {
        Lane::Bulk
    };

    // Whole, a request cannot overtake itself on two calculators. A flood would fill their prefetch with large ones.
    let is_flood = lane == Lane::Live && ingest.admission.is_flooding(workspace, lane, received_at);
    let parts =
        readings.parts_of(if is_flood { LIVE_MESSAGE_ENTRIES } else { usize::MAX }).map(|part| {
            TelemetryReceivedEvent {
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
            }
        });
    sender.is_backfilling.store(lane == Lane::Bulk, Relaxed);
    // Without a wait, since it holds its memory now.
    if lane != likely && ingest.holds_back(workspace, lane) {
        return Err(flooding());
    }
    ingest.admission.charge(workspace, lane, total, ingest.is_behind(lane), received_at);
    ingest.publishers[lane as usize].send(parts).await?;

    metrics::counter!("heatbalance_readings_accepted_total").increment(verdict.accepted as u64);
    Ok(Accepted { log_id, verdict })
}

fn likely_lane(sender: &Sender, body: &Body) -> Lane {
    let most =
        if sender.is_backfilling.load(Relaxed) { SURELY_LIVE_BYTES } else { MOST_LIVE_BYTES };
    if body.size_hint().lower() > most as u64 { Lane::Bulk } else { Lane::Live }
}

fn flooding() -> Problem {
    Problem::unavailable("this workspace is sending faster than its readings can be computed")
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
