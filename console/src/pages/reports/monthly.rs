use contracts::Role;
use serde::Deserialize;
use uuid::Uuid;

use super::{PERIODIC, fields};
use crate::failure::Reply;
use crate::resources::{Named, name_of};
use crate::view::{Block, Button, Cell, Field, Form, Page, Panel, Table};
use crate::visit::Visit;

const SCHEDULES: &str = "report-schedules";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Schedule {
    id: Uuid,
    kind: String,
    format: String,
    group_id: Uuid,
    destination_id: Option<Uuid>,
    addressee: Option<String>,
    next_month: String,
}

pub async fn page(visit: Visit) -> Reply<Page> {
    let (units, destinations): (Vec<Named>, Vec<Named>) =
        tokio::try_join!(visit.api.all("groups"), visit.api.all("destinations"))?;
    let month = Field::text("nextMonth", "First month")
        .hint("This month")
        .help("Such as 2026-01. Months that are over are reported at once.");
    let form = Form::new("add", "Add", fields(&PERIODIC, &units, vec![month], &destinations));
    visit.add_or_delete(SCHEDULES, &form).await?;

    let can_change = visit.can(Role::Engineer);
    let row = |schedule: Schedule| {
        [
            Cell::text(name_of(&units, schedule.group_id).unwrap_or("A unit that was deleted")),
            Cell::Two(
                format!("{}, {}", schedule.kind, schedule.format.to_uppercase()),
                schedule.addressee.unwrap_or_default(),
            ),
            Cell::text(
                schedule
                    .destination_id
                    .and_then(|id| name_of(&destinations, id))
                    .unwrap_or_default(),
            ),
            Cell::Text(schedule.next_month),
            Cell::Buttons(
                can_change
                    .then(|| {
                        Button::new("Stop", "delete", schedule.id)
                            .changing(&visit.api, SCHEDULES)
                            .asking("Stop this monthly report?")
                    })
                    .into_iter()
                    .collect(),
            ),
        ]
    };
    let table = Table::new(
        ["Unit", "Report", "Destination", "Next month", ""],
        visit.list_with_buttons(Role::Engineer, SCHEDULES, SCHEDULES).await?.into_iter().map(row),
    );
    let about = "Each is made an hour after its month has ended on the unit's clock. To have it mailed, send the event StatementIssued or DeclarationIssued under Notifications.";
    let mut panels = vec![Panel::new("", vec![table.or_say("No report is made monthly.")])];
    panels.extend(
        (can_change && !units.is_empty()).then(|| {
            Panel::new("Every month", vec![Block::Text(about.into()), form.shown(&visit)])
        }),
    );
    Ok(Page::new(&visit, "Reports", panels).among_reports(&visit))
}
