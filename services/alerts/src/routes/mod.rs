//! The HTTP routes of the alerts service.

mod alerts;
mod comments;
mod rules;

use std::sync::Arc;

use axum::routing::post;
use contracts::internal_paths as paths;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Alerts;

pub fn all() -> OpenApiRouter<Arc<Alerts>> {
    OpenApiRouter::default()
        .routes(routes!(rules::create_rule, rules::list_rules))
        .routes(routes!(rules::get_rule, rules::replace_rule, rules::delete_rule))
        .routes(routes!(rules::mute_rule, rules::unmute_rule))
        .routes(routes!(alerts::list_alerts))
        .routes(routes!(alerts::get_alert))
        .routes(routes!(alerts::acknowledge_alert))
        .routes(routes!(comments::comment_on_alert, comments::list_alert_comments))
        .routes(routes!(comments::comment_on_dataset, comments::list_dataset_comments))
        .routes(routes!(comments::get_comment, comments::edit_comment, comments::delete_comment))
        .route(paths::RULE_THRESHOLDS, post(rules::list_thresholds))
}
