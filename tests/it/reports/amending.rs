//! Tests of flagging, reissuing and withdrawing reports.

use harness::{Adapter, Answer, MailServer, Servers, dryer_dataset, text};
use serde_json::{Value, json};

use super::{document, order, set_prices};
use crate::{DAY, assert_contains, assert_near, column, number, reading, time, workspace};

#[tokio::test]
async fn late_data_flags_a_report_and_reissuing_sends_a_notice_and_the_new_document() {
    let api = workspace().await;
    let adapter = Adapter::start("").await;
    let mail = MailServer::start(&[]).await;
    let (servers, operator) = Servers::shared().await;
    let admin = operator.person(&api, "admin", "Admin").await;
    let unit = api.dryer().await;
    api.create("channels", &mail.channel()).await;
    set_prices(&api, 0.05).await;
    unit.send(&json!([reading(0, 80.0), reading(2 * DAY, 80.0)])).await;
    let old = order(&unit, json!({"destinationId": api.destination(&adapter.api.url).await})).await;
    let untouched = order(&unit, json!({"from": time(2 * DAY), "to": time(3 * DAY)})).await;
    let sent = api.report(&old, "status", "delivered").await;
    api.report(&untouched, "status", "ready").await;

    set_prices(&api, 0.09).await;
    unit.save(&reading(600, 80.0)).await;
    api.report(&old, "standing", "changed").await;
    assert_contains(
        text(&mail.mail(&admin.email, "[changed]").await["text"]),
        &format!("/reports/{old}"),
    );
    let mark = format!(
        "UPDATE sender.reports SET recheck_at = 'epoch' WHERE id = '{untouched}' AND standing = 'current'"
    );
    let looked = format!(
        "SELECT count(*) FROM sender.reports WHERE id = '{untouched}' AND recheck_at IS DISTINCT FROM 'epoch'"
    );
    servers.sql(&mark).await;
    servers.wait_for_count("the other was looked at again", &looked, 1).await;
    assert_eq!(api.report(&untouched, "status", "ready").await["standing"], "current");

    let path = format!("reports/{old}/reissue");
    let new = text(&api.submit(&path, &json!({"reason": "Late data"})).await["id"]).to_owned();
    api.post(&path, &json!({})).await.expect(409);
    let reports = api.wait_for("reports?status=delivered", 3).await;
    let exchanges = adapter.exchanges();
    assert_eq!(column(&reports, "/kind"), json!(["status", "statement", "statement"]));
    assert_eq!(exchanges.len(), 3);
    let sent_notice = exchanges.iter().find(|exchange| exchange["lane"] == "status").unwrap();
    let notice: Value = serde_json::from_slice(&adapter.filed(sent_notice)).unwrap();
    assert_eq!(notice["status"], "superseded");
    assert_eq!(notice["reason"], json!("Late data"));
    assert_eq!(notice["document"]["transmissionId"], sent["transmissionId"]);
    assert_eq!(notice["supersededBy"]["transmissionId"], reports[1]["transmissionId"]);
    let statement: Value = serde_json::from_slice(&document(&api, &new).await).unwrap();
    assert_eq!((&statement["runs"], text(&statement["replacesId"])), (&json!(2), old.as_str()));
    assert_near(&statement["cost"], 0.05 * number(&statement["inputKwh"]), 1e-9);
    assert_eq!(platform::secrets::sha256(api.content(&old).await), sent["sha256"]);
    api.delete(&format!("reports/{old}")).await.expect_problem(409, "kept for good");

    api.submit(&format!("reports/{new}/withdrawal"), &json!({})).await;
    api.wait_for("reports?status=delivered&kind=status", 2).await;
    let notice: Value = serde_json::from_slice(&adapter.filed(&adapter.exchanges()[3])).unwrap();
    assert_eq!([text(&notice["status"]), text(&notice["document"]["id"])], ["withdrawn", &new]);
}

#[tokio::test]
async fn a_recomputation_that_changes_only_the_co2_flags_a_declaration() {
    let unit = workspace().await.dryer().await;
    unit.send(&reading(0, 80.0)).await;
    let id = order(&unit, json!({"kind": "declaration"})).await;
    unit.api.report(&id, "status", "ready").await;
    let mut dataset = dryer_dataset();
    dataset["parameters"]["biogenicCarbon"] = json!(10);
    unit.update_dataset(&dataset).await;
    unit.recompute(&json!({})).await;
    unit.api.report(&id, "standing", "changed").await;
}

#[tokio::test]
async fn a_report_that_split_its_energy_the_old_way_is_flagged_only_by_a_later_change() {
    let (servers, _) = Servers::shared().await;
    let unit = workspace().await.dryer().await;
    unit.send(&reading(0, 80.0)).await;
    let id = order(&unit, json!({})).await;
    unit.api.report(&id, "status", "ready").await;
    let make_old = format!(
        "UPDATE sender.reports SET recheck_at = 'epoch', basis = jsonb_set(basis::jsonb #- '{{figures,loadUnknownKwh}}',
         '{{figures,unaccountedKwh}}', '-5')::json WHERE id = '{id}'"
    );
    servers.sql(&make_old).await;
    let renewed = format!(
        "SELECT count(*) FROM sender.reports WHERE id = '{id}' AND basis->'figures'->'loadUnknownKwh' IS NOT NULL"
    );
    servers.wait_for_count("it was compared", &renewed, 1).await;
    assert_eq!(unit.api.report(&id, "status", "ready").await["standing"], "current");

    let mut dataset = dryer_dataset();
    dataset["parameters"]["wallArea"] = json!(70);
    unit.update_dataset(&dataset).await;
    unit.recompute(&json!({})).await;
    unit.api.report(&id, "standing", "changed").await;
}

#[tokio::test]
async fn an_annotation_an_entry_and_an_import_that_is_taken_back_each_flag_a_report() {
    let unit = workspace().await.dryer().await;
    let api = &unit.api;
    let rows = (0..12).map(|row| format!("{},80,2000,130\n", time(300 * row)));
    let file = format!("time,fuelFlow,wetFeed,exhaustTemp\n{}", String::from_iter(rows));
    let upload =
        unit.sensor.request(reqwest::Method::POST, "telemetry").header("import-name", "june.csv");
    Answer::of(upload.body(file)).await.expect(202);
    let current = async || {
        let id = order(&unit, json!({})).await;
        assert_eq!(api.report(&id, "status", "ready").await["standing"], "current");
        id
    };

    let id = current().await;
    let note = json!({"from": time(0), "to": time(600), "text": "Meter in repair", "exclude": ["fuelFlow"]});
    api.create(&unit.path("annotations"), &note).await;
    let draft = json!({"from": time(0), "to": time(60), "text": "Visit"});
    api.create(&unit.path("annotations"), &draft).await;
    api.report(&id, "standing", "changed").await;

    let id = current().await;
    let statement: Value = serde_json::from_slice(&document(api, &id).await).unwrap();
    assert_eq!(statement["exclusions"], json!([note]));
    api.create(&unit.path("entries"), &json!({"timestamp": time(900), "values": {"fuelFlow": 85}}))
        .await;
    api.report(&id, "standing", "changed").await;

    let id = current().await;
    let imports = api.wait_for(&unit.path("imports"), 1).await;
    api.remove(&format!("imports/{}", text(&imports[0]["id"]))).await;
    api.report(&id, "standing", "changed").await;
}
