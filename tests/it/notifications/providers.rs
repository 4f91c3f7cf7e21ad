//! Tests of each kind of channel, against a mock that follows its provider's documentation.

use std::collections::HashMap;

use harness::{Api, Received, Receiver, text};
use serde_json::{Value, json};

use super::{HOSTILE, basic_auth, send_hostile, test_send, verify};
use crate::alerts::{exhaust, rule, too_hot};
use crate::{assert_contains, assert_lacks, new_member, workspace};

/// Creates a channel at the mock, whose address stands in the settings as `MOCK`.
async fn channel_at(api: &Api, provider: &Receiver, mut settings: Value) -> String {
    settings["name"] = json!("C");
    let settings = settings.to_string().replace("MOCK", &provider.url);
    api.create("channels", &serde_json::from_str(&settings).expect("JSON")).await
}

/// The delivery, and the request that the provider got.
async fn hostile_through(settings: Value) -> (Value, Received) {
    let api = workspace().await;
    let provider = Receiver::start().await;
    let delivery =
        send_hostile(&api, &channel_at(&api, &provider, settings).await, Value::Null).await;
    (api.delivery(&delivery["id"], "delivered").await, provider.received().remove(0))
}

#[tokio::test]
async fn a_webhook_verifies_with_the_standard_s_own_library_and_410_disables_it() {
    let api = workspace().await;
    let receiver = Receiver::start().await;
    let draft = json!({"name": "C", "kind": "webhook", "url": receiver.url});
    let created = api.post("channels", &draft).await.expect(201);
    let id = text(&created["id"]);
    let path = format!("channels/{}", text(&created["id"]));
    let shown = api.read(&path).await;
    assert_eq!(shown.get("secret"), None);
    api.update(&path, &shown).await;
    let delivery = send_hostile(&api, id, Value::Null).await;
    let request = receiver.wait_for(1).await.remove(0);
    let headers: HashMap<_, _> = ["webhook-id", "webhook-timestamp", "webhook-signature"]
        .map(|name| (name, request.header(name)))
        .into();
    let body = verify(
        "webhook",
        json!({"secret": created["secret"], "body": str::from_utf8(&request.body).unwrap(), "headers": headers}),
    );
    assert_eq!((text(&body["data"]["note"]), &body["type"]), (HOSTILE, &delivery["event"]));
    assert_eq!(delivery["id"], request.header("webhook-id"));

    receiver.answer(410);
    api.delivery(&test_send(&api, id, Value::Null).await, "failed").await;
    assert_eq!(api.get(&path).await.body["enabled"], false);
    assert_eq!(
        api.delivery(&test_send(&api, id, Value::Null).await, "held").await["lastError"],
        "the channel is disabled"
    );
}

#[tokio::test]
async fn slack_and_mattermost_get_no_markup_and_no_mention() {
    let (_, request) =
        hostile_through(json!({"kind": "slack", "url": "MOCK/services/T0/B0/secret"})).await;
    let body = request.json();
    assert_eq!((request.path.as_str(), &body["mrkdwn"]), ("/services/T0/B0/secret", &json!(false)));
    assert_contains(
        text(&body["text"]),
        "Note: &lt;b&gt;A&amp;B&lt;/b&gt; \"*x*\" [y](z) @\u{200b}channel &lt;!here&gt;",
    );

    let body =
        hostile_through(json!({"kind": "mattermost", "url": "MOCK/hooks/secret"})).await.1.json();
    let escaped =
        "&lt;b&gt;A&amp;B&lt;/b&gt; \"\\*x\\*\" \\[y\\]\\(z\\) @\u{200b}channel &lt;\\!here&gt;";
    assert_contains(text(&body["text"]), escaped);
    assert_contains(text(&body["text"]), "Bcc:\u{200b} x");
    assert_lacks(text(&body["text"]), "@channel");
}

#[tokio::test]
async fn teams_gets_a_card_of_plain_text_at_its_signed_address() {
    let (_, request) =
        hostile_through(json!({"kind": "teams", "url": "MOCK/invoke?sig=a%2Bb"})).await;
    let attachment = request.json()["attachments"][0].take();
    assert_eq!(request.path, "/invoke?sig=a%2Bb");
    assert_eq!(attachment["contentType"], "application/vnd.microsoft.card.adaptive");
    let run = &attachment["content"]["body"][1]["inlines"][0];
    assert_eq!(run["type"], "TextRun");
    assert_contains(text(&run["text"]), "Note: <b>A&B</b> \"*x*\" [y](z)");
}

#[tokio::test]
async fn telegram_follows_a_migrated_chat_and_its_retry_after() {
    let api = workspace().await;
    let provider = Receiver::start().await;
    let mut answers = [
        (429, json!({"ok": false, "error_code": 429, "parameters": {"retry_after": 4}})),
        (400, json!({"ok": false, "error_code": 400, "parameters": {"migrate_to_chat_id": -1007}})),
    ]
    .into_iter();
    provider.answer_by(move |_| {
        answers
            .next()
            .map_or((200, r#"{"ok":true}"#.into()), |(status, body)| (status, body.to_string()))
    });
    let settings =
        json!({"kind": "telegram", "botToken": "42:abcdef", "chatId": -7, "baseUrl": "MOCK"});
    let channel = channel_at(&api, &provider, settings).await;
    let delivery = send_hostile(&api, &channel, Value::Null).await;
    assert_eq!(api.delivery(&delivery["id"], "delivered").await["attempts"], 2);
    let requests = provider.received();
    assert!((requests[1].at - requests[0].at).as_secs() >= 4, "it did not wait");
    let body = requests[2].json();
    assert_eq!((&body["chat_id"], body.get("parse_mode")), (&json!(-1007), None));
    assert_contains(text(&body["text"]), "Note: <b>A&B</b>");
    assert_lacks(text(&body["text"]), "@channel");
}

#[tokio::test]
async fn moengage_gets_the_event_for_the_user_s_customer_id() {
    let api = workspace().await;
    let provider = Receiver::start().await;
    let admin = new_member(&api, "admin", "Admin").await;
    provider.answer_by(|_| (200, r#"{"status": "success"}"#));
    let settings =
        json!({"kind": "moengage", "baseUrl": "MOCK", "appId": "APP1", "apiKey": "key-123456"});
    let channel = channel_at(&api, &provider, settings).await;
    let delivery = send_hostile(&api, &channel, json!("admins")).await;
    let request = provider.wait_for(1).await.remove(0);
    assert_eq!(request.path.as_str(), "/v1/event/APP1");
    assert_eq!(request.header("authorization"), basic_auth("APP1", "key-123456").as_str());
    let body = request.json();
    assert_eq!((text(&body["type"]), text(&body["customer_id"])), ("event", admin.id.as_str()));
    let action = &body["actions"][0];
    assert_eq!(action["action"], delivery["event"]);
    assert_eq!(text(&action["attributes"]["note"]), HOSTILE);
    let age = crate::from_now(0).0 / 1_000_000 - action["current_time"].as_i64().unwrap();
    assert!((0..120).contains(&age));
}

/// Our own write route reads line protocol as InfluxDB does, and its tests hold it to that.
#[tokio::test]
async fn influxdb_gets_one_point_with_the_event_s_time() {
    let api = workspace().await;
    let provider = Receiver::start().await;
    let channel = channel_at(&api, &provider, json!({"kind": "influxdb", "url": "MOCK", "org": "A & B", "bucket": "heat", "token": "token-123456"})).await;
    api.create("actions", &json!({"event": "AlertRaised", "channelId": channel})).await;
    let unit = api.dryer().await;
    let mut terms = too_hot();
    terms["name"] = json!("a=b, \"c\" \\");
    rule(&unit, terms).await;
    unit.send(&exhaust(0, 210.5)).await;
    let request = provider.wait_for(1).await.remove(0);
    assert_eq!(request.path, "/api/v2/write?org=A+%26+B&bucket=heat&precision=us");
    assert_eq!(request.header("authorization"), "Token token-123456");
    let line = str::from_utf8(&request.body).unwrap();
    assert!(line.starts_with(r#"heatbalance_event,type=AlertRaised,group=Unit,rule=a\=b\,\ "c"\ /,severity=warning count=1i,text="Unit: "#), "{line}");
    assert!(line.contains(",value=210.5 "), "{line}");

    let (_, hostile) = hostile_through(json!({"kind": "influxdb", "url": "MOCK", "org": "o", "bucket": "b", "token": "token-123456"})).await;
    assert_eq!(hostile.body.iter().filter(|byte| **byte == b'\n').count(), 0);
    for body in [request.body, hostile.body] {
        api.dryer().await.sensor.post_bytes("/api/v2/write?precision=us", body).await.expect(204);
    }
}

#[tokio::test]
async fn a_templated_call_escapes_each_value_for_its_place() {
    let (delivery, request) = hostile_through(json!({"kind": "http", "url": "MOCK/push?key={{ secret }}&n={{ data.note }}", "secret": "s3cr&t",
        "headers": {"X-Api-Key": "header-key"}, "body": r#"{"message": "{{ data.note }}", "value": {{ data.value }}}"#}))
    .await;
    assert_eq!(request.json(), json!({"message": HOSTILE, "value": 1.5}));
    let url = reqwest::Url::parse(&format!("http://mock{}", request.path)).unwrap();
    let query: Vec<_> = url.query_pairs().map(|(_, value)| value.into_owned()).collect();
    assert_eq!(query, ["s3cr&t", HOSTILE]);
    assert_eq!(request.header("x-api-key"), "header-key");
    assert_eq!(request.header("idempotency-key"), text(&delivery["id"]));

    let (_, request) = hostile_through(json!({"kind": "http", "url": "MOCK", "format": "form", "body": "a=1&note={{ data.note }}"})).await;
    assert_eq!((request.form().len(), request.form()["note"].as_str()), (2, HOSTILE));
    let (_, request) = hostile_through(json!({"kind": "http", "url": "MOCK", "method": "PUT", "format": "xml", "body": "<m>{{ data.note }}</m>"})).await;
    assert_eq!(request.method, "PUT");
    assert!(request.body.starts_with(b"<m>&lt;b&gt;A&amp;B&lt;/b&gt; &quot;"));
}

#[tokio::test]
async fn a_key_in_a_templated_call_s_address_is_hidden_and_kept() {
    let api = workspace().await;
    let provider = Receiver::start().await;
    let settings = json!({"kind": "http", "url": "MOCK/send?sig=signature&id={{ deliveryId }}"});
    let channel = channel_at(&api, &provider, settings).await;
    let path = format!("channels/{channel}");
    let mut shown = api.read(&path).await;
    assert_eq!(shown["url"], format!("{}/send?sig=…&id={{{{ deliveryId }}}}", provider.url));
    api.update(&path, &shown).await;
    provider.answer_by(|request| (400, request.path.clone()));
    let failed = api.delivery(&test_send(&api, &channel, Value::Null).await, "failed").await;
    assert_contains(&provider.received()[0].path, "sig=signature&");
    assert_lacks(text(&failed["lastError"]), "signature");

    shown["url"] = json!(text(&shown["url"]).replace("send", "post"));
    api.put(&path, &shown).await.expect_problem(422, "again");
}
