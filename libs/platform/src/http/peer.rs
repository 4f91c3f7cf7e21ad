//! Another service: called in memory when it shares the process, over HTTP when it does not.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, bail};
use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::uri::{Authority, Scheme};
use axum::http::{HeaderName, HeaderValue, StatusCode, Uri, Version, header};
use axum::response::Response;
use contracts::Caller;
use errors::Outage;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::openapi::OpenApi;

use super::etag::Conditional;
use super::identity::sign_identity;
use crate::{Runtime, trace};

/// Short enough that a sensor gets its 503 within 5 s.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(3);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Below the time after which the other side closes an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LOOKUP_BYTES: usize = 4 << 20;

/// Names the role that a request is for, since one process may run several.
/// The answer repeats it once the signature was accepted.
pub const SERVICE_HEADER: HeaderName = HeaderName::from_static("x-heatbalance-service");

#[derive(Clone)]
pub struct Peer {
    name: &'static str,
    route: Route,
}

#[derive(Clone)]
enum Route {
    Local(Arc<OnceLock<Conditional>>),
    Remote(Arc<Remote>),
}

struct Remote {
    runtime: Runtime,
    client: Client<HttpConnector, Body>,
    authority: Authority,
}

impl Peer {
    /// It can be handed out before [`Self::attach`], so two services can call each other.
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
        match &self.route {
            Route::Local(slot) if slot.set(Conditional::new(runtime, router, openapi)).is_ok() => {
                Ok(())
            }
            _ => bail!("{} is remote, or has its routes already", self.name),
        }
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
        Ok(Self {
            name,
            route: Route::Remote(Arc::new(Remote { runtime: runtime.clone(), client, authority })),
        })
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub async fn call(&self, caller: Caller, mut request: Request) -> anyhow::Result<Response> {
        // They hold the path parameters of the router that the request came through.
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

    /// Reads a resource. `None` is its 404.
    pub async fn get<T: DeserializeOwned>(
        &self,
        caller: Caller,
        path: &str,
    ) -> anyhow::Result<Option<T>> {
        self.get_within(LOOKUP_DEADLINE, caller, path).await
    }

    pub async fn get_within<T: DeserializeOwned>(
        &self,
        deadline: Duration,
        caller: Caller,
        path: &str,
    ) -> anyhow::Result<Option<T>> {
        let lookup = async {
            let response = self.call(caller, Request::get(path).body(Body::empty())?).await?;
            match response.status() {
                StatusCode::OK => {}
                StatusCode::NOT_FOUND => return Ok(None),
                StatusCode::SERVICE_UNAVAILABLE => bail!(Outage(self.name)),
                status => bail!("{} answered {status}", self.name),
            }
            let body = axum::body::to_bytes(response.into_body(), MAX_LOOKUP_BYTES)
                .await
                .context(Outage(self.name))?;
            Ok(Some(serde_json::from_slice(&body)?))
        };
        tokio::time::timeout(deadline, lookup).await.context(Outage(self.name))?
    }

    /// The items of every page of a list, whose `path` has a query. Empty for a 404.
    pub async fn get_all<T: DeserializeOwned>(
        &self,
        caller: Caller,
        path: &str,
    ) -> anyhow::Result<Vec<T>> {
        let mut items = Vec::new();
        let mut next = Some(path.to_owned());
        while let Some(page_path) = next.take() {
            if let Some(page) = self.get::<super::Page<T>>(caller, &page_path).await? {
                items.extend(page.items);
                next = page.next.map(|cursor| format!("{path}&cursor={cursor}"));
            }
        }
        Ok(items)
    }

    /// Posts to an internal route, which answers with JSON.
    pub async fn tell<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        let telling = tokio::time::timeout(LOOKUP_DEADLINE, self.post(Caller::Service, path, body));
        match telling.await.context(Outage(self.name))??.map_err(|refusal| refusal.status()) {
            Ok(answer) => Ok(answer),
            Err(StatusCode::SERVICE_UNAVAILABLE) => bail!(Outage(self.name)),
            Err(status) => bail!("{} answered {status}", self.name),
        }
    }

    /// Posts on a user's behalf. The inner error is the service's refusal, to be passed on as it is.
    pub async fn post<T: DeserializeOwned>(
        &self,
        caller: Caller,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<Result<T, Response>> {
        let request = Request::post(path).body(serde_json::to_vec(body)?.into())?;
        let response = self.call(caller, request).await?;
        if !response.status().is_success() {
            return Ok(Err(response));
        }
        let body = axum::body::to_bytes(response.into_body(), MAX_LOOKUP_BYTES).await;
        Ok(Ok(serde_json::from_slice(&body.context(Outage(self.name))?)?))
    }
}

impl Remote {
    async fn call(&self, caller: Caller, mut request: Request) -> anyhow::Result<Response> {
        let mut uri = request.uri().clone().into_parts();
        (uri.scheme, uri.authority) = (Some(Scheme::HTTP), Some(self.authority.clone()));
        *request.uri_mut() = Uri::from_parts(uri)?;
        *request.version_mut() = Version::HTTP_11;
        for own_hop in [
            header::AUTHORIZATION,
            header::COOKIE,
            header::HOST,
            header::CONNECTION,
            header::EXPECT,
        ] {
            request.headers_mut().remove(own_hop);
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
                "{} refuses this process's signature: check the secret key, the clocks, and that this is not a gateway's public port",
                self.authority
            );
            bail!("the signature was refused");
        }
        Ok(response.map(Body::new))
    }
}
