//! The console's routes. A page answers GET, and POST for its own forms and buttons.

mod account;
mod alerts;
mod balance;
mod certainty;
mod channels;
mod comments;
mod dataset;
mod deliveries;
mod door;
mod members;
mod new_unit;
mod notifications;
mod operations;
mod plant;
mod prices;
mod reports;
mod retention;
mod rules;
mod run;
mod unit;
mod what_if;

use axum::Router;
use axum::routing::{MethodFilter, get, on, post};
use contracts::Role;

use crate::Console;
use crate::view::{Block, Page};
use crate::visit::{Call, Visit};

const WITH_FORMS: MethodFilter = MethodFilter::GET.or(MethodFilter::POST);

pub fn routes() -> Router<Console> {
    Router::new()
        .route("/sign-in", on(WITH_FORMS, door::sign_in))
        .route("/forgot-password", on(WITH_FORMS, door::forgot_password))
        .route("/welcome", on(WITH_FORMS, door::welcome))
        .route("/units-of-measure", post(account::choose_units))
        .route("/account", on(WITH_FORMS, account::page))
        .route("/", get(plant::page))
        .route("/new", on(WITH_FORMS, new_unit::page))
        .route("/units/{id}", on(WITH_FORMS, unit::overview::page))
        .route("/units/{id}/runs", get(unit::runs::page))
        .route("/units/{id}/run", get(unit::runs::open_at))
        .route("/units/{id}/export", get(unit::runs::export))
        .route("/units/{id}/savings", get(unit::savings::page))
        .route("/units/{id}/drift", get(unit::drift::page))
        .route("/units/{id}/quality", on(WITH_FORMS, unit::quality::page))
        .route("/units/{id}/setup", on(WITH_FORMS, unit::setup::page))
        .route("/units/{id}/devices", on(WITH_FORMS, unit::devices::page))
        .route("/units/{id}/import", get(unit::import::page).post(unit::import::post))
        .route("/runs/{id}", on(WITH_FORMS, run::page))
        .route("/runs/{id}/what-if", get(what_if::page))
        .route("/datasets/{id}", on(WITH_FORMS, dataset::page))
        .route("/alerts", on(WITH_FORMS, alerts::list))
        .route("/alerts/{id}", on(WITH_FORMS, alerts::page))
        .route("/rules", on(WITH_FORMS, rules::list))
        .route("/rules/{id}", on(WITH_FORMS, rules::page))
        .route("/reports", on(WITH_FORMS, reports::list))
        .route("/reports/{id}", on(WITH_FORMS, reports::report::page))
        .route("/reports/{id}/content", get(reports::report::content))
        .route("/monthly", on(WITH_FORMS, reports::monthly::page))
        .route("/destinations", on(WITH_FORMS, reports::destinations::page))
        .route("/notifications", on(WITH_FORMS, notifications::page))
        .route("/channels", on(WITH_FORMS, channels::list))
        .route("/channels/{id}", on(WITH_FORMS, channels::page))
        .route("/deliveries", on(WITH_FORMS, deliveries::list))
        .route("/deliveries/{id}", on(WITH_FORMS, deliveries::page))
        .route("/prices", on(WITH_FORMS, prices::page))
        .route("/members", on(WITH_FORMS, members::page))
        .route("/retention", on(WITH_FORMS, retention::page))
        .route("/operations", on(WITH_FORMS, operations::page))
}

/// The link to the rest of a list, if there is more.
fn more(call: &Call, text: &str, next: Option<String>) -> Option<Block> {
    next.map(|cursor| Block::link(text, call.changed(&[("cursor", &cursor)])))
}

impl Page {
    fn among_alerts(self, call: &Call) -> Self {
        self.tabbed(call, [("Alerts", "/alerts"), ("Rules", "/rules")])
    }

    fn among_reports(self, call: &Call) -> Self {
        let tabs =
            [("Reports", "/reports"), ("Monthly", "/monthly"), ("Destinations", "/destinations")];
        self.tabbed(call, tabs)
    }

    fn among_notifications(self, call: &Call) -> Self {
        let tabs = [
            ("Who is told", "/notifications"),
            ("Channels", "/channels"),
            ("Delivery log", "/deliveries"),
        ];
        self.tabbed(call, tabs)
    }

    fn among_settings(self, visit: &Visit) -> Self {
        let members = if visit.can(Role::Admin) { "Members and tokens" } else { "Members" };
        let retention = visit.can(Role::Admin).then_some(("Retention", "/retention"));
        let operations = visit.me.instance_admin.then_some(("Operations", "/operations"));
        let tabs = [("Prices", "/prices"), (members, "/members")];
        self.tabbed(visit, tabs.into_iter().chain(retention).chain(operations))
    }
}
