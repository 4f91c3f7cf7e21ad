//! Checks of the fields that an order and a schedule share.

use contracts::{DestinationId, GroupId, Member};
use domain::Group;
use errors::{Problem, Reply};

use super::destinations;
use crate::Sender;
use crate::report::{Format, Kind};

pub fn check_format(kind: Kind, asked: Option<Format>) -> Reply<Format> {
    let formats = kind.formats();
    let format = asked.unwrap_or(formats[0]);
    if !formats.contains(&format) {
        let names: Vec<_> = formats.iter().map(notation::api_name).collect();
        return Err(Problem::invalid("format", format!("give one of {}", names.join(", "))));
    }
    Ok(format)
}

pub async fn find_group(sender: &Sender, member: Member, id: GroupId) -> Reply<Group> {
    let group = sender.peers.ingest.group(member, id).await?;
    group.ok_or_else(|| Problem::not_found("group").at("groupId"))
}

pub async fn check_destination(
    sender: &Sender,
    member: Member,
    id: Option<DestinationId>,
) -> Reply<()> {
    let Some(id) = id else { return Ok(()) };
    let destination = destinations::find(sender, member, id).await;
    destination.map(drop).map_err(|problem| problem.at("destinationId"))
}
