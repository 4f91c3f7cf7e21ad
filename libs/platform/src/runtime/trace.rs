//! Carries a trace across queues, tables and processes, as a W3C `traceparent`.
//! While tracing is off, each call only reads a flag.

use std::collections::HashMap;
use std::fmt::Arguments;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::{HeaderMap, Method, StatusCode};
use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// The `tracing` target of these spans. Nothing else is exported, and the log omits them.
pub const TARGET: &str = "traced";
pub const HEADER: &str = "traceparent";
/// As many links as OpenTelemetry keeps for a span.
const MAX_LINKS: usize = 128;

static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn turn_on() {
    IS_ON.store(true, Relaxed);
}

/// The present span's `traceparent`, or `None` outside a trace that is recorded.
pub fn current() -> Option<String> {
    let context = IS_ON.load(Relaxed).then(|| Span::current().context())?;
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&context, &mut headers);
    headers.remove(HEADER).filter(|_| context.span().span_context().is_sampled())
}

pub fn parent(headers: &HeaderMap) -> Option<&str> {
    headers.get(HEADER)?.to_str().ok()
}

fn recorded(traceparent: &str) -> Option<Context> {
    let headers = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
    let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
    let is_sampled = context.span().span_context().is_sampled();
    is_sampled.then_some(context)
}

/// A span for a request, with what OpenTelemetry's conventions for HTTP ask for. It begins a trace,
/// unless the client has begun one.
pub fn begin(method: &Method, route: &str, traceparent: Option<&str>) -> Span {
    if !IS_ON.load(Relaxed) {
        return Span::none();
    }
    let span = tracing::info_span!(
        target: TARGET,
        "request",
        otel.name = format_args!("{method} {route}"),
        otel.kind = "server",
        http.request.method = method.as_str(),
        http.route = route,
    );
    if let Some(parent) = traceparent.and_then(recorded) {
        span.set_parent(parent).ok();
    }
    span
}

/// Records a request's answer. A 4xx is the client's fault, and no error of the span.
pub fn record_status(span: &Span, status: StatusCode) {
    if !span.is_none() {
        span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
        if status.is_server_error() {
            span.set_attribute("error.type", status.as_str().to_owned());
            span.set_status(Status::error(""));
        }
    }
}

/// A span for work on several messages. It continues the first one's trace, and links the others.
pub fn follow(name: Arguments, sources: impl IntoIterator<Item = impl AsRef<str>>) -> Span {
    if !IS_ON.load(Relaxed) {
        return Span::none();
    }
    let mut sources = sources.into_iter().filter_map(|source| recorded(source.as_ref()));
    let Some(first) = sources.next() else { return Span::none() };
    let span = tracing::info_span!(target: TARGET, "work", otel.name = name);
    span.set_parent(first).ok();
    sources.take(MAX_LINKS).for_each(|other| span.add_link(other.span().span_context().clone()));
    span
}
