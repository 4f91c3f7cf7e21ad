//! Tests of signing in, roles, blocking and suspension.

use harness::{Answer, PASSWORD, Servers, dryer_dataset, dryer_values, text};
use reqwest::Method;
use serde_json::json;

use super::sign_in;
use crate::{column, instance_admin, new_member, shared_servers, workspace};

#[tokio::test]
async fn a_session_s_cookie_works_from_our_own_pages_only_and_ends_at_once() {
    let plant = workspace().await;
    let person = new_member(&plant, "engineer", "Shift").await;
    let signed_in = sign_in(&plant, &format!(" {} ", person.email.to_uppercase()), PASSWORD).await;
    let set = signed_in.header("set-cookie").to_owned();
    assert!(set.contains("; HttpOnly") && set.contains("; SameSite=Lax"), "{set}");
    let with_cookie = async |method: Method, path: &str, (name, value): (&str, &str)| {
        let cookie = format!("other=1; {}", set.split(';').next().unwrap());
        let request = plant.with_token("").request(method, path).header("cookie", cookie);
        Answer::of(request.header(name, value).json(&dryer_dataset())).await.status
    };
    for (header, status) in [
        (("sec-fetch-site", "same-origin"), 201),
        (("origin", plant.url.as_str()), 201),
        (("sec-fetch-site", "same-site"), 403),
        (("origin", "https://elsewhere.example"), 403),
        (("origin", "null"), 403),
    ] {
        assert_eq!(with_cookie(Method::POST, "datasets", header).await, status, "{header:?}");
    }
    assert_eq!(
        with_cookie(Method::DELETE, "me/session", ("sec-fetch-site", "same-origin")).await,
        204
    );
    assert_eq!(with_cookie(Method::GET, "datasets", ("sec-fetch-site", "none")).await, 401);

    let other = plant
        .with_token(text(&sign_in(&plant, &person.email, PASSWORD).await.expect(201)["token"]));
    let change = async |old: &str, new: &str| {
        person.api.put("me/password", &json!({"password": old, "newPassword": new})).await
    };
    change("a wrong guess", "a long new password").await.expect(422);
    change(PASSWORD, "short").await.expect_problem(422, "newPassword");
    change(PASSWORD, "a long new password").await.expect(204);
    other.get("me").await.expect(401);
    assert_eq!(person.api.all("me/sessions", 10).await.len(), 1);
}

#[tokio::test]
async fn guessing_is_throttled_alike_for_known_and_unknown_addresses_until_a_new_password() {
    let (servers, operator) = Servers::shared().await;
    let plant = workspace().await;
    let person = operator.person(&plant, "viewer", "Shift").await;
    let hashed = format!(
        "SELECT count(*) FROM accounts.users WHERE id = '{}' AND password_hash LIKE '$argon2id$%'",
        person.id
    );
    assert_eq!(servers.count(&hashed).await, 1);
    for _ in 0..6 {
        sign_in(&plant, &person.email, PASSWORD).await.expect(201);
    }
    for email in [person.email.clone(), format!("no-{}", person.email)] {
        for _ in 0..5 {
            sign_in(&plant, &email, "a wrong guess")
                .await
                .expect_problem(401, "the email address or the password is wrong");
        }
        let throttled = sign_in(&plant, &email, PASSWORD).await;
        assert!((1..=900).contains(&throttled.header("retry-after").parse().unwrap()));
        throttled.expect(429);
    }

    let reset = operator.post(&format!("users/{}/reset-link", person.id), &json!({})).await;
    operator.follow_link(text(&reset.expect(201)["link"]), "Shift").await;
    sign_in(&plant, &person.email, PASSWORD).await.expect(201);
}

#[tokio::test]
async fn an_invitation_raises_a_member_s_role_and_never_lowers_it() {
    let plant = workspace().await;
    let person = crate::new_member(&plant, "viewer", "Shift").await;
    for (offered, expected) in [("engineer", "engineer"), ("viewer", "engineer")] {
        crate::new_member(&plant, offered, "Shift").await;
        assert_eq!(plant.read(&format!("members/{}", person.id)).await["role"], expected);
    }
}

#[tokio::test]
async fn a_user_has_a_role_in_each_workspace_and_their_tokens_can_do_no_more() {
    let operator = instance_admin().await;
    let one = workspace().await;
    let two = workspace().await;
    let person = operator.person(&one, "admin", "Shift").await;
    let second = two.workspace_id().await;
    let invitation = json!({"email": person.email, "role": "viewer", "workspaceId": second});
    assert_eq!(two.post("invitations", &invitation).await.expect(201).get("link"), None);
    let link = operator.post("invitations", &invitation).await.expect(201)["link"].take();
    assert_eq!(two.all("invitations", 10).await.len(), 1);
    let takeover = json!({"token": harness::link_token(text(&link)), "name": "X", "password": "not their password"});
    two.post("/auth/links", &takeover).await.expect_problem(422, "not the account's password");
    assert_eq!(operator.follow_link(text(&link), "Shift").await.id, person.id);

    let me = person.api.read("me").await;
    assert_eq!(column(me["workspaces"].as_array().unwrap(), "/role"), json!(["admin", "viewer"]));
    let create_in = async |api: &harness::Api, workspace: &str| {
        let request = api.request(Method::POST, "datasets").header("x-workspace", workspace);
        Answer::of(request.json(&dryer_dataset())).await.status
    };
    assert_eq!(create_in(&person.api, &one.workspace_id().await).await, 201);
    for (api, workspace) in
        [(&person.api, &second), (&person.api, &operator.workspace_id().await), (&one, &second)]
    {
        assert_eq!(create_in(api, workspace).await, 403);
    }

    let token = person.api.with_role("admin").await;
    let member = format!("members/{}", person.id);
    token
        .put("me/phone", &json!({"phone": "+447700900123"}))
        .await
        .expect_problem(403, "signed-in");
    one.put(&member, &json!({"role": "viewer"})).await.expect_problem(409, "last admin");
    operator.person(&one, "admin", "Successor").await;
    one.update(&member, &json!({"role": "viewer"})).await;
    token.wait_for_status("tokens", 403).await;
    assert_eq!(column(&token.all("members", 1).await, "/email"), json!([null, null]));
    one.remove(&member).await;
    token.get("datasets").await.expect(401);
}

#[tokio::test]
async fn an_instance_administrator_s_invitations_end_when_they_are_demoted() {
    let operator = instance_admin().await;
    let person = operator.person(&workspace().await, "admin", "Deputy").await;
    let other = workspace().await;
    let user = format!("users/{}", person.id);
    operator.update(&user, &json!({"instanceAdmin": true})).await;
    let invitation = json!({"email": "back@door.example", "role": "admin", "workspaceId": other.workspace_id().await});
    person.api.post("invitations", &invitation).await.expect(201);
    assert_eq!(other.all("invitations", 10).await.len(), 1);
    operator.update(&user, &json!({"instanceAdmin": false})).await;
    assert!(other.all("invitations", 10).await.is_empty());
}

#[tokio::test]
async fn a_blocked_user_and_a_suspended_workspace_are_shut_out_until_they_are_restored() {
    let operator = instance_admin().await;
    let plant = workspace().await;
    let person = operator.person(&plant, "admin", "Shift").await;
    let token = person.api.with_role("viewer").await;
    let unit = plant.dryer().await;
    let user = format!("users/{}", person.id);
    token.read("datasets").await;
    operator.update(&user, &json!({"blocked": true})).await;
    assert_eq!([person.api.get("me").await.status, token.get("datasets").await.status], [401, 401]);
    sign_in(&plant, &person.email, PASSWORD).await.expect_problem(403, "blocked");
    operator.update(&user, &json!({"blocked": false})).await;
    let session = plant
        .with_token(text(&sign_in(&plant, &person.email, PASSWORD).await.expect(201)["token"]));

    crate::notifications::register(&plant, &["Tick"]).await;
    let (receiver, _) = plant.webhook(&["Tick"]).await;
    plant.submit("events", &json!({"type": "Tick", "delaySeconds": 3600})).await;
    let id = plant.workspace_id().await;
    let servers = shared_servers().await;
    operator.post(&format!("workspaces/{id}/suspension"), &json!({})).await.expect(200);
    for api in [&plant, &token, &session] {
        api.get("datasets").await.expect_problem(403, "suspended");
    }
    unit.sensor.send_until_status(&dryer_values(80.0), 403).await;
    assert_eq!(session.read("me").await["workspaces"][0]["closed"], true);
    let statement = format!(
        "UPDATE dispatcher.timers SET due_at = now() WHERE workspace_id = '{id}' AND is_own"
    );
    servers.sql(&statement).await;
    let held = format!(
        "SELECT count(*) FROM dispatcher.deliveries WHERE workspace_id = '{id}' AND last_error LIKE '%suspended%'"
    );
    servers.wait_for_count("its notification is held", &held, 1).await;

    operator.post(&format!("workspaces/{id}/restoration"), &json!({})).await.expect(200);
    unit.sensor.send_until_status(&dryer_values(80.0), 202).await;
    session.submit("deliveries/replay", &json!({"event": "Tick"})).await;
    receiver.wait_for(1).await;
    let path = format!("workspaces/{}/suspension", operator.workspace_id().await);
    operator.post(&path, &json!({})).await.expect(409);
}
