//! Tests of ordering reports, by request and by schedule.

use harness::{dryer_dataset, text, until};
use serde_json::json;

use crate::{column, from_now, shared_servers, time, workspace};

#[tokio::test]
async fn an_order_that_cannot_be_met_names_its_field() {
    let unit = workspace().await.dryer().await;
    let foreign = workspace().await.destination("https://adapter.example").await;
    for (field, value, status, cause) in [
        ("kind", json!("status"), 422, "kind: a notice"),
        ("kind", json!("sheet"), 422, "groupId: is not for"),
        ("kind", json!("runs"), 422, "format: give one of csv, xlsx"),
        ("to", json!(time(0)), 422, "to: is not after"),
        ("to", json!("9999-12-31T00:00:00Z"), 422, "at most 100 years"),
        ("from", json!(null), 422, "from: is required"),
        ("destinationId", json!(foreign), 404, "destinationId"),
    ] {
        let mut request = json!({"kind": "statement", "groupId": unit.group, "from": time(0), "to": time(60), "format": "pdf"});
        request[field] = value;
        unit.api.post("reports", &request).await.expect_problem(status, cause);
    }
}

#[tokio::test]
async fn a_schedule_reports_each_month_that_is_over_once_on_the_unit_s_clock() {
    let api = workspace().await;
    let zone = notation::Zone::named(Some("Asia/Kathmandu"));
    let unit = api.unit(&dryer_dataset(), json!({"timeZone": zone.name()})).await;
    // An hour ago, since a month is reported that long after its end.
    let mut months = vec![zone.civil(from_now(-3600)).date().first_of_month()];
    while months.len() < 3 {
        months.push(months[months.len() - 1].yesterday().unwrap().first_of_month());
    }
    let draft = json!({"kind": "declaration", "groupId": unit.group, "format": "json", "nextMonth": months[2].strftime("%Y-%m").to_string()});
    let path = format!("report-schedules/{}", api.create("report-schedules", &draft).await);
    let is_done = async || {
        text(&api.get(&path).await.body["nextMonth"]) == months[0].strftime("%Y-%m").to_string()
    };
    until("both months are ordered", is_done).await;
    let mut group = api.read(&format!("groups/{}", unit.group)).await;
    group["timeZone"] = json!("Asia/Kolkata");
    api.update(&format!("groups/{}", unit.group), &group).await;
    api.update(&path, &draft).await;
    until("it has gone through them again", is_done).await;

    let reports = api.wait_for("reports?status=ready", 2).await;
    let starts = months.iter().map(|day| zone.start_of(*day)).collect::<Vec<_>>();
    assert_eq!(column(&reports, "/from"), json!(starts[1..]));
    assert_eq!(column(&reports, "/to"), json!(starts[..2]));
    assert_eq!(api.all("reports", 10).await.len(), 2);

    api.remove(&format!("groups/{}", unit.group)).await;
    let statement =
        format!("UPDATE sender.schedules SET due_at = now() WHERE group_id = '{}'", unit.group);
    shared_servers().await.sql(&statement).await;
    api.wait_for_status(&path, 404).await;
}

#[tokio::test]
async fn a_schedule_that_keeps_failing_holds_up_no_other() {
    let (cluster, node) = harness::Cluster::whole().await;
    let unit = node.api.dryer().await;
    let draft = json!({"kind": "declaration", "groupId": unit.group, "format": "json"});
    node.api.create("report-schedules", &draft).await;
    cluster.servers.sql("UPDATE sender.schedules SET next_month = 'never', due_at = 'epoch'").await;
    let retried = "SELECT count(*) FROM sender.leases WHERE failures > 1";
    cluster.servers.wait_for_count("it has failed twice", retried, 1).await;

    let month = notation::Zone::named(None).civil(from_now(-70 * 86_400)).strftime("%Y-%m");
    let draft = json!({"kind": "statement", "groupId": unit.group, "nextMonth": month.to_string()});
    node.api.create("report-schedules", &draft).await;
    node.api.wait_for("reports?kind=statement", 1).await;
}
