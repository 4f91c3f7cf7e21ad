//! The page of the destinations that reports are sent to.

use contracts::Role;
use serde::Deserialize;
use uuid::Uuid;

use crate::api::Reply;
use crate::request::PageContext;
use crate::view::{Button, Cell, Field, Form, Page, Panel, Table};

#[derive(Deserialize)]
struct Destination {
    id: Uuid,
    name: String,
    url: String,
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let fields = [
        Field::name(),
        Field::text("url", "The adapter's address").hint("https://reports.example.com").required(),
        Field::secret("token", "Its token, if it needs one", "off"),
    ];
    let form = Form::new("add", "Add", fields);
    context.add_or_delete("destinations", &form).await?;

    let can_change = context.can(Role::Admin);
    let row = |Destination { id, name, url }| {
        let delete = Button::new("Delete", "delete", id)
            .with_etag(&context.api, "destinations")
            .confirming(format!("Delete {name}? Reports on their way there will fail."));
        [Cell::Text(name), Cell::Text(url), Cell::buttons(can_change.then_some(delete))]
    };
    let destinations =
        context.list_with_buttons(Role::Admin, "destinations", "destinations").await?;
    let table = Table::new(["Destination", "Address", ""], destinations.into_iter().map(row))
        .or_empty_text("No destinations. One is a receiver's adapter, which takes each document exactly once. An admin can add one.");
    let mut panels = vec![Panel::new("", [table])];
    panels.extend(can_change.then(|| Panel::new("Add a destination", [form.into_block(&context)])));
    Ok(Page::new(&context, "Reports", panels).with_report_tabs(&context))
}
