//! Tests of retention and its preview.

use harness::{
    ALL_ROLES, Api, Cluster, MailServer, Servers, Signal, Unit, dryer_dataset, eventually, text,
    until,
};
use platform::Clock;
use serde_json::{Value, json};

use crate::history::batches::{charge, cycle, kiln};
use crate::{
    DAY, HOUR, JUNE, assert_alike, assert_contains, assert_near, between, column, from_now,
    new_member, reading, shared_servers, time, workspace,
};

/// The whole hour that many days ago, in seconds into June 2025.
fn days_ago(days: i64) -> i64 {
    (Clock::default().now().0 / 1_000_000 - JUNE) / HOUR * HOUR - days * DAY
}

/// Sets the retention, and returns the workspace.
async fn set_retention(api: &Api, days: Value) -> Value {
    let path = format!("workspaces/{}", api.workspace_id().await);
    let set = api.update(&path, &json!({"name": "Plant", "retentionDays": days})).await;
    assert_eq!(set["retentionDays"], days);
    set
}

async fn skip_waiting_period(servers: &Servers, workspace: &Value) {
    let id = text(&workspace["id"]);
    let statement =
        format!("UPDATE accounts.workspaces SET retention_starts_at = now() WHERE id = '{id}'");
    servers.sql(&statement).await;
}

/// Sets the retention, and puts it in force at once.
async fn enforce_retention(api: &Api, days: Value) {
    skip_waiting_period(&shared_servers().await, &set_retention(api, days).await).await;
}

async fn raw_rows(unit: &Unit) -> usize {
    text(&unit.read("readings").await).lines().count() - 1
}

#[tokio::test]
async fn summaries_outlive_the_runs_and_are_frozen_and_older_readings_are_rejected() {
    let api = workspace().await;
    let other = workspace().await.dryer().await;
    let bindings = json!({"fuelFlow": {"from": "meter", "counter": {}}, "exhaustTemp": {}});
    let group = json!({"timeZone": "Asia/Kathmandu", "bindings": bindings});
    let unit = api.unit(&dryer_dataset(), group).await;
    let start = days_ago(33);
    // Across the horizon, with holds and a long gap that straddle quarter hours and days.
    let seconds: Vec<_> =
        (0..5 * DAY).step_by(280).filter(|second| !(DAY / 2..2 * DAY).contains(second)).collect();
    let read = |second: &i64| json!({"time": time(start + second), "meter": second / 45, "exhaustTemp": 120 + second % 17});
    unit.save(&seconds.iter().map(read).collect()).await;
    other.save(&reading(start, 80.0)).await;
    let part = between(start + HOUR, start + 30 * HOUR);
    let period = json!({"kind": "declaration", "from": time(start), "to": time(start + 5 * DAY)});
    let declared = crate::reports::issued(&unit, period.clone()).await;
    let summaries = async || {
        json!([
            unit.summary("bucket=hour").await,
            unit.summary("bucket=day").await,
            unit.summary(&part).await
        ])
    };
    let before = summaries().await;

    let path = format!("workspaces/{}", api.workspace_id().await);
    let zero_days = json!({"name": "P", "retentionDays": 0});
    api.put(&path, &zero_days).await.expect_problem(422, "retentionDays");
    enforce_retention(&api, json!(30)).await;
    let kept = seconds.iter().filter(|second| **second >= 3 * DAY + HOUR).count();
    let is_cut = |count: usize| (kept..kept + 3 * 13).contains(&count);
    until("old runs and readings are gone", async || {
        is_cut(unit.runs().await.len()) && is_cut(raw_rows(&unit).await)
    })
    .await;
    assert_alike(&summaries().await, &before);
    assert_alike(&crate::reports::issued(&unit, period).await["purchases"], &declared["purchases"]);
    assert_eq!((other.runs().await.len(), raw_rows(&other).await), (1, 1));

    let both =
        json!([{"time": time(start), "exhaustTemp": 1}, {"time": time(days_ago(0)), "door": 1}]);
    let answer = eventually("ingest knows", async || {
        Some(unit.sensor.submit("telemetry", &both).await).filter(|answer| answer["accepted"] == 1)
    })
    .await;
    assert!(text(&answer["rejected"][0]["reason"]).contains("retention horizon"), "{answer}");

    let mut edited = dryer_dataset();
    edited["parameters"]["fuel"] = json!("propane");
    unit.update_dataset(&edited).await;
    unit.recompute(&json!({})).await;
    for days in [json!(400), json!(null)] {
        assert!(set_retention(&api, days).await["removedBefore"].is_string());
        let again = unit.sensor.post("telemetry", &read(&(2 * HOUR + 7))).await.expect(422);
        assert!(again.to_string().contains("retention horizon"), "{again}");
    }
    let runs = unit.runs().await.len();
    unit.recompute(&json!({})).await;
    assert_eq!(unit.runs().await.len(), runs);
    assert_alike(&unit.summary(&part).await, &before[2]);
    assert_ne!(unit.summary("").await["inputKwh"], before[0]["inputKwh"]);
}

#[tokio::test]
async fn a_batch_across_the_horizon_keeps_its_runs_and_its_charge() {
    let api = workspace().await;
    let unit = kiln(&api, json!({})).await;
    let start = days_ago(30) - 16 * HOUR;
    let notes = vec![charge("A", start - 2 * DAY), charge("B", start - DAY)];
    unit.save(&json!([cycle("A", start), cycle("B", start + 10 * HOUR), notes].concat())).await;
    let before = unit.summary("bucket=hour").await;
    let path = unit.path("batches");
    let last = api.all(&path, 10).await.pop().unwrap();
    enforce_retention(&api, json!(30)).await;
    until("the first batch is gone", async || unit.runs().await.len() == 120).await;
    assert_alike(&unit.summary("bucket=hour").await, &before);
    assert!(api.all(&path, 10).await == [last] && before["efficiency"].is_number());
}

#[tokio::test]
async fn a_meter_s_gap_across_the_horizon_is_still_counted_after_a_recomputation() {
    let api = workspace().await;
    let unit = api.unit(&dryer_dataset(), json!({"bindings": {"fuelFlow": {"counter": {}}}})).await;
    let start = days_ago(33);
    let read = |hour: i64| json!({"time": time(start + hour * HOUR), "fuelFlow": 5000 + 80 * hour});
    unit.save(&(0..30).chain(120..130).map(read).collect()).await;
    enforce_retention(&api, json!(30)).await;
    until("the old ones are gone", async || {
        (unit.runs().await.len(), raw_rows(&unit).await) == (10, 10)
    })
    .await;
    unit.recompute(&json!({})).await;
    assert_near(&unit.summary("").await["counted"]["fuelFlow"], 80.0 * 129.0, 1e-6);
}

#[tokio::test]
async fn a_batch_that_never_ends_has_no_efficiency_and_does_not_stop_retention() {
    let api = workspace().await;
    let unit = kiln(&api, json!({})).await;
    let start = days_ago(150);
    let daily = |day: i64| json!({"time": time(start + day * DAY), "batch": 1, "fuelFlow": 50});
    unit.save(&(0..=150).map(daily).collect()).await;
    let listed = api.all(&unit.path("batches"), 10).await;
    assert_eq!(listed.len(), 2);
    assert_contains(&listed[1]["result"]["warnings"].to_string(), "longer than any cycle");
    enforce_retention(&api, json!(30)).await;
    until("its first 100 days are gone", async || unit.runs().await.len() == 51).await;
}

#[tokio::test]
async fn a_new_retention_shows_what_would_go_and_removes_nothing_for_a_week() {
    let api = workspace().await;
    let witness = workspace().await.dryer().await;
    let unit = api.dryer().await;
    let young = api.dryer().await;
    let start = days_ago(40);
    unit.save(&(0..500).map(|step| reading(start + step * HOUR, 80.0)).collect()).await;
    young.save(&reading(days_ago(1), 80.0)).await;
    witness.save(&reading(start, 80.0)).await;
    let path = format!("workspaces/{}", api.workspace_id().await);
    let preview = async |query: &str| api.get(&format!("{path}/retention-preview{query}")).await;
    assert_eq!(preview("").await.expect(200)["groups"], json!([]));
    preview("?retentionDays=0").await.expect_problem(422, "retentionDays");

    // In a week, 30 days reach back to 23 days ago: the first 17 days of runs and the hour that has begun.
    let expected = json!([{"groupId": unit.group, "name": "Unit", "timeZone": null, "runs": 17 * 24 + 1,
        "isEstimate": false, "firstAt": time(start), "lastAt": time(start + 17 * DAY)}]);
    assert_eq!(preview("?retentionDays=30").await.expect(200)["groups"], expected);
    let all = preview("?retentionDays=4").await.expect(200);
    assert_eq!(column(all["groups"].as_array().unwrap(), "/runs"), json!([500, 1]));

    let earliest = from_now(7 * DAY);
    let pending = set_retention(&api, json!(30)).await;
    let starts_at = text(&pending["retentionStartsAt"]).parse().unwrap();
    assert!((earliest..=from_now(7 * DAY)).contains(&starts_at));
    assert_eq!(pending["retentionDaysInForce"], json!(null));
    assert_eq!(api.read(text(&pending["retentionPreview"])).await["groups"], expected);
    for unchanged in [&pending, &json!({"name": "Plant"})] {
        assert_eq!(api.update(&path, unchanged).await, pending);
    }

    // Once a later setting has had its effect, the services have seen this one.
    enforce_retention(&witness.api, json!(30)).await;
    until("the witness's run and reading are gone", async || {
        witness.runs().await.is_empty() && raw_rows(&witness).await == 0
    })
    .await;
    unit.save(&reading(start - DAY, 80.0)).await;
    assert_eq!((unit.runs().await.len(), raw_rows(&unit).await), (501, 501));
}

#[tokio::test]
async fn a_lowering_leaves_the_earlier_setting_in_force_and_each_change_is_mailed_and_audited() {
    let api = workspace().await;
    let mail = MailServer::start(&[]).await;
    let admin = new_member(&api, "admin", "Admin").await;
    api.create("channels", &mail.channel()).await;
    let unit = api.dryer().await;
    let send =
        async |age| unit.sensor.post("telemetry", &reading(days_ago(age), 80.0)).await.status;
    enforce_retention(&api, json!(400)).await;

    assert_eq!(set_retention(&api, json!(4)).await["retentionDaysInForce"], 400);
    let told = mail.mail(&admin.email, "retention of 4 days").await;
    for words in ["from 400 days to 4 days", "removed for good", "/retention?workspace="] {
        assert!(text(&told["text"]).contains(words), "{told}");
    }
    until("ingest knows the earlier setting", async || {
        let setup = unit.sensor.read("telemetry/setup").await;
        setup.to_string().contains("\"horizon\":\"")
    })
    .await;
    assert_eq!([send(401).await, send(399).await], [422, 202]);

    // Nothing was removed, so nothing keeps older history out.
    let off = set_retention(&api, json!(null)).await;
    assert_eq!([&off["retentionStartsAt"], &off["removedBefore"]], [&json!(null); 2]);
    assert_eq!(send(401).await, 202);
    mail.mail(&admin.email, "retention is off").await;
    let entries = api.all(&format!("audit?about={}", text(&off["id"])), 10).await;
    assert_eq!(
        column(&entries, "/changes/retentionDays"),
        json!([{"from": 4, "to": null}, {"from": 400, "to": 4}, {"from": null, "to": 400}])
    );
}

#[tokio::test]
async fn a_stored_setting_stays_in_force_and_stored_frozen_totals_keep_old_readings_out() {
    let (mut cluster, mut node) = Cluster::whole().await;
    let unit = node.api.dryer().await;
    let old = reading(days_ago(40), 80.0);
    unit.save(&old).await;
    // The only column of retention that 0.1.0 has.
    cluster.servers.sql("UPDATE accounts.workspaces SET retention_days = 30").await;
    until("the run is gone", async || unit.runs().await.is_empty()).await;

    node.process.stop(Signal::KILL).await;
    cluster
        .servers
        .sql("UPDATE accounts.workspaces SET retention_days = NULL, removed_before = NULL")
        .await;
    let node = cluster.serve_again(ALL_ROLES).await;
    let unit = unit.via(&node.api);
    until("ingest knows what is frozen", async || {
        let setup = unit.sensor.read("telemetry/setup").await;
        setup.to_string().contains("\"horizon\":\"")
    })
    .await;
    unit.sensor.post("telemetry", &old).await.expect(422);
    unit.save(&reading(days_ago(39), 80.0)).await;
}

#[tokio::test]
async fn the_preview_estimates_a_long_history_closely_and_says_so() {
    let api = workspace().await;
    let unit = api.dryer().await;
    unit.save(&(0..200).map(|second| reading(second, 80.0)).collect()).await;
    let path = format!("workspaces/{}/retention-preview?retentionDays=1", api.workspace_id().await);
    // A block's times count from its start, so a copy that starts later holds later runs.
    let preview_with_copies = async |numbers: &str| {
        let copy = format!(
            "INSERT INTO runs.blocks SELECT group_key, starts_at + number * interval '5 min', data
             FROM generate_series({numbers}) number,
                  (SELECT b.* FROM runs.blocks b JOIN runs.groups ON key = group_key
                   WHERE id = '{}' AND starts_at > 'epoch' ORDER BY starts_at LIMIT 1) original",
            unit.group
        );
        shared_servers().await.sql(&copy).await;
        api.read(&path).await["groups"][0].take()
    };
    let in_block = crate::number(&preview_with_copies("1, 1").await["runs"]) - 200.0;
    let long = preview_with_copies("2, 4000").await;
    assert!(in_block > 0.0 && long["isEstimate"] == true, "{long}");
    assert_near(&long["runs"], 200.0 + 4000.0 * in_block, 4.0 * in_block);
}

#[tokio::test]
async fn a_stored_month_keeps_its_totals_when_retention_removes_its_runs() {
    let api = workspace().await;
    let unit = api.dryer().await;
    let start = days_ago(100);
    unit.save(
        &(0..80 * 24).map(|row| reading(start + HOUR * row, 80.0 + (row % 7) as f64)).collect(),
    )
    .await;
    let before = unit.summary("bucket=month").await;
    enforce_retention(&api, json!(55)).await;
    until("the old runs are removed", async || unit.runs().await.len() <= 35 * 24 + 1).await;
    for _ in ["made again", "read"] {
        assert_alike(&unit.summary("bucket=month").await, &before);
    }
}
