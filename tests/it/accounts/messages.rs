//! Tests of the mails and SMS that users get, and that no event holds their secrets.

use harness::{Answer, Api, Cluster, MailServer, Node, PASSWORD, Receiver, link_token, text};
use reqwest::Method;
use serde_json::json;

use super::sign_in;
use crate::{assert_contains, assert_lacks};

struct Instance {
    cluster: Cluster,
    node: Node,
    mail: MailServer,
}

impl Instance {
    async fn start() -> Self {
        let mut cluster = Cluster::new().await;
        cluster.variables.push(("HEATBALANCE_TRUSTED_PROXIES", "127.0.0.1".into()));
        let node = cluster.serve(harness::ALL_ROLES).await;
        let mail = MailServer::start(&[]).await;
        cluster.servers.tap(&["heatbalance-events", "heatbalance-users"]).await;
        let mut channel = mail.channel();
        channel["shared"] = json!(true);
        node.api.create("channels", &channel).await;
        Self { cluster, node, mail }
    }

    /// Waits for the timers whose key starts so, checks their time, and has them fire now.
    async fn fire(&self, key: &str, count: i64, after: &str) {
        let due = format!(
            "FROM dispatcher.timers WHERE key LIKE '{key} %' AND due_at - now() BETWEEN interval '{after}' - interval '5 min' AND '{after}'"
        );
        let servers = &self.cluster.servers;
        servers
            .wait_for_count("the timers are set", &format!("SELECT count(*) {due}"), count)
            .await;
        let fire =
            format!("UPDATE dispatcher.timers SET due_at = now() WHERE key IN (SELECT key {due})");
        servers.sql(&fire).await;
    }

    async fn assert_kept_private(&self, secrets: &[&str], contacts: &[&str]) {
        let events = self.cluster.servers.tapped().await;
        let stored = self.cluster.servers.dump().await;
        assert!(events.contains("UserSignedIn") && events.contains("UserChanged"), "{events}");
        let log = json!(self.node.api.all("deliveries", 1000).await).to_string();
        for private in secrets.iter().chain(contacts) {
            assert!(!events.contains(private), "{private} is in {events} {log}");
            assert!(!log.contains(private), "{private} is in {events} {log}");
        }
        for secret in secrets {
            assert!(!stored.contains(secret), "{secret}");
            assert_lacks(&self.node.process.output(), secret);
        }
    }
}

async fn sign_in_from(api: &Api, email: &str, address: &str) -> Answer {
    let request = api.with_token("").request(Method::POST, "/auth/sessions");
    let request = request.header("x-forwarded-for", address).header("user-agent", "Panel/2");
    Answer::of(request.json(&json!({"email": email, "password": PASSWORD}))).await
}

#[tokio::test]
async fn an_invitation_a_reminder_a_new_network_an_absence_and_a_reset() {
    let instance = Instance::start().await;
    let mail = &instance.mail;
    let servers = &instance.cluster.servers;
    let plant = instance.node.api.new_workspace().await;
    let own_server = MailServer::start(&[]).await;
    plant.create("channels", &own_server.channel()).await;
    let prompt = "prompt@plant.example";
    let slow = "slow@plant.example";
    let unwanted = "unwanted@plant.example";
    let mut invitations = Vec::new();
    for email in [prompt, slow, unwanted] {
        invitations
            .push(plant.create("invitations", &json!({"email": email, "role": "engineer"})).await);
        mail.mail(email, "Join Test plant").await;
    }
    let invitation = text(&mail.mail(prompt, "Join").await["text"]).to_owned();
    assert!(invitation.contains("https://heat.plant.example/welcome?token="), "{invitation}");
    let person = plant.follow_link(&invitation, "Prompt").await;
    let body = json!({"token": link_token(&invitation), "password": PASSWORD});
    plant.post("/auth/links", &body).await.expect(410);
    plant.remove(&format!("invitations/{}", invitations[2])).await;
    instance.fire("invitation", 2, "2 hours").await;
    let reminder = link_token(text(&mail.mail(slow, "Still open").await["text"]));
    assert_eq!(
        plant.post("/auth/link-previews", &json!({"token": reminder})).await.expect(200)["email"],
        slow
    );
    let forged = format!("{}{}", &reminder[..32], "0".repeat(32));
    plant.post("/auth/link-previews", &json!({"token": forged})).await.expect(410);

    assert!(
        sign_in_from(&plant, prompt, "127.0.0.9").await.header("set-cookie").contains("; Secure")
    );
    for address in ["203.0.113.5", "203.0.113.6"] {
        sign_in_from(&plant, prompt, address).await.expect(201);
    }
    let notice = mail.mail(prompt, "new network").await;
    assert_contains(text(&notice["text"]), "203.0.113.5");
    assert_contains(text(&notice["text"]), "Panel/2");
    let signed_in = "SELECT count(*) FROM dispatcher.events WHERE name = 'UserSignedIn'";
    servers.wait_for_count("every sign-in is known", signed_in, 4).await;
    instance.fire("absence", 1, "5 days").await;
    mail.mail(prompt, "5 days").await;
    servers
        .sql("UPDATE accounts.sessions SET announced_at = announced_at - interval '13 hours'")
        .await;
    person.api.read("me").await;
    servers.wait_for_count("a session in use counts", signed_in, 5).await;

    for email in ["nobody@plant.example", prompt] {
        plant.submit("/auth/password-resets", &json!({"email": email})).await;
    }
    let reset = link_token(text(&mail.mail(prompt, "password").await["text"]));
    let answer = json!({"token": reset, "password": "cold air sinks"});
    plant.post("/auth/links", &answer).await.expect(201);
    plant.post("/auth/links", &answer).await.expect(410);
    person.api.get("me").await.expect(401);
    sign_in(&plant, prompt, PASSWORD).await.expect(401);
    sign_in(&plant, prompt, "cold air sinks").await.expect(201);

    let counts =
        [prompt, slow, unwanted, "nobody@plant.example"].map(|email| mail.mails_to(email).len());
    assert_eq!((counts, own_server.mails_to(prompt).len()), ([4, 2, 1, 0], 0));
    let secrets = [&reset[32..], &reminder[32..], PASSWORD, &person.api.token];
    instance.assert_kept_private(&secrets, &[prompt, slow]).await;
}

#[tokio::test]
async fn a_phone_gets_alerts_through_twilio_only_once_its_code_is_typed() {
    let instance = Instance::start().await;
    let twilio = Receiver::start().await;
    let api = &instance.node.api;
    let plant = instance.node.api.new_workspace().await;
    twilio.answer(201);
    let sms = json!({"name": "SMS", "kind": "twilio", "shared": true, "accountSid": "AC12", "authToken": "twilio-token", "from": "+447700900000", "baseUrl": twilio.url});
    let sms = api.create("channels", &sms).await;
    plant.delete(&format!("channels/{sms}")).await.expect(403);
    let person = api.person(&plant, "admin", "Shift").await;
    let confirm =
        async |code: &str| person.api.post("me/phone/confirmation", &json!({"code": code})).await;
    let ask = async |count| {
        person.api.put("me/phone", &json!({"phone": "+44 7700 900123"})).await.expect(202);
        let body = twilio.wait_for(count).await[count - 1].form()["Body"].clone();
        body[body.len() - 6..].to_owned()
    };
    let code = ask(1).await;
    for _ in 0..5 {
        confirm("wrong").await.expect(422);
    }
    confirm(&code).await.expect(429);
    let test_path = format!("channels/{sms}/test");
    let test = async || person.api.submit(&test_path, &json!({})).await["id"].take();
    assert_eq!(
        plant.delivery(&test().await, "skipped").await["lastError"],
        "the user has no confirmed phone number"
    );

    assert_eq!(confirm(&ask(2).await).await.expect(200)["phone"], "+447700900123");
    plant.delivery(&test().await, "delivered").await;
    let request = twilio.received().remove(2);
    assert_eq!(request.path, "/2010-04-01/Accounts/AC12/Messages.json");
    assert_eq!(request.header("authorization"), "Basic QUMxMjp0d2lsaW8tdG9rZW4=");
    assert_eq!(
        ["To", "From", "Body"].map(|field| request.form()[field].clone()),
        ["+447700900123", "+447700900000", "The channel \"SMS\" works."]
    );

    person.api.submit("crash-reports", &json!({"text": "panicked at <main>"})).await;
    let held = api.wait_for("deliveries?recipient=support&status=held", 1).await.remove(0);
    api.update("admin/dispatch", &json!({"supportAddress": "help@plant.example"})).await;
    api.submit(&format!("deliveries/{}/replay", text(&held["id"])), &json!({})).await;
    person.api.submit("feedback", &json!({"text": "More charts, please"})).await;
    for (subject, words) in [("crashed", "panicked at <main>"), ("Feedback", "More charts, please")]
    {
        let sent = instance.mail.mail("help@plant.example", subject).await;
        assert_contains(text(&sent["text"]), words);
        assert_contains(text(&sent["text"]), &person.email);
    }
    instance
        .assert_kept_private(&["twilio-token"], &["7700900123", &person.email, "More charts"])
        .await;
}
