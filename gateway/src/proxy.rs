//! Forwards the requests of one route to its service: authenticated, audited, counted and traced.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use contracts::Caller;
use errors::{Problem, Reply};
use metrics::{Counter, Histogram};
use parking_lot::Mutex;
use platform::http::Peer;
use platform::trace;
use tokio::time::{Instant, timeout};
use tracing::Instrument;

use crate::audit::{self, AuditEntry};
use crate::authenticator::{Authenticator, bearer_token};
use crate::origin::check_same_site;
use crate::site_limit::SiteGuard;

/// Longer than the time that a body may take to arrive.
const REQUEST_DEADLINE: Duration = Duration::from_secs(90);
/// Signing in needs no token.
const SIGN_IN_PREFIX: &str = "/auth/";

pub struct RouteProxy {
    pub authenticator: Arc<Authenticator>,
    pub guard: Arc<SiteGuard>,
    pub peer: Peer,
    /// The route's pattern. The request's own path may hold a token, and would be an unbounded label.
    pub route: Arc<str>,
    /// The metrics' handles by status. They are cached, since a lookup costs more than counting.
    pub metrics: Mutex<BTreeMap<StatusCode, (Counter, Histogram)>>,
}

impl RouteProxy {
    pub async fn handle(&self, request: Request) -> Response {
        let began = Instant::now();
        let parent = trace::parent(request.headers());
        let span = trace::begin(request.method(), &self.route, parent);
        let response = self.forward(request).instrument(span.clone()).await.into_response();
        trace::record_status(&span, response.status());
        self.record(response.status(), began.elapsed());
        response
    }

    fn record(&self, status: StatusCode, took: Duration) {
        let mut by_status = self.metrics.lock();
        let (requests, durations) = by_status.entry(status).or_insert_with(|| {
            let status = status.as_str().to_owned();
            (
                metrics::counter!("heatbalance_http_requests_total", "route" => self.route.clone(), "status" => status),
                metrics::histogram!("heatbalance_http_request_duration_seconds", "service" => self.peer.name()),
            )
        });
        requests.increment(1);
        durations.record(took);
    }

    async fn forward(&self, mut request: Request) -> Reply<Response> {
        if bearer_token(request.headers()).is_none() {
            check_same_site(&request)?;
        }
        let caller = match self.route.starts_with(SIGN_IN_PREFIX) {
            true => Caller::Visitor,
            false => self.authenticator.caller(request.headers()).await?,
        };
        let admission = match caller {
            Caller::Member(member) if member.limit.is_some() => {
                Some(Box::pin(self.guard.admit(member, &self.route, &mut request)).await?)
            }
            _ => None,
        };
        let entry = match audit::change_by(caller, &self.route, &request) {
            Some(change) => {
                let accounts = &self.authenticator.accounts;
                Some(Box::pin(AuditEntry::begin(accounts, change, request.headers_mut())).await?)
            }
            None => None,
        };
        let answer = timeout(REQUEST_DEADLINE, self.peer.call(caller, request)).await;
        let mut response =
            answer.map_err(|_| Problem::unavailable("the request took too long"))??;
        if let Some(admission) = admission {
            response = Box::pin(admission.filter(response)).await?;
        }
        match entry {
            Some(entry) => Ok(Box::pin(entry.finish(response)).await?),
            None => Ok(response),
        }
    }
}
