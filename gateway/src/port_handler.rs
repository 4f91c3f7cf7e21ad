//! Answers each request that reaches one of the process's ports, whichever roles it runs.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use errors::{Problem, Reply};
use ipnet::IpNet;
use platform::http::{ADDRESS_HEADER, IDENTITY_HEADER, Peer, SERVICE_HEADER, verify_identity};
use platform::{Runtime, trace};
use serde_json::json;
use tower::ServiceExt;
use tracing::Instrument;

use crate::compat::{INFLUXDB_VERSION, Protocol};
use crate::origin::client_address;

pub struct PortHandler {
    pub runtime: Runtime,
    pub port: Port,
}

/// The kind of a port. A public one refuses signed requests, so none can be replayed from outside.
pub enum Port {
    /// Takes tokens and sessions.
    Public { gateway: Router, trusted_proxies: Vec<IpNet> },
    /// Takes the signed requests of other processes, for the services of this one.
    Internal(Vec<Peer>),
}

impl PortHandler {
    pub async fn answer(&self, mut request: Request, peer: IpAddr) -> Response {
        let mut protocol = Protocol::Native;
        if let Port::Public { trusted_proxies, .. } = &self.port {
            let client = client_address(peer, request.headers(), trusted_proxies);
            let address = HeaderValue::try_from(client.to_string()).expect("an address is ASCII");
            request.headers_mut().insert(ADDRESS_HEADER, address);
            protocol = Protocol::of(request.uri().path());
        }
        let response = match self.route(protocol, request).await {
            // The router's own 405 has no body.
            Ok(response) if response.status() == StatusCode::METHOD_NOT_ALLOWED => {
                let allowed = response.headers().get(header::ALLOW).cloned();
                let problem =
                    Problem::new(response.status(), "this route does not take that method");
                (allowed.map(|methods| [(header::ALLOW, methods)]), problem).into_response()
            }
            answer => answer.into_response(),
        };
        protocol.translate_error(response).await
    }

    async fn route(&self, protocol: Protocol, mut request: Request) -> Reply<Response> {
        let waiting = |what| Problem::unavailable(format!("waiting for {what}"));
        match request.uri().path() {
            "/healthz" => return Ok(Json(json!({"status": "alive"})).into_response()),
            "/readyz" => {
                let ready = || Ok(Json(json!({"status": "ready"})).into_response());
                return self.runtime.waiting_for().map(waiting).map_or_else(ready, Err);
            }
            "/ping" | "/health" => return Ok(self.influxdb_health(&request)),
            _ => {}
        }
        protocol.move_token(&mut request)?;
        if !self.runtime.has_started() {
            return Err(waiting("the database"));
        }
        match &self.port {
            Port::Public { .. } if request.headers().contains_key(IDENTITY_HEADER) => {
                Err(Problem::unauthorized("the public port takes no signed identity; send a token"))
            }
            Port::Public { gateway, .. } => Ok(gateway.clone().oneshot(request).await?),
            Port::Internal(services) => Box::pin(self.serve_signed(services, request)).await,
        }
    }

    fn influxdb_health(&self, request: &Request) -> Response {
        let headers =
            [("x-influxdb-version", INFLUXDB_VERSION), ("x-influxdb-build", "HeatBalance")];
        let report = |status: &str, message: &str| {
            let report = json!({"name": "heatbalance", "status": status, "message": message, "checks": [], "version": INFLUXDB_VERSION});
            (headers, Json(report))
        };
        let query = request.uri().query().unwrap_or_default();
        match (request.uri().path(), self.runtime.waiting_for()) {
            ("/ping", _) if query.split('&').any(|pair| pair == "verbose=true") => {
                (headers, Json(json!({"version": INFLUXDB_VERSION}))).into_response()
            }
            ("/ping", _) => (StatusCode::NO_CONTENT, headers).into_response(),
            (_, None) => report("pass", "ready for writes").into_response(),
            (_, Some(what)) => {
                let report = report("fail", &format!("waiting for {what}"));
                (StatusCode::SERVICE_UNAVAILABLE, report).into_response()
            }
        }
    }

    async fn serve_signed(&self, services: &[Peer], mut request: Request) -> Reply<Response> {
        let unsigned = || Problem::unauthorized("the request did not come through the gateway");
        let (caller, body) =
            verify_identity(&self.runtime.keys, self.runtime.clock.now(), &mut request)
                .ok_or_else(unsigned)?;
        let named = request.headers().get(SERVICE_HEADER);
        let is_named = |peer: &&Peer| named.is_some_and(|name| name == peer.name());
        let Some(service) = services.iter().find(is_named) else {
            return Err(Problem::unavailable("this process does not run that role"));
        };

        let parent = trace::parent(request.headers());
        let span = trace::follow(format_args!("call {}", service.name()), parent);
        let response = service.call(caller, request).instrument(span).await?;
        if body.has_failed() {
            return Err(unsigned());
        }
        Ok(([(SERVICE_HEADER, service.name())], response).into_response())
    }
}
