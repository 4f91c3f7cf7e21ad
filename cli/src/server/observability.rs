//! Sets up a server's log, traces and metrics.

use anyhow::{Context, bail};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use platform::trace;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::installation::settings::env_var;

/// The AMQP client logs every failed attempt to connect, which the bus reports once.
const DEFAULT_LOG: &str = "info,lapin=off,sqlx=error,opentelemetry=warn";
const BUCKET_SECONDS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 5.0, 30.0];

/// Starts logging and tracing. Shut the returned provider down at exit, to send its last spans.
pub fn start(service: String) -> anyhow::Result<Option<SdkTracerProvider>> {
    let filter = env_var("HEATBALANCE_LOG")
        .map_or(DEFAULT_LOG.to_owned(), |own| format!("{DEFAULT_LOG},{own}"));
    let filter = filter
        .parse::<Targets>()
        .context("HEATBALANCE_LOG")?
        .with_target(trace::TARGET, LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let log = match env_var("HEATBALANCE_LOG_FORMAT").as_deref() {
        None | Some("text") => lines.boxed(),
        Some("json") => lines.json().flatten_event(true).boxed(),
        Some(_) => bail!("HEATBALANCE_LOG_FORMAT: give text or json"),
    };
    let provider = exporter(service)?;
    let spans = provider.as_ref().map(|provider| {
        trace::turn_on();
        let layer = tracing_opentelemetry::layer()
            .with_tracer(provider.tracer("heatbalance"))
            .with_location(false)
            .with_threads(false);
        layer.with_filter(Targets::new().with_target(trace::TARGET, Level::INFO))
    });
    tracing_subscriber::registry().with(log.with_filter(filter)).with(spans).init();
    Ok(provider)
}

/// The exporter of traces, if one is set. It reads OpenTelemetry's own variables.
fn exporter(service: String) -> anyhow::Result<Option<SdkTracerProvider>> {
    let endpoints = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];
    if endpoints.into_iter().all(|name| env_var(name).is_none()) {
        return Ok(None);
    }
    let exporter =
        SpanExporter::builder().with_http().build().context("OTEL_EXPORTER_OTLP_ENDPOINT")?;
    let name = env_var("OTEL_SERVICE_NAME").unwrap_or(service);
    let resource = Resource::builder().with_service_name(name).build();
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter);
    Ok(Some(provider.with_resource(resource).build()))
}

pub fn recorder() -> anyhow::Result<PrometheusHandle> {
    Ok(PrometheusBuilder::new().set_buckets(&BUCKET_SECONDS)?.install_recorder()?)
}
