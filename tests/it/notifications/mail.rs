//! Tests of the SMTP and Mailgun channels.

use harness::{Cluster, MailServer, Receiver, text};
use serde_json::{Value, json};

use super::{basic_auth, send_hostile, test_send};
use crate::{assert_contains, assert_lacks, create_certificate, workspace};

const ON_ONE_LINE: &str = "<b>A&B</b> \"*x*\" [y](z) @channel <!here> Bcc: x@evil.example \\ Печь";

fn to(address: &str) -> Value {
    json!({"address": address})
}

#[tokio::test]
async fn smtp_keeps_text_as_text_and_tells_a_refusal_from_a_delay() {
    let api = workspace().await;
    let server = MailServer::start(&[]).await;
    let channel = api.create("channels", &server.channel()).await;
    let delivery = send_hostile(&api, &channel, to("shift@plant.example")).await;
    let mail = server.mail("shift@plant.example", "Печь").await;
    assert_eq!((text(&mail["subject"]), mail["headers"].get("bcc")), (ON_ONE_LINE, None));
    assert_eq!(mail["headers"]["message-id"], format!("<{}@plant.example>", text(&delivery["id"])));
    assert!(text(&mail["text"]).starts_with("Note: <b>A&B</b>"), "{mail}");
    assert_lacks(text(&mail["html"]), "<b>");

    let refused =
        api.delivery(&test_send(&api, &channel, to("gone@plant.example")).await, "failed").await;
    assert_eq!(refused["attempts"], 1, "{refused}");
    assert_contains(text(&refused["lastError"]), "No such user");
    test_send(&api, &channel, to("busy@plant.example")).await;
    assert_eq!(
        api.wait_for("deliveries?text=try again later", 1).await[0]["history"][0]["outcome"],
        "pending"
    );
}

#[tokio::test]
async fn a_mail_server_that_is_slow_to_reply_gets_one_copy() {
    let api = workspace().await;
    let server = MailServer::start(&[]).await;
    let channel = api.create("channels", &server.channel()).await;
    let id = test_send(&api, &channel, to("slow@plant.example")).await;
    assert_eq!(api.delivery(&id, "delivered").await["attempts"], 1);
    assert_eq!(server.mails_to("slow@plant.example").len(), 1);
}

#[tokio::test]
async fn smtp_logs_in_over_tls_only_with_a_server_that_it_trusts() {
    let folder = tempfile::tempdir().unwrap();
    let trusted = create_certificate(folder.path(), "trusted");
    let unknown = create_certificate(folder.path(), "unknown");
    let mut cluster = Cluster::new().await;
    cluster.variables.push(("SSL_CERT_FILE", trusted.0.clone()));
    let node = cluster.serve(&["gateway", "accounts", "dispatcher"]).await;
    for (arguments, security, password, failure) in [
        (&["starttls", &trusted.0, &trusted.1][..], "starttls", "smtp-password", None),
        (&["tls", &trusted.0, &trusted.1], "tls", "smtp-password", None),
        (&["starttls", &trusted.0, &trusted.1], "starttls", "another-password", Some("535")),
        (&["starttls", &unknown.0, &unknown.1], "starttls", "smtp-password", Some("certificate")),
        (&[], "starttls", "smtp-password", Some("starttls")),
    ] {
        let server = MailServer::start(arguments).await;
        let mut channel = server.channel();
        channel["host"] = json!("localhost");
        channel["security"] = json!(security);
        channel["username"] = json!("plant");
        channel["password"] = json!(password);
        let channel = node.api.create("channels", &channel).await;
        test_send(&node.api, &channel, to("shift@plant.example")).await;
        match failure {
            None => assert_eq!(
                server.mail("shift@plant.example", "A test").await["authenticated"],
                true
            ),
            Some(cause) => drop(
                node.api.wait_for(&format!("deliveries?channelId={channel}&text={cause}"), 1).await,
            ),
        }
    }

    // The same trust holds for https. This server speaks no HTTP, so only the handshake can tell.
    for ((certificate, key), is_refused) in [(trusted, false), (unknown, true)] {
        let server = MailServer::start(&["tls", &certificate, &key]).await;
        let url = format!("https://localhost:{}", server.channel()["port"]);
        let channel =
            node.api.create("channels", &json!({"name": "C", "kind": "webhook", "url": url})).await;
        test_send(&node.api, &channel, Value::Null).await;
        let path = format!("deliveries?channelId={channel}&text=error sending");
        let tried = node.api.wait_for(&path, 1).await.remove(0);
        assert_eq!(
            text(&tried["history"][0]["error"]).contains("(Connect)"),
            is_refused,
            "{tried}"
        );
    }
}

#[tokio::test]
async fn mailgun_gets_a_form_with_escaped_html_and_its_refusal_fails_the_delivery() {
    let api = workspace().await;
    let provider = Receiver::start().await;
    provider
        .answer_by(|_| (200, r#"{"id": "<1@mg.plant.example>", "message": "Queued. Thank you."}"#));
    let channel = json!({"name": "C", "kind": "mailgun", "domain": "mg.plant.example", "apiKey": "key-123456", "from": "Plant <heat@plant.example>", "baseUrl": provider.url});
    let channel = api.create("channels", &channel).await;
    let delivery = send_hostile(&api, &channel, to("shift@plant.example")).await;
    let request = provider.wait_for(1).await.remove(0);
    assert_eq!(request.method.as_str(), "POST");
    assert_eq!(request.path.as_str(), "/v3/mg.plant.example/messages");
    assert_eq!(request.header("authorization"), basic_auth("api", "key-123456"));
    let form = request.form();
    assert_eq!(form["from"], "Plant <heat@plant.example>");
    assert_eq!(form["to"], "shift@plant.example");
    assert_eq!(form["subject"], ON_ONE_LINE);
    assert_eq!(form["o:tracking"], "no");
    assert!(form["h:Message-Id"].contains(text(&delivery["id"])));
    assert!(form["text"].contains("<b>"));
    assert!(!form["html"].contains("<b>"));

    api.delivery(&delivery["id"], "delivered").await;

    provider.answer_by(|_| (200, "Mailgun Magnificent API"));
    let unsent =
        api.delivery(&test_send(&api, &channel, to("shift@plant.example")).await, "failed").await;
    assert_contains(text(&unsent["lastError"]), "check `baseUrl`");

    provider.answer_by(|_| (400, r#"{"message": "to parameter is not a valid address"}"#));
    let failed =
        api.delivery(&test_send(&api, &channel, to("shift@plant.example")).await, "failed").await;
    assert!(text(&failed["lastError"]).contains("not a valid address"));
}
