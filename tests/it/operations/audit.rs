//! Tests of the audit log.

use harness::{Cluster, TableLock, dryer_dataset, text};
use serde_json::json;

use crate::{column, instance_admin, reading, workspace};

#[tokio::test]
async fn the_log_says_who_changed_what_and_leaves_out_what_changed_nothing() {
    let operator = instance_admin().await;
    let admin = workspace().await;
    let unit = admin.dryer().await;
    let engineer = operator.person(&admin, "engineer", "Engineer").await;
    let path = format!("datasets/{}", unit.dataset);
    let before = admin.all("audit", 2).await.len();

    unit.save(&reading(0, 80.0)).await;
    admin.post("calculations", &dryer_dataset()).await.expect(200);
    engineer.api.put(&path, &json!({"name": 7})).await.expect(422);
    engineer.api.post("tokens", &json!({"name": "T", "role": "admin"})).await.expect(403);
    assert_eq!(admin.all("audit", 2).await.len(), before);

    engineer.api.update(&path, &dryer_dataset()).await;
    let entries = admin.all(&format!("audit?about={}", unit.dataset), 1).await;
    assert_eq!(
        column(&entries, "/action"),
        json!(["PUT /api/v1/datasets/{id}", "POST /api/v1/datasets"])
    );
    assert_eq!(column(&entries, "/userName"), json!(["Engineer", null]));
    assert_eq!(column(&entries, "/tokenName"), json!([null, "Test"]));
    assert_eq!(column(&entries, "/status"), json!([200, 201]));
    let of_another = workspace().await.all("audit", 100).await;
    assert_eq!(column(&of_another, "/action"), json!(["POST /api/v1/tokens"]));

    engineer.api.update("me", &json!({"name": "Renamed"})).await;
    let path = format!("workspaces/{}", admin.workspace_id().await);
    operator.update(&path, &json!({"name": "Renamed"})).await;
    assert_eq!(
        column(&admin.all("audit", 100).await[..2], "/action"),
        json!(["PUT /api/v1/workspaces/{id}", "PUT /api/v1/datasets/{id}"])
    );
    assert_eq!(
        column(&operator.all(&format!("audit?about={}", engineer.id), 100).await, "/action"),
        json!(["PUT /api/v1/me"])
    );
}

#[tokio::test]
async fn a_workspace_sees_whom_the_instance_administrator_lets_in() {
    let operator = instance_admin().await;
    let admin = workspace().await;
    let workspace = admin.workspace_id().await;
    for (kind, draft) in [
        ("tokens", json!({"name": "Guest", "role": "viewer", "workspaceId": workspace})),
        (
            "invitations",
            json!({"email": "guest@audit.example", "role": "viewer", "workspaceId": workspace}),
        ),
    ] {
        let id = operator.create(kind, &draft).await;
        operator.remove(&format!("{kind}/{id}")).await;
        let about = format!("audit?about={id}");
        assert_eq!(column(&admin.all(&about, 10).await, "/status"), json!([204, 201]));
        assert!(operator.all(&about, 10).await.is_empty());
    }
}

#[tokio::test]
async fn no_change_is_made_that_cannot_be_put_on_record() {
    let (cluster, node) = Cluster::whole().await;
    let lock = TableLock::take(&cluster.servers, "accounts.audit").await;
    node.api.post("datasets", &dryer_dataset()).await.expect_problem(503, "accounts");
    drop(lock);
    assert!(node.api.all("datasets", 10).await.is_empty());
    let id = node.api.create("datasets", &dryer_dataset()).await;
    assert_eq!(text(&node.api.all("audit", 10).await[0]["createdId"]), id);
}
