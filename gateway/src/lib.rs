//! The one public port: authentication, routing to the services, the console, and the API's documentation.

mod authenticator;
mod dialect;
mod document;
mod front;
mod origin;

use std::sync::Arc;
use std::time::Duration;

pub use authenticator::Authenticator;
use axum::Router;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::routing::{any, get};
use contracts::Caller;
pub use document::merge;
pub use front::Front;
use metrics_exporter_prometheus::PrometheusBuilder;
use platform::http::{Peer, Problem, PublicUrl, Reply};
use utoipa::openapi::OpenApi;
use utoipa_swagger_ui::{Config, SwaggerUi};

/// Above the time that a body may take to arrive.
const REQUEST_DEADLINE: Duration = Duration::from_secs(90);

/// Signing in needs no token.
const OPEN_ROUTES: &str = "/auth/";

/// A service behind the gateway. Exactly the paths of its document are passed on to it.
pub struct Service {
    pub peer: Peer,
    pub openapi: OpenApi,
}

pub fn router(
    authenticator: Authenticator,
    services: Vec<Service>,
    public_url: PublicUrl,
) -> anyhow::Result<Router> {
    let authenticator = Arc::new(authenticator);
    let mut router = Router::new();
    for service in &services {
        for path in service.openapi.paths.paths.keys() {
            let way = Arc::new((authenticator.clone(), service.peer.clone()));
            router = router
                .route(path, any(async move |request| forward(&way.0, &way.1, request).await));
        }
    }

    let same_site = async |request: Request, next: Next| {
        origin::check_same_site(&request)?;
        Reply::Ok(next.run(request).await)
    };
    let pages = console::router(router.clone(), public_url).route_layer(from_fn(same_site));

    let recorder = PrometheusBuilder::new().install_recorder()?;
    let metrics =
        async move |request: Request| match authenticator.caller(request.headers()).await? {
            Caller::Member(member) if member.instance_admin => Ok(recorder.render()),
            _ => Err(Problem::forbidden("this needs the instance administrator's token")),
        };
    // The page must not send the document to the public validator.
    let page = Config::from("/openapi.json").validator_url("none");
    let document = merge(services.into_iter().map(|service| service.openapi));
    let docs =
        SwaggerUi::new("/docs").external_url_unchecked("/openapi.json", document).config(page);
    Ok(router
        .route("/metrics", get(metrics))
        .merge(pages)
        .merge(docs)
        .fallback(async || Problem::not_found("route; see /docs")))
}

async fn forward(authenticator: &Authenticator, peer: &Peer, request: Request) -> Reply<Response> {
    if authenticator::bearer_token(request.headers()).is_none() {
        origin::check_same_site(&request)?;
    }
    let caller = match request.uri().path().starts_with(OPEN_ROUTES) {
        true => Caller::Visitor,
        false => authenticator.caller(request.headers()).await?,
    };
    let answer = tokio::time::timeout(REQUEST_DEADLINE, peer.call(caller, request)).await;
    Ok(answer.map_err(|_| Problem::unavailable("the request took too long"))??)
}
