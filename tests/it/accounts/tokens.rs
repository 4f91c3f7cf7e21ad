use harness::{Servers, text, until};
use serde_json::json;

use crate::{column, workspace};

#[tokio::test]
async fn a_token_is_shown_once_stored_hashed_and_can_be_revoked() {
    let admin = workspace().await;
    let issued =
        admin.post("tokens", &json!({"name": "Historian", "role": "viewer"})).await.expect(201);
    let holder = admin.with_token(text(&issued["token"]));
    let path = format!("tokens/{}", text(&issued["id"]));
    holder.get("datasets").await.expect(200);

    let listed = admin.all("tokens", 1).await;
    assert_eq!(
        (column(&listed, "/name"), column(&listed, "/token")),
        (json!(["Test", "Historian"]), json!([null, null]))
    );
    let stored = format!(
        "SELECT count(*) FROM accounts.tokens t WHERE t::text || encode(hash, 'escape') LIKE '%{}%'",
        holder.token
    );
    assert_eq!(Servers::shared().await.0.count(&stored).await, 0);

    admin.put(&path, &json!({"name": "Historian", "role": "admin"})).await.expect(200);
    until("the new role applies", async || holder.get("tokens").await.status == 200).await;
    admin.delete(&path).await.expect(204);
    until("the token is refused", async || holder.get("datasets").await.status == 401).await;
}

#[tokio::test]
async fn a_workspace_admin_cannot_reach_past_the_workspace() {
    let (_, instance_admin) = Servers::shared().await;
    let first_token = instance_admin.get("tokens?limit=1").await.expect(200)["items"][0].clone();
    let draft =
        json!({"name": "Intruder", "role": "admin", "workspaceId": first_token["workspaceId"]});
    workspace().await.post("tokens", &draft).await.expect(404);
    instance_admin
        .with_role("admin")
        .await
        .delete(&format!("tokens/{}", text(&first_token["id"])))
        .await
        .expect(403);
}
