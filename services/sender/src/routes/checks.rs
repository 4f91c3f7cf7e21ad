//! Checks of the fields that an order and a schedule share.

use contracts::{DestinationId, GroupId, Member};
use domain::Group;
use errors::{Problem, Reply};

use super::destinations;
use crate::Sender;
use crate::report::{Format, Kind};

pub fn check_format(kind: Kind, asked: Option<Format>) -> Reply<Format> {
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

pub async fn find_group(sender: &Sender, member: Member, id: GroupId) -> Reply<Group> {
    sender
        .peers
        .ingest
        .group(member, id)
        .await?
        .ok_or_else(|| Problem::not_found("group").at("groupId"))
}

pub async fn check_destination(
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
