//! Tests of the monthly cap, the storm limit and their settings.

use harness::{Cluster, MailServer, text, until};
use serde_json::{Value, json};
use sqlx::Executor;

use super::{emit, register};
use crate::alerts::{exhaust, rule, too_hot};

#[tokio::test]
async fn limits_hold_mail_back_for_a_replay_and_spare_critical_alerts_and_resets() {
    let (_cluster, node) = Cluster::whole().await;
    let server = MailServer::start(&[]).await;
    let api = &node.api;
    let mut channel = server.channel();
    assert_eq!(api.read("admin/dispatch").await["monthlyMailCap"], 10_000);
    let person = api.person(api, "admin", "Shift").await;
    api.wait_for("deliveries?status=held&text=no mail channel", 1).await;
    channel["shared"] = json!(true);
    let channel = api.create("channels", &channel).await;
    api.update("admin/dispatch", &json!({"monthlyMailCap": 5, "stormLimit": 3})).await;
    register(api, &["Tick"]).await;
    for event in ["Tick", "AlertRaised"] {
        api.create("actions", &json!({"event": event, "channelId": channel})).await;
    }
    for _ in 0..8 {
        emit(api, "Tick", json!({})).await;
    }
    let count = async |query: &str, count| {
        assert_eq!(
            api.wait_for(&format!("deliveries?event=Tick&{query}"), count).await.len(),
            count
        )
    };
    count("status=held&text=storm limit", 5).await;
    count("status=delivered", 3).await;
    let replay = async || {
        let body = json!({"event": "Tick", "status": "held"});
        api.submit("deliveries/replay", &body).await["replayed"].take()
    };
    assert_eq!(replay().await, 5);
    count("status=held&text=monthly mail cap of 5", 3).await;
    count("status=delivered", 5).await;

    let unit = api.dryer().await;
    let mut critical = too_hot();
    critical["severity"] = json!("critical");
    rule(&unit, critical).await;
    rule(&unit, too_hot()).await;
    unit.send(&exhaust(0, 210.0)).await;
    server.mail(&person.email, "[critical]").await;
    assert!(
        text(&api.wait_for("deliveries?event=AlertRaised&status=held", 1).await[0]["subject"])
            .starts_with("[warning]")
    );

    api.update("admin/dispatch", &json!({"supportAddress": person.email, "monthlyMailCap": 1}))
        .await;
    for _ in 0..2 {
        api.submit("feedback", &json!({"text": "Noise"})).await;
    }
    api.wait_for("deliveries?event=FeedbackSent&status=held", 1).await;
    api.submit("/auth/password-resets", &json!({"email": person.email})).await;
    server.mail(&person.email, "password").await;

    api.update("admin/dispatch", &json!({"monthlyMailCap": 100})).await;
    assert_eq!(replay().await, 3);
    count(&format!("status=delivered&recipient={}", person.id), 8).await;
    assert_eq!(
        server.mails_to(&person.email).iter().filter(|mail| mail["subject"] == "Tick").count(),
        8
    );
}

#[tokio::test]
async fn two_changes_of_the_dispatch_settings_at_once_both_hold() {
    let mut cluster = Cluster::new().await;
    let node = cluster.serve(&["gateway", "accounts", "dispatcher"]).await;
    // Plain reads pass a row's lock, so a change that took none would start from the old settings.
    let mut holder = cluster.servers.database().await;
    holder.execute("BEGIN; SELECT FROM dispatcher.settings FOR UPDATE").await.unwrap();
    let release = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%dispatcher.settings%'";
        // One waits for the row, and the other for the resource's edit lock. Each has its audit entry by then.
        let begun = "SELECT count(*) FROM accounts.audit WHERE status IS NULL";
        until("both changes wait", async || {
            cluster.servers.count(waiting).await == 1 && cluster.servers.count(begun).await == 2
        })
        .await;
        holder.execute("ROLLBACK").await.unwrap();
    };
    let change = async |draft: Value| {
        node.api.update("admin/dispatch", &draft).await;
    };
    tokio::join!(change(json!({"monthlyMailCap": 5})), change(json!({"stormLimit": 3})), release);

    let settings = node.api.read("admin/dispatch").await;
    assert_eq!((&settings["monthlyMailCap"], &settings["stormLimit"]), (&json!(5), &json!(3)));
}
