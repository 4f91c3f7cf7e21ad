//! Merges the services' OpenAPI documents into one.

#![expect(dead_code, reason = "the empty functions only describe the gateway's own routes")]

use errors::Problem;
use platform::http::describe_etags;
use serde_json::{Value, json};
use utoipa::OpenApi as _;
use utoipa::openapi::OpenApi;

use crate::compat::Protocol;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "HeatBalance",
        description = "Live heat balances of dryers, kilns, furnaces and boilers.\n\n\
            Send `Authorization: Bearer TOKEN` with everything under `/api/`. A `viewer` reads, an `engineer` \
            also changes datasets, groups and devices, and an `admin` also manages tokens, members and channels. A device's \
            token sends telemetry and reads its receipts. A session from `/auth/sessions` works as a cookie or \
            as a token, in the workspace that `X-Workspace` names.\n\n\
            Errors are RFC 9457 problems: 400 cannot be parsed, 401 no valid token, 403 the role may not, \
            404 also for another workspace's id, 412 `If-Match` no longer holds, 422 invalid, 503 send it again after `Retry-After`."
    ),
    paths(healthz, readyz, ping, health, metrics),
    components(schemas(Problem))
)]
struct BaseDocument;

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "Operations", security(()), responses((status = 200, description = "Alive", body = Object)))]
fn healthz() {}

/// Whether the process can do its work
#[utoipa::path(get, path = "/readyz", tag = "Operations", security(()), responses((status = 200, description = "Ready", body = Object)))]
fn readyz() {}

/// InfluxDB's ping
#[utoipa::path(get, path = "/ping", tag = "Existing clients", security(()), params(("verbose" = Option<bool>, Query)),
    responses((status = 204, description = "Alive"), (status = 200, description = "With `verbose=true`", body = Object)))]
fn ping() {}

/// InfluxDB's health check
#[utoipa::path(get, path = "/health", tag = "Existing clients", security(()), responses((status = 200, description = "`status` is `pass`", body = Object)))]
fn health() {}

/// This process's counters, for Prometheus
///
/// For the instance administrator.
#[utoipa::path(get, path = "/metrics", tag = "Operations", responses((status = 200, description = "The text format", body = String)))]
fn metrics() {}

/// Merges the documents, and adds what all routes share: the token, the id, errors and ETags.
pub fn merge(services: impl IntoIterator<Item = OpenApi>) -> Value {
    let mut merged = services.into_iter().fold(BaseDocument::openapi(), OpenApi::merge_from);
    merged.info.license = None;
    let mut document = json!(merged);
    document["security"] = json!([{"token": []}]);
    document["components"]["securitySchemes"] =
        json!({"token": {"type": "http", "scheme": "bearer"}});
    let problem = json!({
        "description": "A problem that names the field and the cause",
        "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    });
    let foreign = json!({"description": "The cause, as the protocol has it", "content": {"application/json": {"schema": {"type": "object"}}}});
    for (path, operations) in document["paths"].as_object_mut().into_iter().flatten() {
        let answers_problems = Protocol::of(path) == Protocol::Native && path != "/health";
        let error = if answers_problems { &problem } else { &foreign };
        for (method, operation) in operations.as_object_mut().into_iter().flatten() {
            operation["responses"]["default"] = error.clone();
            if path.contains("{id}") {
                let id = json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string", "format": "uuid"}});
                let declared = operation["parameters"].as_array().into_iter().flatten();
                let others = declared.filter(|parameter| parameter["name"] != "id");
                operation["parameters"] = [&id].into_iter().chain(others).cloned().collect();
            }
            if path == "/query" {
                // One handler takes two methods, and an id must not repeat.
                operation["operationId"] = json!(format!("{method}_query"));
            }
        }
    }
    describe_etags(&mut document);
    document
}
