//! The console, in headless Chromium.

mod correcting;
mod demo;
mod editing;
mod operating;
mod reporting;
mod retention;
mod safety;
mod setting_up;

use harness::{Api, Browser};

use crate::new_member;

/// A new workspace's admin token, and a browser in which one of its members is signed in.
async fn signed_in(role: &str) -> (Api, Browser) {
    let api = crate::workspace().await;
    let person = new_member(&api, role, "Member").await;
    (api, Browser::signed_in(&person).await)
}

const NO_ERRORS: [&str; 0] = [];
