//! Another service: called in memory when it shares the process, over HTTP when it does not.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::uri::{Authority, Scheme};
use axum::http::{HeaderName, HeaderValue, StatusCode, Uri, Version, header};
use axum::response::Response;
use axum::routing::get;
use contracts::Caller;
use errors::Outage;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use utoipa::openapi::OpenApi;

use super::identity::sign_identity;
use crate::http::access::Internal;
use crate::http::etag::EtagRouter;
use crate::http::origin::SERVICE_HEADER;
use crate::{Runtime, trace};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long an idle connection is reused. The other side closes it only later.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// Every service answers here whether it can work, which tells an outage from one slow call.
pub(super) const HEALTH_PATH: &str = "/internal/health";

/// The headers that concern only the connection to the client.
const NOT_FORWARDED: [HeaderName; 5] =
    [header::AUTHORIZATION, header::COOKIE, header::HOST, header::CONNECTION, header::EXPECT];

#[derive(Clone)]
pub struct Peer {
    name: &'static str,
    route: Route,
}

#[derive(Clone)]
enum Route {
    Local(Arc<OnceLock<EtagRouter>>),
    Remote(Arc<Remote>),
}

struct Remote {
    runtime: Runtime,
    client: Client<HttpConnector, Body>,
    authority: Authority,
}

impl Peer {
    /// A service in this process. It is usable before [`Self::attach`], so two can call each other.
    pub fn local(name: &'static str) -> Self {
        Self { name, route: Route::Local(Arc::default()) }
    }

    /// Gives a local peer its routes, which get their ETags here.
    pub fn attach(
        &self,
        runtime: &Runtime,
        router: Router,
        openapi: &OpenApi,
    ) -> anyhow::Result<()> {
        let notifications = runtime.notifications.clone();
        let health = move |_: Internal| async move {
            let can_work = notifications.database_is_reachable();
            if can_work { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
        };
        let service = EtagRouter::new(runtime, router.route(HEALTH_PATH, get(health)), openapi);
        let is_attached = matches!(&self.route, Route::Local(slot) if slot.set(service).is_ok());
        ensure!(is_attached, "{} is remote, or has its routes already", self.name);
        Ok(())
    }

    pub fn remote(name: &'static str, url: &str, runtime: &Runtime) -> anyhow::Result<Self> {
        let uri: Uri = url.parse()?;
        let authority =
            uri.authority().filter(|_| uri.scheme() == Some(&Scheme::HTTP) && uri.path() == "/");
        let authority = authority.context("give http://HOST:PORT")?.clone();
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build(connector);
        let remote = Remote { runtime: runtime.clone(), client, authority };
        Ok(Self { name, route: Route::Remote(Arc::new(remote)) })
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub async fn call(&self, caller: Caller, mut request: Request) -> anyhow::Result<Response> {
        // The extensions hold the path parameters of the router that the request came through.
        request.extensions_mut().clear();
        match &self.route {
            Route::Local(service) => {
                Ok(service.get().context(Outage(self.name))?.call(caller, request).await)
            }
            Route::Remote(remote) => {
                request.headers_mut().insert(SERVICE_HEADER, HeaderValue::from_static(self.name));
                Box::pin(remote.call(caller, request)).await.context(Outage(self.name))
            }
        }
    }
}

impl Remote {
    async fn call(&self, caller: Caller, mut request: Request) -> anyhow::Result<Response> {
        let mut uri = request.uri().clone().into_parts();
        uri.scheme = Some(Scheme::HTTP);
        uri.authority = Some(self.authority.clone());
        *request.uri_mut() = Uri::from_parts(uri)?;
        *request.version_mut() = Version::HTTP_11;
        for name in NOT_FORWARDED {
            request.headers_mut().remove(name);
        }
        match trace::current() {
            Some(ours) => request.headers_mut().insert(trace::HEADER, ours.try_into()?),
            None => request.headers_mut().remove(trace::HEADER),
        };
        sign_identity(&self.runtime.keys, self.runtime.clock.now(), caller, &mut request)?;
        let mut response = self.client.request(request).await?;
        let reached_the_service = response.headers_mut().remove(SERVICE_HEADER).is_some();
        // Passed on, this 401 would make a sensor drop its data for a fault that is ours.
        if response.status() == StatusCode::UNAUTHORIZED && !reached_the_service {
            tracing::error!(
                address = %self.authority,
                "a service refuses this process's signature: check the secret key, the clocks, and that this is not a gateway's public port"
            );
            bail!("the signature was refused");
        }
        Ok(response.map(Body::new))
    }
}
