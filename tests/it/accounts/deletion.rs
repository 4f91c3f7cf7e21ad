//! Tests of deleting users and workspaces.

use harness::{
    ALL_ROLES, Cluster, PASSWORD, Signal, dryer_dataset, dryer_group, dryer_values, text, until,
};
use serde_json::json;

use super::sign_in;
use crate::alerts::{exhaust, rule, too_hot};
use crate::notifications::{emit, register};
use crate::{new_member, workspace};

#[tokio::test]
async fn a_user_leaves_a_shared_workspace_once_it_has_another_admin() {
    let plant = workspace().await;
    let admin = new_member(&plant, "admin", "Admin").await;
    let colleague = new_member(&plant, "viewer", "Colleague").await;
    let token = admin.api.with_role("viewer").await;
    let thread = format!("datasets/{}/comments", plant.create("datasets", &dryer_dataset()).await);
    admin.api.create(&thread, &json!({"text": "Checked"})).await;
    register(&plant, &["Tick"]).await;
    let mail = plant.create("channels", &json!({"name": "C", "kind": "smtp", "host": "127.0.0.1", "port": harness::free_port(), "from": "a@plant.example"})).await;
    let draft = json!({"event": "Tick", "channelId": mail, "to": {"user": admin.id}});
    plant.create("actions", &draft).await;

    admin.api.post("me/deletion", &json!({"password": "a wrong guess"})).await.expect(422);
    admin
        .api
        .post("me/deletion", &json!({"password": PASSWORD}))
        .await
        .expect_problem(409, "hand it over");
    admin.api.update(&format!("members/{}", colleague.id), &json!({"role": "admin"})).await;
    token.read("datasets").await;
    admin.api.post("me/deletion", &json!({"password": PASSWORD})).await.expect(204);
    assert_eq!([admin.api.get("me").await.status, token.get("datasets").await.status], [401, 401]);
    sign_in(&plant, &admin.email, PASSWORD).await.expect(401);

    assert_eq!(colleague.api.all("members", 10).await.len(), 1);
    until("the comment is unsigned", async || {
        plant.all(&thread, 10).await[0]["authorId"].is_null()
    })
    .await;
    emit(&plant, "Tick", json!({})).await;
    assert_eq!(
        plant.wait_for("deliveries?event=Tick&status=skipped", 1).await[0]["lastError"],
        "the user no longer exists"
    );
}

#[tokio::test]
async fn a_workspace_of_one_user_is_erased_in_every_service_after_its_grace_and_through_a_crash() {
    let (mut cluster, mut node) = Cluster::whole().await;
    let operator = node.api.clone();
    let servers = cluster.servers.clone();
    let kept = operator.dryer().await;
    let plant = operator.new_workspace().await;
    kept.save(&dryer_values(80.0)).await;
    let id = plant.workspace_id().await;
    let person = operator.person(&plant, "admin", "Doomed").await;
    let mut dataset = dryer_dataset();
    dataset["name"] = json!("Doomed");
    dataset["parameters"]["wallArea"] = json!(61.2345);
    let unit = person.api.unit(&dataset, dryer_group()).await;
    register(&plant, &["Doomed"]).await;
    let (receiver, channel) = plant.webhook(&["AlertRaised"]).await;
    plant.submit("events", &json!({"type": "Doomed", "delaySeconds": 86_400})).await;
    rule(&unit, too_hot()).await;
    unit.save(&exhaust(0, 210.0)).await;
    unit.recompute(&json!({})).await;
    plant.destination("https://doomed.example").await;
    plant.create("report-schedules", &json!({"kind": "statement", "groupId": unit.group})).await;
    crate::reports::issued(&unit, json!({"addressee": "Doomed"})).await;
    plant.submit("runs", &json!({"datasetId": unit.dataset})).await;
    let path = format!("alerts/{}/comments", text(&receiver.events(1).await[0]["data"]["alertId"]));
    person.api.create(&path, &json!({"text": "Doomed"})).await;
    person.api.create("me/follows", &json!({"groupId": unit.group})).await;
    let draft = json!({"name": "Doomed", "channelId": channel, "token": "abc"});
    person.api.create("me/push-devices", &draft).await;

    person.api.post("me/deletion", &json!({"password": PASSWORD})).await.expect_problem(409, &id);
    let body = json!({"password": PASSWORD, "deleteWorkspaces": [id]});
    person.api.post("me/deletion", &body).await.expect(204);
    plant.get("datasets").await.expect(403);
    assert_eq!(servers.count("SELECT count(*) FROM accounts.push_devices").await, 0);
    let in_a_week = "SELECT count(*) FROM accounts.workspaces WHERE erase_at - now() BETWEEN '167 hours' AND '168 hours'";
    assert_eq!(servers.count(in_a_week).await, 1);
    operator.post(&format!("workspaces/{id}/restoration"), &json!({})).await.expect(200);
    assert_eq!(plant.all("runs", 10).await.len(), 2);
    plant.delete(&format!("workspaces/{id}")).await.expect_problem(422, "confirm");
    plant.remove(&format!("workspaces/{id}?confirm=Test plant")).await;

    let lock = harness::TableLock::take(&servers, "datasets.versions").await;
    servers.sql("UPDATE accounts.workspaces SET erase_at = now() WHERE erase_at IS NOT NULL").await;
    lock.wait_until_blocking().await;
    operator.post(&format!("workspaces/{id}/restoration"), &json!({})).await.expect(409);
    node.process.stop(Signal::KILL).await;
    drop(lock);
    let _node = cluster.serve_again(ALL_ROLES).await;
    operator.wait_for_status(&format!("workspaces/{id}"), 404).await;

    let stored = servers.dump().await;
    for trace in ["Doomed", "doomed", "61.2345", &unit.group, &unit.device, &channel] {
        assert!(!stored.contains(trace), "{trace} is in {stored}");
    }
    assert_eq!(stored.matches(&id).count(), 1, "only its tombstone: {stored}");
    for table in ["calculator.readings", "calculator.groups", "runs.blocks", "runs.configurations"]
    {
        assert_eq!(servers.count(&format!("SELECT count(*) FROM {table}")).await, 1, "{table}");
    }
    assert!(!servers.redis::<bool>(&["EXISTS", &format!("dataset:{}", unit.dataset)]).await);
    assert_eq!(kept.runs().await.len(), 1);
    unit.sensor.post("telemetry", &dryer_values(80.0)).await.expect(401);
}
