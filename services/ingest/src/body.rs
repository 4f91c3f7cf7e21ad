//! Reads telemetry bodies within one budget of memory for all requests.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use decode::{MAX_BODY_BYTES, is_workbook};
use http_body_util::BodyExt;
use platform::http::{Problem, Reply};
use tokio::sync::{Semaphore, SemaphorePermit};

const BODY_DEADLINE: Duration = Duration::from_secs(60);
const BUDGET_BYTES: usize = 56 << 20;
/// Large bodies leave this much to small ones, so that uploads cannot shut sensors out.
const RESERVED_BYTES: usize = 16 << 20;
pub const SMALL_BODY_BYTES: usize = 64 << 10;

pub struct Budget(Semaphore);

impl Default for Budget {
    fn default() -> Self {
        Self(Semaphore::new(BUDGET_BYTES))
    }
}

impl Budget {
    /// The whole body, and its share of the budget. A share is taken as bytes arrive, so a slow
    /// client holds only what it has sent.
    pub async fn read(&self, mut body: Body) -> Reply<(Vec<u8>, SemaphorePermit<'_>)> {
        let too_large = || {
            Problem::too_large(format!(
                "the body is over {} MiB; send it in parts, or with `heatbalance import`",
                MAX_BODY_BYTES >> 20
            ))
        };
        let busy = || Problem::unavailable("too much is being uploaded at once");
        if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let reading = async {
            let (mut bytes, mut share) = (Vec::new(), self.0.try_acquire_many(0)?);
            while let Some(frame) = body.frame().await {
                let frame = frame.map_err(|error| {
                    Problem::unparsable(format!("the body cannot be read: {error}"))
                })?;
                let Some(chunk) = frame.data_ref() else { continue };
                let length = bytes.len() + chunk.len();
                if length > MAX_BODY_BYTES {
                    return Err(too_large());
                }
                if length > SMALL_BODY_BYTES
                    && self.0.available_permits() < RESERVED_BYTES + chunk.len()
                {
                    return Err(busy());
                }
                share.merge(self.0.try_acquire_many(chunk.len() as u32).map_err(|_| busy())?);
                bytes.extend_from_slice(chunk);
            }
            // However small, it may unpack to the limit.
            if is_workbook(&bytes) {
                let rest = MAX_BODY_BYTES - bytes.len();
                share.merge(self.0.try_acquire_many(rest as u32).map_err(|_| busy())?);
            }
            Ok((bytes, share))
        };
        let late = || {
            Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                format!("the body took over {BODY_DEADLINE:?}"),
            )
        };
        tokio::time::timeout(BODY_DEADLINE, reading).await.map_err(|_| late())?
    }
}
