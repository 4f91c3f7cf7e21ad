//! What all channels share: secrets, the egress guard, and who may use them.

use harness::{Receiver, text};
use serde_json::{Value, json};

use super::{emit, register, test_send};
use crate::{shared_servers, workspace};

#[tokio::test]
async fn a_secret_is_encrypted_never_returned_and_never_sent_to_a_new_destination() {
    let api = workspace().await;
    let servers = shared_servers().await;
    let provider = Receiver::start().await;
    let thief = Receiver::start().await;
    provider.answer_by(|request| (401, format!("no bot at {}", request.path)));
    let draft = json!({"name": "Chat", "kind": "telegram", "botToken": "42:SECRET-OF-THE-BOT", "chatId": -7, "baseUrl": provider.url});
    let mut channel = api.post("channels", &draft).await.expect(201);
    let id = text(&channel["id"]).to_owned();
    let path = format!("channels/{}", text(&channel["id"]));
    channel["name"] = json!("Night shift");
    api.update(&path, &channel).await;
    let failed = api.delivery(&test_send(&api, &id, Value::Null).await, "failed").await;
    assert_eq!(provider.received()[0].path, "/bot42:SECRET-OF-THE-BOT/sendMessage");
    assert_eq!(failed["lastError"], "401 Unauthorized no bot at /bot…/sendMessage");

    let shown = json!([channel, failed, api.get(&path).await.body, api.get("channels").await.body]);
    assert!(!shown.to_string().contains("SECRET"), "{shown}");
    let in_the_clear =
        "SELECT count(*) FROM dispatcher.channels WHERE position('SECRET' IN settings) > 0";
    assert_eq!(servers.count(in_the_clear).await, 0);
    assert_eq!(api.with_role("engineer").await.read(&path).await.get("baseUrl"), None);
    channel["baseUrl"] = json!(thief.url);
    api.put(&path, &channel).await.expect_problem(422, "botToken: give it again");
}

#[tokio::test]
async fn an_address_that_is_not_listed_is_refused_and_no_redirect_is_followed() {
    let api = workspace().await;
    // Only 127.0.0.1 is listed.
    let listed = Receiver::start().await;
    let unlisted = Receiver::start_at("127.0.0.2").await;
    let port = unlisted.url.rsplit(':').next().unwrap().to_owned();
    let elsewhere = unlisted.url.clone();
    listed.answer_by(move |_| (307, [("location", elsewhere.clone())]));
    let smtp = json!({"name": "C", "kind": "smtp", "host": "127.0.0.2", "port": port.parse::<u16>().unwrap(), "from": "a@plant.example"});
    let hook = |url: &str| json!({"name": "C", "kind": "webhook", "url": url});
    for (channel, to, cause) in [
        (hook(&unlisted.url), Value::Null, "HEATBALANCE_EGRESS_ALLOW"),
        (hook(&format!("http://2130706434:{port}")), Value::Null, "HEATBALANCE_EGRESS_ALLOW"),
        (smtp, json!({"address": "b@plant.example"}), "HEATBALANCE_EGRESS_ALLOW"),
        (
            hook(&listed.url.replace("127.0.0.1", "localhost")),
            Value::Null,
            "redirects are not followed",
        ),
    ] {
        let failed = api
            .delivery(&test_send(&api, &api.create("channels", &channel).await, to).await, "failed")
            .await;
        assert!(text(&failed["lastError"]).contains(cause) && failed["attempts"] == 1, "{failed}");
    }
    assert_eq!((listed.received().len(), unlisted.received().len()), (1, 0));
}

#[tokio::test]
async fn channels_and_actions_that_could_not_work_are_refused_with_their_cause() {
    let api = workspace().await;
    for (mut draft, cause) in [
        (json!({"kind": "pigeon"}), "kind"),
        (json!({"kind": "webhook", "url": "ftp://plant.example"}), "url: give a URL"),
        (
            json!({"kind": "webhook", "url": "https://me:pass@plant.example"}),
            "cannot hold a password",
        ),
        (json!({"kind": "webhook", "url": "https://plant.example", "uri": 1}), "uri"),
        (
            json!({"kind": "smtp", "host": "smtp://plant.example:25", "from": "a@plant.example"}),
            "host",
        ),
        (
            json!({"kind": "mailgun", "domain": "plant.example", "from": "a@plant.example"}),
            "apiKey: is required",
        ),
        (json!({"kind": "http", "url": "https://{{ data.host }}/x"}), "url"),
        (
            json!({"kind": "http", "url": "https://plant.example{{ data.host }}"}),
            "host must be fixed",
        ),
    ] {
        draft["name"] = json!("C");
        api.post("channels", &draft).await.expect_problem(422, cause);
    }
    api.post(
        "channels",
        &json!({"name": "C", "kind": "webhook", "url": "https://plant.example", "shared": true}),
    )
    .await
    .expect(403);

    let (_, hook) = api.webhook(&[]).await;
    let sms = json!({"name": "C", "kind": "twilio", "accountSid": "AC1", "authToken": "token", "from": "Plant"});
    let sms = api.create("channels", &sms).await;
    for (action, status, cause) in [
        (json!({"event": "AlertRisen", "channelId": hook}), 422, "AlertRaised"),
        (json!({"event": "PasswordResetRequested", "channelId": hook}), 422, "takes no actions"),
        (json!({"event": "UserSignedIn", "channelId": hook}), 403, "instance administrator"),
        (
            json!({"event": "AlertRaised", "channelId": hook, "template": "{{ oops"}),
            422,
            "template: syntax error",
        ),
        (
            json!({"event": "AlertRaised", "channelId": hook, "to": "admins"}),
            422,
            "destination of its own",
        ),
        (json!({"event": "AlertRaised", "channelId": hook, "ruleId": hook}), 404, "ruleId"),
        (
            json!({"event": "CommentAdded", "channelId": hook, "minSeverity": "info"}),
            422,
            "minSeverity",
        ),
        (
            json!({"event": "AlertRaised", "channelId": sms, "to": {"address": "+447700900123"}}),
            422,
            "confirms their own phone",
        ),
        (json!({"event": "AlertRaised", "channelId": sms, "to": {"user": hook}}), 404, "member"),
    ] {
        api.post("actions", &action).await.expect_problem(status, cause);
    }
}

#[tokio::test]
async fn a_template_that_fails_falls_back_to_the_default() {
    let api = workspace().await;
    register(&api, &["Weighed"]).await;
    let (receiver, channel) = api.webhook(&[]).await;
    api.create("actions", &json!({"event": "Weighed", "channelId": channel, "template": "{{ data.mass|round(1) }} t"})).await;
    emit(&api, "Weighed", json!({"mass": 1.26})).await;
    receiver.wait_for(1).await;
    emit(&api, "Weighed", json!({"mass": "heavy"})).await;
    let events = receiver.events(2).await;
    assert_eq!(events[0]["text"], "1.3 t");
    assert!(
        text(&events[1]["text"]).starts_with("Weighed\nmass: heavy\n\n(The template failed"),
        "{}",
        events[1]
    );
}
