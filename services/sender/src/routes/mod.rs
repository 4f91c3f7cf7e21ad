mod amendments;
mod content;
mod destinations;
mod reports;
mod schedules;

use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use contracts::{DestinationId, GroupId, Member, internal_paths as paths};
use domain::Group;
use errors::{Problem, Reply};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Sender;
use crate::report::{Format, Kind};

type Service = State<Arc<Sender>>;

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

fn format_of(kind: Kind, asked: Option<Format>) -> Reply<Format> {
    let formats = kind.formats();
    Some(asked.unwrap_or(formats[0])).filter(|format| formats.contains(format)).ok_or_else(|| {
        Problem::invalid(
            "format",
            format!(
                "give one of {}",
                formats.iter().map(notation::word).collect::<Vec<_>>().join(", ")
            ),
        )
    })
}

async fn unit_of(sender: &Sender, member: Member, id: GroupId) -> Reply<Group> {
    sender
        .peers
        .ingest
        .group(member, id)
        .await?
        .ok_or_else(|| Problem::not_found("group").at("groupId"))
}

async fn check_destination(
    sender: &Sender,
    member: Member,
    id: Option<DestinationId>,
) -> Reply<()> {
    match id {
        Some(id) => destinations::find(sender, member, id)
            .await
            .map(drop)
            .map_err(|problem| problem.at("destinationId")),
        None => Ok(()),
    }
}
