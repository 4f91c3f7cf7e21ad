//! Sends an archived document to its adapter, and polls for its delivery.
//!
//! It arrives once because the adapter takes each transmission id only once. Asking for the status
//! before posting again merely spares the adapter the repeat.

use std::time::Duration;

use anyhow::{Context, ensure};
use contracts::{Timestamp, Transmission, TransmissionState, TransmissionStatus};
use outbound::{Answer, Endpoint, Failure, FailureKind, Outbound};
use platform::secrets::sha256;
use reqwest::{Method, StatusCode};

use super::outcome::Outcome;
use crate::Sender;
use crate::report::{Report, Status};
use crate::store::{destinations, reports, steps};

/// The deadline of a call. It is shorter than the grace period of a shutdown.
const CALL_SECONDS: u16 = 10;
const MAX_DELAY_SECONDS: i64 = 3600;

/// The client of one destination's adapter.
struct Adapter<'a> {
    outbound: &'a Outbound,
    url: Endpoint,
    token: Option<String>,
}

impl Sender {
    pub async fn transmit(&self, report: &Report) -> anyhow::Result<Outcome> {
        let pool = self.pool();
        let now = self.now();
        let (destination, id) =
            report.destination_id.zip(report.transmission_id).context("it has no destination")?;
        let destination = destinations::find(pool, report.workspace_id, destination)
            .await?
            .context("its destination was deleted")?;
        let decrypt = |stored: Vec<u8>| self.runtime.keys.decrypt(destination.id.0, &stored);
        let token = destination.token.map(decrypt).transpose()?;
        let adapter = Adapter {
            outbound: &self.outbound,
            url: destination.url.try_into().map_err(anyhow::Error::msg)?,
            token: token.map(String::from_utf8).transpose()?,
        };

        if report.posts > 0 {
            match (adapter.fetch_status(&id.to_string()).await, report.accepted_at) {
                (Ok(Some(state)), _) => return self.apply_status(report, state).await,
                (Ok(None), Some(_)) => {
                    return Ok(Outcome::fail("the adapter took it, and no longer knows it"));
                }
                (Err(failure), Some(_)) => {
                    let until = not_before(&failure, now);
                    return Ok(Outcome::Poll { cause: Some(failure.cause), until });
                }
                (Err(failure), None) => return Ok(outcome_of_failure(failure, now)),
                (Ok(None), None) => {}
            }
        }
        if let Some(until) = report.in_flight_until.filter(|until| *until > now) {
            let cause =
                report.cause.as_deref().unwrap_or("waiting to learn whether the adapter took it");
            return Ok(Outcome::Retry { cause: cause.to_owned(), until });
        }
        if !report.standing.is_in_force() {
            let standing = notation::api_name(report.standing);
            let cause = format!("it was {standing} before the adapter took it");
            return Ok(Outcome::End(Status::Ready, Some(cause)));
        }
        if report.posts > 0 && self.runtime.stopping.is_cancelled() {
            return Ok(Outcome::Recorded);
        }
        self.post(report, &adapter).await
    }

    async fn post(&self, report: &Report, adapter: &Adapter<'_>) -> anyhow::Result<Outcome> {
        let pool = self.pool();
        let transmission_id = report.transmission_id.context("it has no destination")?.to_string();
        let content = reports::content(pool, report.id).await?.context("its document is gone")?;
        let sha256 = sha256(&content);
        let is_intact = report.sha256.as_ref() == Some(&sha256);
        ensure!(is_intact, "the stored document is not the one that was archived");
        // This is committed first, so that after a crash the next worker asks for the status.
        if !steps::begin_post(pool, report, self.now().plus_seconds(CALL_SECONDS + 2)).await? {
            return Ok(Outcome::Recorded);
        }
        let content_type = report.format.content_type().to_owned();
        let transmission =
            Transmission { transmission_id, lane: report.lane, content_type, sha256, content };
        let answer = match adapter.call(&[], Some(&transmission)).await {
            Ok(answer) => answer,
            Err(failure) => return Ok(outcome_of_failure(failure, self.now())),
        };
        let verdict =
            if answer.status == StatusCode::CONFLICT { Ok(()) } else { answer.check_status() };
        // A proxy that has given up does not know whether the adapter still works on it.
        if ![StatusCode::REQUEST_TIMEOUT, StatusCode::BAD_GATEWAY, StatusCode::GATEWAY_TIMEOUT]
            .contains(&answer.status)
        {
            steps::record_answer(pool, report.id, verdict.is_ok().then(|| self.now())).await?;
        }
        Ok(verdict
            .map_or_else(|failure| outcome_of_failure(failure, self.now()), |()| Outcome::Recorded))
    }

    async fn apply_status(
        &self,
        report: &Report,
        state: TransmissionState,
    ) -> anyhow::Result<Outcome> {
        if report.accepted_at.is_none() {
            steps::record_answer(self.pool(), report.id, Some(self.now())).await?;
        }
        Ok(match state.status {
            TransmissionStatus::Accepted if report.accepted_at.is_none() => Outcome::Recorded,
            TransmissionStatus::Accepted => Outcome::poll(None),
            TransmissionStatus::Delivered => Outcome::End(Status::Delivered, None),
            TransmissionStatus::Rejected => {
                Outcome::End(Status::Rejected, state.reason.or(Some("it gave no reason".into())))
            }
        })
    }
}

impl Adapter<'_> {
    /// Asks for a transmission's status. Returns `None` for an id that it never took.
    async fn fetch_status(&self, id: &str) -> Result<Option<TransmissionState>, Failure> {
        let answer = self.call(&[id, "status"], None).await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        answer.check_status()?;
        serde_json::from_value(answer.json())
            .map(Some)
            .map_err(|error| Failure::transient(format!("its status cannot be read: {error}")))
    }

    async fn call(&self, path: &[&str], body: Option<&Transmission>) -> Result<Answer, Failure> {
        let calling = async {
            let url = self.url.with_segments(&[&["v1", "outbound"], path].concat());
            let mut request = match body {
                Some(body) => self.outbound.post(&url).await?.json(body),
                None => self.outbound.request(Method::GET, &url).await?,
            };
            if let Some(token) = &self.token {
                request = request.bearer_auth(token);
            }
            self.outbound.exchange(request).await
        };
        let answer = tokio::time::timeout(Duration::from_secs(CALL_SECONDS.into()), calling).await;
        let timed_out = |_| Failure::transient(format!("no answer within {CALL_SECONDS} s"));
        Ok(answer.map_err(timed_out)??.redact(self.token.as_deref()))
    }
}

fn not_before(failure: &Failure, now: Timestamp) -> Timestamp {
    match failure.kind {
        FailureKind::Transient { retry_after_seconds: Some(seconds) } => {
            now.plus_seconds(seconds.clamp(0, MAX_DELAY_SECONDS))
        }
        _ => now,
    }
}

fn outcome_of_failure(failure: Failure, now: Timestamp) -> Outcome {
    let cause = format!("the adapter: {}", failure.cause);
    match failure.kind {
        FailureKind::Transient { .. } => Outcome::Retry { cause, until: not_before(&failure, now) },
        _ => Outcome::fail(cause),
    }
}
