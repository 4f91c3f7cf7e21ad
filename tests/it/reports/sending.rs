//! Tests of sending reports to destinations and by mail.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use harness::{Adapter, MailServer, Receiver, text};
use platform::secrets::sha256;
use serde_json::json;

use super::order;
use crate::{assert_contains, column, new_member, workspace};

#[tokio::test]
async fn a_dead_destination_delays_no_other_and_a_token_is_sent_and_never_shown() {
    let unit = workspace().await.dryer().await;
    let dead = Receiver::start().await;
    let adapter = Adapter::start("token-of-the-adapter").await;
    dead.hang();
    let stuck = unit.api.destination(&dead.url).await;
    for _ in 0..8 {
        order(&unit, json!({"destinationId": stuck})).await;
    }
    dead.wait_for(2).await;
    let mut draft = json!({"name": "Billing", "url": adapter.api.url, "token": adapter.api.token});
    let destination = unit.api.create("destinations", &draft).await;
    for kind in ["statement", "declaration"] {
        let id = order(&unit, json!({"kind": kind, "destinationId": destination})).await;
        let report = unit.api.report(&id, "status", "delivered").await;
        let exchange = adapter.exchanges().pop().unwrap();
        assert_eq!(exchange["transmissionId"], report["transmissionId"]);
        assert_eq!(exchange["lane"], json!(kind));
        assert_eq!(exchange["sha256"], report["sha256"]);
        assert_eq!(adapter.filed(&exchange), unit.api.content(&id).await);
        assert_eq!(json!(sha256(adapter.filed(&exchange))), report["sha256"]);
    }
    assert!(dead.received().len() < 8, "the dead one's reports went first");

    assert!(
        !json!(unit.api.all("destinations", 10).await).to_string().contains(&adapter.api.token)
    );
    draft["url"] = json!(dead.url);
    draft["token"] = json!(null);
    unit.api
        .put(&format!("destinations/{destination}"), &draft)
        .await
        .expect_problem(422, "token: give it again");
    unit.api.remove(&format!("destinations/{stuck}")).await;
}

#[tokio::test]
async fn after_a_doubtful_answer_it_asks_first_and_a_rejection_reaches_its_requester() {
    let api = workspace().await;
    let adapter = Receiver::start().await;
    let mail = MailServer::start(&[]).await;
    let person = new_member(&api, "engineer", "Requester").await;
    api.create("channels", &mail.channel()).await;
    let calls = Arc::new(AtomicUsize::new(0));
    adapter.answer_by(move |_| match calls.fetch_add(1, Relaxed) {
        0 | 1 => (503, ""),
        2 => (404, ""),
        3 => (500, ""),
        4 | 5 => (200, r#"{"status": "accepted"}"#),
        _ => (200, r#"{"status": "rejected", "reason": "No such\u0000meter"}"#),
    });
    let id = order(
        &person.api.dryer().await,
        json!({"destinationId": api.destination(&format!("{}/gate/", adapter.url)).await}),
    )
    .await;
    let report = api.report(&id, "status", "rejected").await;
    let calls = adapter.received();
    assert_eq!(
        calls.iter().map(|call| call.method.as_str()).collect::<Vec<_>>(),
        ["POST", "GET", "GET", "POST", "GET", "GET", "GET"]
    );
    assert_eq!((calls[0].path.as_str(), &calls[0].body), ("/gate/v1/outbound", &calls[3].body));
    assert_eq!(
        calls[1].path,
        format!("/gate/v1/outbound/{}/status", text(&report["transmissionId"]))
    );
    assert!(text(&mail.mail(&person.email, "[rejected]").await["text"]).contains("No such meter"));
}

#[tokio::test]
async fn a_refusal_fails_it_and_a_retry_keeps_its_id_and_takes_409_for_arrived() {
    let unit = workspace().await.dryer().await;
    let adapter = Receiver::start().await;
    let (hook, _) = unit.api.webhook(&["ReportFailed"]).await;
    adapter.answer(403);
    let id = order(&unit, json!({"destinationId": unit.api.destination(&adapter.url).await})).await;
    unit.api.report(&id, "status", "failed").await;
    assert!(text(&hook.events(1).await[0]["data"]["cause"]).contains("403"));

    let mut answers = [(404, ""), (409, "")].into_iter();
    adapter.answer_by(move |_| answers.next().unwrap_or((200, r#"{"status": "delivered"}"#)));
    unit.api.submit(&format!("reports/{id}/retry"), &json!({})).await;
    unit.api.report(&id, "status", "delivered").await;
    assert_eq!(adapter.received()[0].body, adapter.received()[2].body);

    let unlisted = Receiver::start_at("127.0.0.2").await;
    let id =
        order(&unit, json!({"destinationId": unit.api.destination(&unlisted.url).await})).await;
    assert_contains(
        text(&unit.api.report(&id, "status", "failed").await["cause"]),
        "egress refused",
    );
    assert!(unlisted.received().is_empty());
}

#[tokio::test]
async fn a_unit_s_statements_are_mailed_with_the_document_attached() {
    let api = workspace().await;
    let mail = MailServer::start(&[]).await;
    let mailgun = Receiver::start().await;
    mailgun.answer_by(|_| (200, r#"{"id": "<1@mg.plant.example>"}"#));
    let unit = api.dryer().await;
    let other = api.dryer().await;
    let by_api = json!({"name": "C", "kind": "mailgun", "domain": "mg.plant.example", "apiKey": "key-123456", "from": "heat@plant.example", "baseUrl": mailgun.url});
    for channel in [mail.channel(), by_api] {
        let channel = api.create("channels", &channel).await;
        api.create("actions", &json!({"event": "StatementIssued", "groupId": unit.group, "channelId": channel, "to": {"address": "buyer@customer.example"}})).await;
    }
    api.report(&order(&other, json!({})).await, "status", "ready").await;
    let id = order(&unit, json!({})).await;
    let report = api.report(&id, "status", "ready").await;
    let name = "Statement Unit 2025-06-01.json";
    assert_eq!(
        mail.mail("buyer@customer.example", "Statement: Unit, 2025-06-01").await["attachments"],
        json!({name: report["sha256"]})
    );
    let form = String::from_utf8(mailgun.wait_for(1).await[0].body.to_vec()).unwrap();
    assert_contains(&form, &format!("name=\"attachment\"; filename=\"{name}\""));
    assert_contains(&form, str::from_utf8(&api.content(&id).await).unwrap());
    assert_eq!(column(&api.all("deliveries", 10).await, "/subjectId"), json!([id, id]));
}
