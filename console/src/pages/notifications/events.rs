//! The page of a workspace's own events: their types, sending one, and those that wait for their time.

use contracts::Timestamp;
use notation::age;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use platform::http::Page as List;
use serde::Deserialize;
use uuid::Uuid;

use crate::api::{Failure, Reply, with_query};
use crate::pages::shared::next_page_link;
use crate::request::{Notice, PageContext};
use crate::view::{Button, Cell, Field, Form, Page, Panel, Table};

const TYPES: &str = "event-types";

#[derive(Deserialize)]
struct EventType {
    id: Uuid,
    name: String,
    description: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PendingEvent {
    id: Uuid,
    key: String,
    r#type: String,
    due_at: Timestamp,
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let api = &context.api;
    let types: Vec<EventType> = api.all_with_etags(TYPES, TYPES).await?;
    let register = Form::inline(
        "register",
        "Add the type",
        [Field::name().hint("ShiftEnded"), Field::text("description", "What it means")],
    );
    let fields = [
        Field::select("type", "Type", types.iter().map(|one| (&one.name, &one.name))),
        Field::minutes("delaySeconds", "Send it after", 0).hint("0"),
        Field::text("key", "Key").help("It replaces a waiting event that has this key."),
        Field::json("data", "Data, as JSON").hint(r#"{"shift": "night"}"#),
    ];
    let emit = Form::new("emit", "Send the event", fields);
    let change = async {
        match context.form.get("do") {
            "register" => {
                api.post_command(TYPES, &register.read(&context.form)?).await.map(Notice::from)
            }
            "delete" => context.delete_item(TYPES).await.map(Notice::from),
            "emit" => {
                api.post_command("events", &emit.read(&context.form)?).await?;
                Ok(Notice::done(
                    "The event is accepted. It reaches those whom \"Who is told\" names for its type.",
                ))
            }
            "cancel" => {
                let key = utf8_percent_encode(context.form.get("id"), NON_ALPHANUMERIC);
                api.delete(&format!("events/pending/{key}")).await.map(Notice::from)
            }
            _ => Err(Failure::no_such_action()),
        }
    };
    context.handle_action(change).await?;

    let rows = types.iter().map(|one| {
        let delete = Button::new("Delete", "delete", one.id)
            .with_etag(api, TYPES)
            .confirming("Delete this type?");
        [
            Cell::TwoLines(one.name.clone(), one.description.clone().unwrap_or_default()),
            Cell::buttons([delete]),
        ]
    });
    let table = Table::new(["Type", ""], rows)
        .or_empty_text("None yet. An own event, such as the end of a shift, is sent by you or a program, and is passed on like any other.");
    let pending: List<PendingEvent> =
        api.get(&with_query("events/pending", [("cursor", context.query.get("cursor"))])).await?;
    let rows = pending.items.iter().map(|event| {
        let key = if event.key == event.id.to_string() { "" } else { &event.key };
        let cancel = Button::new("Cancel", "cancel", &event.key);
        [
            Cell::TwoLines(event.r#type.clone(), key.to_owned()),
            Cell::Text(age(event.due_at, context.now)),
            Cell::buttons([cancel]),
        ]
    });
    let waiting = Table::new(["Event", "Due", ""], rows).or_empty_text("No event is waiting.");
    let mut panels = vec![Panel::new("Types", [table, register.into_block(&context)])];
    panels.extend((!types.is_empty()).then(|| Panel::new("Send one", [emit.into_block(&context)])));
    panels.push(
        Panel::new("Waiting for their time", [waiting])
            .and(next_page_link(&context, "More", pending.next))
            .live(),
    );
    Ok(Page::new(&context, "Notifications", panels).with_notification_tabs(&context))
}
