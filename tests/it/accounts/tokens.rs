//! Tests of API tokens.

use harness::{Servers, text};
use serde_json::json;

use crate::{column, shared_servers, workspace};

#[tokio::test]
async fn a_token_is_shown_once_stored_hashed_and_can_be_revoked() {
    let admin = workspace().await;
    let issued =
        admin.post("tokens", &json!({"name": "Historian", "role": "viewer"})).await.expect(201);
    let holder = admin.with_token(text(&issued["token"]));
    let path = format!("tokens/{}", text(&issued["id"]));
    holder.read("datasets").await;

    let listed = admin.all("tokens", 1).await;
    assert_eq!(column(&listed, "/name"), json!(["Test", "Historian"]));
    assert_eq!(column(&listed, "/token"), json!([null, null]));
    let stored = format!(
        "SELECT count(*) FROM accounts.tokens t WHERE t::text || encode(hash, 'escape') LIKE '%{}%'",
        holder.token
    );
    assert_eq!(shared_servers().await.count(&stored).await, 0);

    admin.update(&path, &json!({"name": "Historian", "role": "admin"})).await;
    holder.wait_for_status("tokens", 200).await;
    admin.remove(&path).await;
    holder.wait_for_status("datasets", 401).await;
}

#[tokio::test]
async fn a_workspace_admin_cannot_reach_past_the_workspace() {
    let (_, instance_admin) = Servers::shared().await;
    let first_token = instance_admin.read("tokens?limit=1").await["items"][0].clone();
    let draft =
        json!({"name": "Intruder", "role": "admin", "workspaceId": first_token["workspaceId"]});
    workspace().await.post("tokens", &draft).await.expect(404);
    let workspace_admin = instance_admin.with_role("admin").await;
    workspace_admin.delete(&format!("tokens/{}", text(&first_token["id"]))).await.expect(403);
}
