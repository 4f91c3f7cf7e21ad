//! The HTTP routes of the sender service.

mod amendments;
mod content;
mod destinations;
mod reports;
mod schedules;

use std::sync::Arc;

use axum::routing::get;
use contracts::internal_paths as paths;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Sender;

pub fn all() -> OpenApiRouter<Arc<Sender>> {
    OpenApiRouter::default()
        .routes(routes!(reports::create_report, reports::list_reports))
        .routes(routes!(reports::get_report, reports::delete_report))
        .routes(routes!(content::get_report_content))
        .routes(routes!(amendments::reissue_report))
        .routes(routes!(amendments::withdraw_report))
        .routes(routes!(amendments::retry_report))
        .routes(routes!(schedules::create_report_schedule, schedules::list_report_schedules))
        .routes(routes!(
            schedules::get_report_schedule,
            schedules::replace_report_schedule,
            schedules::delete_report_schedule
        ))
        .routes(routes!(destinations::create_destination, destinations::list_destinations))
        .routes(routes!(
            destinations::get_destination,
            destinations::replace_destination,
            destinations::delete_destination
        ))
        .routes(routes!(content::get_archive_head))
        .route(paths::ATTACHMENT, get(content::get_attachment))
}
