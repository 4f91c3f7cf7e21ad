//! The page of actions, which say which event goes to whom through which channel.

pub mod channels;
pub mod deliveries;
pub mod events;
pub mod names;

use contracts::{CATALOGUE, EventScope, Severity};
use notation::api_name;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::api::{Failure, Named, Reply, choices, name_of};
use crate::request::PageContext;
use crate::view::{Block, Button, Cell, Field, Fieldset, Form, Link, Page, Panel, Table};

const AUDIENCES: [(&str, &str); 3] = [
    ("admins", "The admins"),
    ("followers", "Those who follow it"),
    ("actor", "Whoever caused it"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Action {
    id: Uuid,
    event: String,
    channel_id: Uuid,
    #[serde(default)]
    to: Value,
    group_id: Option<Uuid>,
    rule_id: Option<Uuid>,
    min_severity: Option<Severity>,
}

fn audience(to: &Value, members: &[Named]) -> String {
    let member = || name_of(members, to["user"].as_str()?.parse().ok()?);
    let group = AUDIENCES.iter().find(|(name, _)| to == name).map(|(_, label)| *label);
    group
        .or(to.as_str())
        .or(to["address"].as_str())
        .or_else(member)
        .unwrap_or(if to.is_null() { "" } else { "A former member" })
        .to_owned()
}

/// The API's `to`, from the choice and the address beside it.
fn with_recipient(mut typed: Value) -> Reply<Value> {
    let address = typed.as_object_mut().and_then(|fields| fields.remove("address"));
    typed["to"] = match (typed["to"].as_str(), address) {
        (Some(_), Some(_)) => {
            return Err(Failure::invalid("address", "choose people or give an address, not both"));
        }
        (None, Some(address)) => json!({"address": address}),
        (Some(user), None) if user.parse::<Uuid>().is_ok() => json!({"user": user}),
        (audience, None) => json!(audience),
    };
    Ok(typed)
}

/// The events that the user can have sent.
fn event_names<'a>(context: &PageContext, own_events: &'a [Named]) -> Vec<&'a str> {
    let within_reach = CATALOGUE.iter().filter(|entry| {
        entry.scope == EventScope::Workspace
            || (entry.scope == EventScope::Instance && context.me.instance_admin)
    });
    within_reach
        .map(|entry| entry.name)
        .chain(own_events.iter().map(|event| event.name.as_str()))
        .collect()
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let api = &context.api;
    let list = |path| api.all::<Named>(path);
    let (channels, groups, members, own_events) =
        tokio::try_join!(list("channels"), list("groups"), list("members"), list("event-types"))?;
    let events = event_names(&context, &own_events);
    let audiences = AUDIENCES.map(|(name, label)| (name.to_owned(), label.to_owned()));
    let people = audiences.into_iter().chain(choices(&members));
    let fields = [
        Field::words("event", "Event", &events),
        Field::select("channelId", "Channel", choices(&channels)),
        Field::select("to", "To", people)
            .or_none("The channel's room or program, or else the admins"),
        Field::email("address", "Or to this mail address"),
    ];
    let options = [
        Field::select("groupId", "Unit", choices(&groups)).or_none("Any"),
        Field::words("minSeverity", "From this severity up", &["warning", "critical"])
            .or_none("Any"),
        Field::words("priority", "Priority", &["low", "normal", "high", "urgent"])
            .or_none("By the event"),
        Field::text("subject", "Subject"),
        Field::area("template", "Text").hint("{{ data.groupName }}: {{ data.summary }}"),
    ];
    let form = Form::new("add", "Add", fields)
        .and([Fieldset::folded("Only some alerts or reports, and own words", options)]);

    let change = async {
        match context.action() {
            Some("add") => {
                api.post_command("actions", &with_recipient(form.read(&context.form)?)?).await
            }
            Some("delete") => context.delete_item("actions").await,
            _ => Err(Failure::no_such_action()),
        }
    };
    context.handle_action(change).await?;

    let row = |action: Action| {
        let unit = action.group_id.and_then(|id| name_of(&groups, id)).map(str::to_owned);
        let only = [
            unit,
            action.rule_id.map(|_| "one rule".to_owned()),
            action.min_severity.map(|least| format!("{} and up", api_name(least))),
        ];
        let delete = Button::new("Delete", "delete", action.id).with_etag(api, "actions");
        [
            Cell::TwoLines(action.event, only.into_iter().flatten().collect::<Vec<_>>().join(", ")),
            Cell::optional(name_of(&channels, action.channel_id)),
            Cell::Text(audience(&action.to, &members)),
            Cell::buttons([delete.confirming("Stop sending this?")]),
        ]
    };
    let nothing = "Nothing is set yet. With a mail channel, those who follow a unit get its alerts all the same, and the admins get escalations.";
    let actions = api.all_with_etags("actions", "actions").await?;
    let table = Table::new(["Event", "Channel", "To", ""], actions.into_iter().map(row))
        .or_empty_text(nothing);
    let add = match channels.is_empty() {
        true => Block::Empty(
            "A message needs a channel to leave by.".into(),
            Some(Link::new("Add a channel", "/channels")),
        ),
        false => form.into_block(&context),
    };
    let panels = [Panel::new("", [table]), Panel::new("Send an event", [add])];
    Ok(Page::new(&context, "Notifications", panels).with_notification_tabs(&context))
}
