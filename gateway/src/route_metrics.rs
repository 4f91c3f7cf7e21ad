//! The metrics of one route. Their handles are cached, since a lookup costs more than counting.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use metrics::{Counter, Histogram};
use parking_lot::Mutex;

#[derive(Default)]
pub struct RouteMetrics(Mutex<BTreeMap<StatusCode, (Counter, Histogram)>>);

impl RouteMetrics {
    pub fn record(
        &self,
        route: &Arc<str>,
        service: &'static str,
        status: StatusCode,
        took: Duration,
    ) {
        let mut by_status = self.0.lock();
        let (requests, durations) = by_status.entry(status).or_insert_with(|| {
            let status = status.as_str().to_owned();
            (
                metrics::counter!("heatbalance_http_requests_total", "route" => route.clone(), "status" => status),
                metrics::histogram!("heatbalance_http_request_duration_seconds", "service" => service),
            )
        });
        requests.increment(1);
        durations.record(took);
    }
}
