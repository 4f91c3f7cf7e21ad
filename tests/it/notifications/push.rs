use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use harness::{Receiver, Servers, text};
use serde_json::{Value, json};

use super::{send_hostile, test_send, verify};
use crate::{column, output_of, workspace};

#[tokio::test]
async fn web_push_opens_in_a_browser_s_library_and_an_expired_subscription_is_dropped() {
    let api = workspace().await;
    let service = Receiver::start().await;
    let person = Servers::shared().await.1.person(&api, "viewer", "Shift").await;
    let id = api
        .create(
            "channels",
            &json!({"name": "C", "kind": "webPush", "contact": "mailto:it@plant.example"}),
        )
        .await;
    let key = person.api.get(&format!("channels/{id}")).await.expect(200)["publicKey"].take();
    let subscription = json!({"endpoint": format!("{}/send/abc", service.url), "expirationTime": null, "keys": verify("subscription", json!({}))});
    for _ in 0..2 {
        person
            .api
            .create(
                "me/push-devices",
                &json!({"name": "Laptop", "channelId": id, "subscription": subscription}),
            )
            .await;
    }
    service.answer(201);
    let delivery = send_hostile(&api, &id, json!({"user": person.id})).await;
    let request = service.wait_for(1).await.remove(0);
    let (token, signer) = request
        .header("authorization")
        .strip_prefix("vapid t=")
        .unwrap()
        .split_once(", k=")
        .unwrap();
    assert_eq!(
        (signer, request.header("content-encoding"), request.header("ttl")),
        (text(&key), "aes128gcm", "86400")
    );
    let opened = verify(
        "web_push",
        json!({"key": key, "token": token, "audience": service.url, "body": BASE64.encode(&request.body)}),
    );
    assert_eq!(
        (&opened["content"]["id"], &opened["content"]["body"]),
        (&delivery["id"], &delivery["text"])
    );
    assert!(opened["claims"]["exp"].as_i64().unwrap() < crate::from_now(86_400).0 / 1_000_000);

    service.answer(410);
    api.delivery(&test_send(&api, &id, json!({"user": person.id})).await, "failed").await;
    assert_eq!(
        (person.api.all("me/push-devices", 10).await.len(), service.received().len()),
        (0, 2)
    );
    api.delivery(&test_send(&api, &id, json!({"user": person.id})).await, "skipped").await;
}

#[tokio::test]
async fn fcm_signs_in_once_and_drops_only_an_unregistered_token() {
    let api = workspace().await;
    let google = Receiver::start().await;
    let person = Servers::shared().await.1.person(&api, "admin", "Shift").await;
    let key = tempfile::NamedTempFile::new().unwrap();
    output_of(
        Command::new("openssl").args(["genpkey", "-algorithm", "RSA", "-out"]).arg(key.path()),
    );
    let token_uri = format!("{}/token", google.url);
    let account = json!({"type": "service_account", "project_id": "plant-1", "client_email": "push@plant-1.example",
        "private_key": std::fs::read_to_string(key.path()).unwrap(), "token_uri": token_uri});
    let id = api
        .create(
            "channels",
            &json!({"name": "C", "kind": "fcm", "serviceAccount": account, "baseUrl": google.url}),
        )
        .await;
    google.answer_by(|request| {
        let refusal = |code| json!({"error": {"details": [{"@type": "type.googleapis.com/google.firebase.fcm.v1.FcmError", "errorCode": code}]}});
        let (status, body) = match (request.path.as_str(), request.header("authorization")) {
            ("/token", _) => (200, json!({"access_token": "granted", "expires_in": 3599, "token_type": "Bearer"})),
            ("/v1/projects/plant-1/messages:send", "Bearer granted") => match text(&request.json()["message"]["token"]) {
                "old" => (404, refusal("UNREGISTERED")),
                "odd" => (400, refusal("INVALID_ARGUMENT")),
                "busy" => (429, refusal("QUOTA_EXCEEDED")),
                _ => (200, json!({"name": "projects/plant-1/messages/1"})),
            },
            _ => (401, Value::Null),
        };
        (status, body.to_string())
    });
    let register = async |token| {
        person
            .api
            .create("me/push-devices", &json!({"name": token, "channelId": id, "token": token}))
            .await
    };
    register("new").await;
    let delivery = send_hostile(&api, &id, json!("admins")).await;
    let requests = google.wait_for(2).await;
    let form = requests[0].form();
    let public =
        output_of(Command::new("openssl").args(["pkey", "-pubout", "-in"]).arg(key.path()));
    let claims = verify(
        "assertion",
        json!({"token": form["assertion"], "key": public, "audience": token_uri}),
    );
    assert_eq!(form["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
    assert_eq!(
        (text(&claims["iss"]), text(&claims["scope"])),
        ("push@plant-1.example", "https://www.googleapis.com/auth/firebase.messaging")
    );
    let message = requests[1].json()["message"].take();
    assert!(message["data"].as_object().unwrap().values().all(Value::is_string));
    assert_eq!(
        (&message["notification"]["body"], &message["android"]["notification"]["tag"]),
        (&delivery["text"], &delivery["id"])
    );

    for token in ["old", "odd", "busy"] {
        register(token).await;
    }
    test_send(&person.api, &id, Value::Null).await;
    api.wait_for("deliveries?event=ChannelTested&status=failed", 2).await;
    api.wait_for("deliveries?event=ChannelTested&status=delivered", 1).await;
    let busy = api.wait_for("deliveries?text=quota_exceeded", 1).await.remove(0);
    let time = |value: &Value| text(value).parse::<contracts::Timestamp>().unwrap();
    assert!(time(&busy["nextAttemptAt"]).seconds_since(time(&busy["createdAt"])) >= 60.0);
    assert_eq!(
        column(&person.api.all("me/push-devices", 10).await, "/name"),
        json!(["new", "odd", "busy"])
    );
    assert_eq!(google.received().iter().filter(|request| request.path == "/token").count(), 1);
}
