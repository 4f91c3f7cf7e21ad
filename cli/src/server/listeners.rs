//! A process's ports: the plain one, and those for TLS, MQTT, other roles and Prometheus where they are set.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Router;
use axum::response::IntoResponse;
use errors::Problem;
use gateway::{Port, PortHandler};
use metrics_exporter_prometheus::PrometheusHandle;
use platform::Runtime;
use platform::http::{Peer, serve};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::certificate::Certificate;
use crate::installation::settings::{Setting, Settings};

/// How often metrics are compacted. Until then, each timing is held in memory.
const UPKEEP_PAUSE: Duration = Duration::from_secs(1);

fn listener_at(setting: &Setting<SocketAddr>) -> anyhow::Result<Option<TcpListener>> {
    setting.value.map(platform::http::listen).transpose().context(setting.name)
}

pub fn tls_acceptor(settings: &Settings) -> anyhow::Result<TlsAcceptor> {
    let public_url = &settings.public_url;
    ensure!(
        public_url.required()?.is_https(),
        "with TLS, set {} to the https address",
        public_url.name
    );
    let certificate = Arc::new(Certificate::new(settings)?);
    let provider = CryptoProvider::get_default().context("TLS is not set up")?.clone();
    let builder =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_cert_resolver(certificate)).into())
}

/// Opens the port for MQTT, if it is set. It takes only TLS if there is a certificate.
pub fn mqtt_port(settings: &Settings) -> anyhow::Result<Option<ingest::MqttPort>> {
    let Some(listener) = listener_at(&settings.mqtt_listen)? else { return Ok(None) };
    let tls =
        settings.tls_certificate.value.as_ref().map(|_| tls_acceptor(settings)).transpose()?;
    let scheme = if tls.is_some() { "mqtts" } else { "mqtt" };
    tracing::info!("taking readings at {scheme}://{}", listener.local_addr()?);
    Ok(Some(ingest::MqttPort { listener, tls }))
}

fn spawn(
    name: &'static str,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    handler: Arc<PortHandler>,
) {
    let runtime = handler.runtime.clone();
    let answer = move |request, peer| {
        let handler = handler.clone();
        async move { handler.answer(request, peer).await }
    };
    runtime.spawn(name, serve(listener, tls, runtime.stopping.clone(), answer));
}

/// Opens the ports. `plain` is the public one if there is a gateway, and otherwise the internal.
pub fn open(
    plain: TcpListener,
    runtime: &Runtime,
    gateway: Option<Router>,
    services: Vec<Peer>,
    recorder: PrometheusHandle,
    settings: &Settings,
) -> anyhow::Result<()> {
    let handler_of = |port| Arc::new(PortHandler { runtime: runtime.clone(), port });
    let trusted_proxies = settings.trusted_proxies.clone();
    let internal = handler_of(Port::Internal(services));
    let public = gateway.map(|gateway| handler_of(Port::Public { gateway, trusted_proxies }));
    if let Some(public) = &public
        && let Some(listener) = listener_at(&settings.tls_listen)?
    {
        let tls = tls_acceptor(settings)?;
        tracing::info!("serving https://{}", listener.local_addr()?);
        spawn("the TLS listener", listener, Some(tls), public.clone());
    }
    if let Some(listener) = listener_at(&settings.internal_listen)? {
        tracing::info!("serving other roles at http://{}", listener.local_addr()?);
        spawn("the internal listener", listener, None, internal.clone());
    }
    if let Some(listener) = listener_at(&settings.metrics_listen)? {
        let recorder = recorder.clone();
        let render = move |request: axum::extract::Request, _| {
            std::future::ready(match request.uri().path() {
                "/metrics" => recorder.render().into_response(),
                _ => Problem::not_found("route").into_response(),
            })
        };
        runtime
            .spawn("the metrics listener", serve(listener, None, runtime.stopping.clone(), render));
    }
    tracing::info!("listening on http://{}", plain.local_addr()?);
    spawn("the listener", plain, None, public.unwrap_or(internal));

    let observed = runtime.clone();
    runtime.spawn("the upkeep of metrics", async move {
        let pause = || observed.stopping.run_until_cancelled(tokio::time::sleep(UPKEEP_PAUSE));
        while pause().await.is_some() {
            metrics::gauge!("heatbalance_ready").set(u8::from(observed.waiting_for().is_none()));
            recorder.run_upkeep();
        }
    });
    Ok(())
}
