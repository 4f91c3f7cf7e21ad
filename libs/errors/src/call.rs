//! Why a call to a service failed although the service was reachable.

use std::time::Duration;

use axum::http::StatusCode;

/// A failed call. Unlike an [`crate::Outage`], it counts as an attempt of the work that made it.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("{service} did not answer within {} s", deadline.as_secs())]
    TimedOut { service: &'static str, deadline: Duration },
    #[error("the answer of {service} is over {} MiB", max_bytes >> 20)]
    TooLarge { service: &'static str, max_bytes: usize },
    #[error("{service} answered {status}")]
    Unexpected { service: &'static str, status: StatusCode },
}

pub fn is_time_out(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(CallError::TimedOut { .. }))
}
