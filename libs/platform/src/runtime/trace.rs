//! Carries a trace across queues, tables and processes, as a W3C `traceparent`.
//! While tracing is off, each call only reads a flag.

use std::collections::HashMap;
use std::fmt::Arguments;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::HeaderMap;
use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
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

/// A span for a request. It begins a trace, unless the client has begun one.
pub fn begin(name: Arguments, traceparent: Option<&str>) -> Span {
    if !IS_ON.load(Relaxed) {
        return Span::none();
    }
    let span = tracing::info_span!(target: TARGET, "work", otel.name = name);
    if let Some(parent) = traceparent.and_then(recorded) {
        span.set_parent(parent).ok();
    }
    span
}

/// A span for work on several messages. It continues the first one's trace, and links the others.
pub fn follow(name: Arguments, sources: impl IntoIterator<Item = impl AsRef<str>>) -> Span {
    if !IS_ON.load(Relaxed) {
        return Span::none();
    }
    let mut sources = sources.into_iter().filter_map(|source| recorded(source.as_ref()));
    let Some(first) = sources.next() else { return Span::none() };
    let span = begin(name, None);
    span.set_parent(first).ok();
    sources.take(MAX_LINKS).for_each(|other| span.add_link(other.span().span_context().clone()));
    span
}
