//! Walks the OpenAPI document, so that a new route cannot forget its role or its workspace.

use std::collections::{BTreeSet, HashMap};

use harness::{Answer, Api, Servers, dryer_dataset, text};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{reading, workspace};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Who {
    Anyone,
    Viewer,
    Engineer,
    Admin,
    InstanceAdmin,
    Device,
    DeviceOrViewer,
}
use Who::*;

/// The least that each operation needs.
const RULES: &[(&str, Who)] = &[
    ("get /healthz", Anyone),
    ("get /readyz", Anyone),
    ("get /ping", Anyone),
    ("get /health", Anyone),
    ("get /metrics", InstanceAdmin),
    ("post /api/v1/workspaces", InstanceAdmin),
    ("get /api/v1/workspaces", Viewer),
    ("get /api/v1/workspaces/{id}", Viewer),
    ("put /api/v1/workspaces/{id}", Admin),
    ("post /api/v1/tokens", Admin),
    ("get /api/v1/tokens", Admin),
    ("get /api/v1/tokens/{id}", Admin),
    ("put /api/v1/tokens/{id}", Admin),
    ("post /api/v1/datasets", Engineer),
    ("get /api/v1/datasets", Viewer),
    ("get /api/v1/datasets/{id}", Viewer),
    ("put /api/v1/datasets/{id}", Engineer),
    ("get /api/v1/datasets/{id}/versions", Viewer),
    ("post /api/v1/calculations", Viewer),
    ("post /api/v1/runs", Engineer),
    ("get /api/v1/runs", Viewer),
    ("get /api/v1/runs/{id}", Viewer),
    ("post /api/v1/groups", Engineer),
    ("get /api/v1/groups", Viewer),
    ("get /api/v1/groups/{id}", Viewer),
    ("put /api/v1/groups/{id}", Engineer),
    ("get /api/v1/groups/{id}/latest", Viewer),
    ("get /api/v1/groups/{id}/summary", Viewer),
    ("post /api/v1/groups/{id}/devices", Engineer),
    ("get /api/v1/groups/{id}/devices", Viewer),
    ("get /api/v1/devices/{id}", Viewer),
    ("put /api/v1/devices/{id}", Engineer),
    ("get /api/v1/groups/{id}/batches", Viewer),
    ("get /api/v1/groups/{id}/readings", Viewer),
    ("post /api/v1/groups/{id}/recomputations", Engineer),
    ("get /api/v1/groups/{id}/recomputations", Viewer),
    ("get /api/v1/recomputations/{id}", Viewer),
    ("post /api/v1/telemetry", Device),
    ("get /api/v1/telemetry/setup", Device),
    ("post /api/v1/{token}/telemetry", Device),
    ("post /write", Device),
    ("post /api/v2/write", Device),
    ("get /query", Device),
    ("post /query", Device),
    ("get /api/v1/telemetry/{logId}", DeviceOrViewer),
    // Last, since they end what the others use.
    ("delete /api/v1/recomputations/{id}", Engineer),
    ("post /api/v1/devices/{id}/token", Engineer),
    ("delete /api/v1/devices/{id}", Engineer),
    ("delete /api/v1/groups/{id}", Engineer),
    ("delete /api/v1/datasets/{id}", Engineer),
    ("delete /api/v1/tokens/{id}", Admin),
];

fn may(caller: Who, needed: Who) -> bool {
    match (caller, needed) {
        (_, Anyone | DeviceOrViewer) => true,
        (Device, _) | (_, Device) => caller == needed,
        _ => caller >= needed,
    }
}

#[tokio::test]
async fn every_operation_has_a_rule() {
    let document = workspace().await.get("/openapi.json").await.expect(200);
    let operations =
        document["paths"].as_object().expect("paths").iter().flat_map(|(path, item)| {
            item.as_object()
                .expect("operations")
                .keys()
                .map(move |method| format!("{method} {path}"))
        });
    assert_eq!(
        operations.collect::<BTreeSet<_>>(),
        RULES.iter().map(|(operation, _)| operation.to_string()).collect()
    );
}

#[tokio::test]
async fn every_operation_checks_the_token_the_role_and_the_workspace() {
    let (admin, stranger) = (workspace().await, workspace().await);
    let (unit, spare) = (admin.dryer().await, admin.dryer().await);
    let receipt = unit.save(&reading(0, 80.0)).await;
    let own = admin.get("workspaces").await.expect(200);
    let token = admin.create("tokens", &json!({"name": "Spare", "role": "viewer"})).await;
    let recomputation = unit.recompute(&json!({})).await;
    let group = json!({"name": "G", "datasetId": unit.dataset});
    // By the segment before the id: the id, and a valid body.
    let resources: HashMap<&str, (&str, Value)> = HashMap::from([
        ("workspaces", (text(&own["items"][0]["id"]), json!({"name": "W"}))),
        ("tokens", (token.as_str(), json!({"name": "T", "role": "viewer"}))),
        ("datasets", (unit.dataset.as_str(), dryer_dataset())),
        ("calculations", ("", dryer_dataset())),
        ("runs", (text(&receipt["runId"]), json!({"datasetId": unit.dataset}))),
        ("recomputations", (text(&recomputation["id"]), json!({}))),
        ("groups", (unit.group.as_str(), group)),
        ("devices", (spare.device.as_str(), json!({"name": "D"}))),
        ("telemetry", (text(&receipt["logId"]), reading(1, 80.0))),
    ]);
    let mut callers = vec![
        (Viewer, admin.with_role("viewer").await),
        (Engineer, admin.with_role("engineer").await),
    ];
    callers.extend([
        (Admin, admin.clone()),
        (InstanceAdmin, Servers::shared().await.1),
        (Device, unit.sensor.clone()),
    ]);

    for (operation, needed) in RULES {
        let (method, template) = operation.split_once(' ').expect("a method and a path");
        let method: Method = method.to_uppercase().parse().expect("a method");
        let named: Vec<_> =
            template.split('/').filter_map(|segment| resources.get(segment)).collect();
        let id = named.first().map_or("", |(id, _)| id);
        let (path, body) = (
            template.replace("{id}", id).replace("{logId}", id),
            named.last().map(|(_, body)| body),
        );
        let body = body.filter(|_| method == Method::POST || method == Method::PUT);
        let call = async |caller: &Api| {
            let token = if caller.token.is_empty() { "none" } else { &caller.token };
            let path =
                path.replace("{token}", token).replace("/query", "/query?q=CREATE+DATABASE+plant");
            let request = caller.request(method.clone(), &path);
            let request =
                if path.ends_with("/write") { request.body("dryer door=1") } else { request };
            Answer::of(body.iter().fold(request, |request, body| request.json(body))).await
        };

        if *needed != Anyone {
            for token in ["", "hb_unknown", "hbd_unknown"] {
                assert_eq!(
                    call(&admin.with_token(token)).await.status,
                    401,
                    "{operation} with \"{token}\""
                );
            }
        }
        for (who, caller) in callers.iter().filter(|(who, _)| !may(*who, *needed)) {
            assert_eq!(call(caller).await.status, 403, "{operation} as {who:?}");
        }
        if path != template || body.is_some_and(|body| body.get("datasetId").is_some()) {
            assert_eq!(call(&stranger).await.status, 404, "{operation} from another workspace");
        } else if method == Method::GET && path.starts_with("/api/") && *needed != Device {
            let listed = call(&stranger).await.expect(200).to_string();
            assert!(
                resources.values().all(|(id, _)| id.is_empty() || !listed.contains(id)),
                "{operation}: {listed}"
            );
        }
        let (_, least) = callers.iter().find(|(who, _)| may(*who, *needed)).expect("someone may");
        let answer = call(least).await;
        assert!((200..300).contains(&answer.status), "{operation} as {needed:?}: {answer:?}");
    }
}

#[tokio::test]
async fn filters_receipts_and_internal_routes_reveal_nothing() {
    let (admin, stranger) = (workspace().await, workspace().await);
    let unit = admin.dryer().await;
    let log_id = unit.send(&reading(0, 80.0)).await;
    unit.receipt(&log_id, "saved").await;
    stranger.get(&format!("runs?groupId={}", unit.group)).await.expect(404);
    stranger.get(&format!("runs?datasetId={}", unit.dataset)).await.expect(404);
    unit.another_device().await.sensor.get(&format!("telemetry/{log_id}")).await.expect(404);
    admin.get("/internal/configurations/1").await.expect(404);
}
