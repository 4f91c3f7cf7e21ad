//! Tests of the console on a touch screen.

use harness::until;

use super::{NO_ERRORS, open, signed_in};
use crate::{HOUR, number, reading};

#[tokio::test]
async fn a_swipe_over_a_chart_scrolls_the_page() {
    let (api, browser) = signed_in("viewer").await;
    let unit = api.dryer().await;
    unit.save(&(0..24).map(|hour| reading(hour * HOUR, 80.0 + hour as f64)).collect()).await;
    browser.emulate([390, 800], "light").await;
    browser.enable_touch().await;
    open(&browser, &unit, "").await;
    browser.charts().await;
    for chart in [".chart", "[data-opens]"] {
        let centre = format!(
            "(document.querySelector('{chart}').scrollIntoView({{block: 'center'}}), scrollY)"
        );
        let before = number(&browser.script(&centre).await);
        browser.swipe_up(chart, 150.0).await;
        until("the page has scrolled", async || {
            number(&browser.script("scrollY").await) > before + 100.0
        })
        .await;
        assert_eq!(
            browser.script("location.pathname + location.search").await,
            format!("/units/{}", unit.group)
        );
    }
    assert_eq!(browser.errors().await, NO_ERRORS);
}
