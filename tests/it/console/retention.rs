//! Tests of the page for retention.

use serde_json::json;

use super::{NO_ERRORS, signed_in};
use crate::reading;

#[tokio::test]
async fn an_admin_sees_what_would_go_before_confirming_and_can_change_it_back() {
    let (api, browser) = signed_in("admin").await;
    api.dryer().await.save(&json!([reading(0, 80.0), reading(60, 80.0)])).await;
    let path = format!("workspaces/{}", api.workspace_id().await);
    let days = async || api.read(&path).await["retentionDays"].take();

    browser.press("Settings").await;
    browser.press("Retention").await;
    browser.fill(&[("retentionDays", "0")]).await;
    browser.press("Preview").await;
    browser.sees("Give 1 to 36500 days").await;
    browser.fill(&[("retentionDays", "4")]).await;
    browser.press("Preview").await;
    browser.sees("Unit\t2\t2025-06-01 00:00:00\t2025-06-01 00:01:00").await;
    assert_eq!(days().await, json!(null));

    browser.press("Keep only 4 days").await;
    browser.sees("A retention of 4 days starts in").await;
    browser.sees("What will go").await;
    assert_eq!(days().await, 4);

    browser.fill(&[("retentionDays", "")]).await;
    browser.press("Preview").await;
    browser.press("Keep everything").await;
    browser.sees("Done.").await;
    assert_eq!(days().await, json!(null));
    assert_eq!(browser.errors().await, NO_ERRORS);
}
