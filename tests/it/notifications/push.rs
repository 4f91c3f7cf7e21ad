//! Tests of the Web Push and FCM channels.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use harness::{Receiver, text};
use serde_json::{Value, json};

use super::{send_hostile, test_send, verify};
use crate::{column, new_member, output_of, workspace};

#[tokio::test]
async fn web_push_opens_in_a_browser_s_library_and_an_expired_subscription_is_dropped() {
    let api = workspace().await;
    let service = Receiver::start().await;
    let person = new_member(&api, "viewer", "Shift").await;
    let draft = json!({"name": "C", "kind": "webPush", "contact": "mailto:it@plant.example"});
    let id = api.create("channels", &draft).await;
    let key = person.api.read(&format!("channels/{id}")).await["publicKey"].take();
    let subscription = json!({"endpoint": format!("{}/send/abc", service.url), "expirationTime": null, "keys": verify("subscription", json!({}))});
    for _ in 0..2 {
        let draft = json!({"name": "Laptop", "channelId": id, "subscription": subscription});
        person.api.create("me/push-devices", &draft).await;
    }
    service.answer(201);
    let delivery = send_hostile(&api, &id, json!({"user": person.id})).await;
    let request = service.wait_for(1).await.remove(0);
    let credentials = request.header("authorization").strip_prefix("vapid t=").unwrap();
    let (token, signer) = credentials.split_once(", k=").unwrap();
    assert_eq!(signer, text(&key));
    assert_eq!(request.header("content-encoding"), "aes128gcm");
    assert_eq!(request.header("ttl"), "86400");
    let sent = json!({"key": key, "token": token, "audience": service.url, "body": BASE64.encode(&request.body)});
    let opened = verify("web_push", sent);
    assert_eq!(opened["content"]["id"], delivery["id"]);
    assert_eq!(opened["content"]["body"], delivery["text"]);
    assert!(opened["claims"]["exp"].as_i64().unwrap() < crate::from_now(86_400).0 / 1_000_000);

    service.answer(410);
    api.delivery(&test_send(&api, &id, json!({"user": person.id})).await, "failed").await;
    assert_eq!(person.api.all("me/push-devices", 10).await.len(), 0);
    assert_eq!(service.received().len(), 2);
    api.delivery(&test_send(&api, &id, json!({"user": person.id})).await, "skipped").await;
}

#[tokio::test]
async fn fcm_signs_in_once_and_drops_only_an_unregistered_token() {
    let api = workspace().await;
    let google = Receiver::start().await;
    let person = new_member(&api, "admin", "Shift").await;
    let key = tempfile::NamedTempFile::new().unwrap();
    output_of(
        Command::new("openssl").args(["genpkey", "-algorithm", "RSA", "-out"]).arg(key.path()),
    );
    let token_uri = format!("{}/token", google.url);
    let account = json!({"type": "service_account", "project_id": "plant-1", "client_email": "push@plant-1.example",
        "private_key": std::fs::read_to_string(key.path()).unwrap(), "token_uri": token_uri});
    let draft =
        json!({"name": "C", "kind": "fcm", "serviceAccount": account, "baseUrl": google.url});
    let id = api.create("channels", &draft).await;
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
        let draft = json!({"name": token, "channelId": id, "token": token});
        person.api.create("me/push-devices", &draft).await
    };
    register("new").await;
    let delivery = send_hostile(&api, &id, json!("admins")).await;
    let requests = google.wait_for(2).await;
    let form = requests[0].form();
    let public =
        output_of(Command::new("openssl").args(["pkey", "-pubout", "-in"]).arg(key.path()));
    let sent = json!({"token": form["assertion"], "key": public, "audience": token_uri});
    let claims = verify("assertion", sent);
    assert_eq!(form["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
    assert_eq!(text(&claims["iss"]), "push@plant-1.example");
    assert_eq!(text(&claims["scope"]), "https://www.googleapis.com/auth/firebase.messaging");
    let message = requests[1].json()["message"].take();
    assert!(message["data"].as_object().unwrap().values().all(Value::is_string));
    assert_eq!(message["notification"]["body"], delivery["text"]);
    assert_eq!(message["android"]["notification"]["tag"], delivery["id"]);

    let mut as_data = draft.clone();
    as_data["dataMessages"] = json!(true);
    api.update(&format!("channels/{id}"), &as_data).await;
    super::emit(&api, &format!("Note-{id}"), json!({"note": "Again"})).await;
    let message = google.wait_for(3).await[2].json()["message"].take();
    assert_eq!(
        (&message["data"]["body"], message.get("notification")),
        (&json!("Note: Again"), None)
    );
    assert_eq!(message["android"], json!({"priority": "NORMAL"}));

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
