//! Tests of the pages for reports.

use harness::{Adapter, text};

use super::{NO_ERRORS, signed_in};
use crate::{assert_contains, column, reading};

#[tokio::test]
async fn a_statement_is_sent_flagged_and_reissued_and_a_run_gets_its_sheet() {
    let (api, browser) = signed_in("admin").await;
    let adapter = Adapter::start("").await;
    let unit = api.dryer().await;
    let run = text(&unit.save(&reading(0, 80.0)).await["runId"]).to_owned();
    browser.press("Reports").await;
    browser.press("Destinations").await;
    browser.fill(&[("name", "Billing"), ("url", &adapter.api.url)]).await;
    browser.press("Add").await;
    browser.sees("Done.").await;

    browser.open("/reports").await;
    browser.fill(&[("destinationId", text(&api.all("destinations", 10).await[0]["id"]))]).await;
    browser.fill(&[("from", "2025-06-01"), ("to", "2025-06-30")]).await;
    browser.press("Make the report").await;
    browser.sees("Statement: Unit, 2025-06-01 to 2025-06-30").await;
    browser.sees("Download the PDF").await;
    let download = "fetch(location.pathname + '/content').then((answer) => answer.text()).then((text) => text.slice(0, 5))";
    assert_eq!(browser.script(download).await, "%PDF-");
    let name = "fetch(location.pathname + '/content').then((answer) => answer.headers.get('content-disposition'))";
    assert_contains(
        text(&browser.script(name).await),
        "Statement Unit 2025-06-01 to 2025-06-30.pdf",
    );
    unit.save(&reading(600, 90.0)).await;
    browser.sees("no longer agrees").await;
    browser.press("Reissue it").await;
    browser.sees("The report that it replaces").await;
    let reports = api.wait_for("reports?status=delivered", 3).await;
    assert_eq!(
        column(&reports, "/standing"),
        serde_json::json!(["current", "current", "superseded"])
    );
    assert_eq!(reports[2]["to"], "2025-07-01T00:00:00Z");

    browser.open(&format!("/runs/{run}")).await;
    browser.press("Make a calculation sheet").await;
    browser.sees("Download the PDF").await;
    browser.press("Monthly").await;
    browser.press("Add").await;
    browser.sees("statement, PDF").await;
    assert_eq!(browser.errors().await, NO_ERRORS);
}

#[tokio::test]
async fn a_second_statement_or_schedule_is_made_only_after_a_warning_and_none_for_the_future() {
    let (api, browser) = signed_in("engineer").await;
    api.dryer().await.save(&reading(0, 80.0)).await;
    let order = async |from, to| {
        browser.open("/reports").await;
        browser.fill(&[("from", from), ("to", to)]).await;
        browser.press("Make the report").await;
    };
    order("2099-06-01", "2099-06-30").await;
    assert_eq!(browser.error_at("from").await, "The period has not begun yet.");
    order("2025-06-01", "2099-06-30").await;
    assert_contains(&browser.error_at("again").await, "The period is not over");
    order("2025-06-01", "2025-06-30").await;
    browser.sees("Download the PDF").await;
    order("2025-06-01", "2025-06-30").await;
    assert_contains(&browser.error_at("again").await, "Such a statement was ordered");
    assert_eq!(api.all("reports", 10).await.len(), 1);
    browser.click("[name=again]").await;
    browser.press("Make the report").await;
    api.wait_for("reports", 2).await;

    browser.open("/monthly").await;
    browser.press("Add").await;
    browser.sees("Done.").await;
    browser.press("Add").await;
    assert_contains(&browser.error_at("again").await, "a monthly statement already");
    assert_eq!(api.all("report-schedules", 10).await.len(), 1);
}
