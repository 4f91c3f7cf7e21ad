//! The pages of the delivery log, where a message can be replayed.

use contracts::Timestamp;
use notation::{Zone, age};
use platform::http::Page as List;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::names::Names;
use crate::api::{Reply, choices, name_of, with_query};
use crate::pages::shared::dispatch::pause_note;
use crate::pages::shared::next_page_link;
use crate::request::{Id, Notice, PageContext};
use crate::view::{Badge, Block, Button, Cell, Field, Form, Page, Panel, Table, Tone};

const STATUSES: [(&str, Tone); 6] = [
    ("pending", Tone::Plain),
    ("delivered", Tone::Good),
    ("waiting", Tone::Warning),
    ("failed", Tone::Bad),
    ("held", Tone::Warning),
    ("skipped", Tone::Quiet),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    id: Uuid,
    event: String,
    channel_id: Option<Uuid>,
    recipient: Option<String>,
    subject: String,
    text: String,
    status: String,
    attempts: u32,
    last_error: Option<String>,
    next_attempt_at: Option<Timestamp>,
    history: Vec<Attempt>,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct Attempt {
    at: Timestamp,
    outcome: String,
    error: Option<String>,
    milliseconds: u32,
}

#[derive(Deserialize)]
struct Replayed {
    replayed: u64,
}

fn badge(status: &str) -> Badge {
    let known = STATUSES.iter().find(|(name, _)| *name == status);
    Badge(known.map_or(Tone::Plain, |(_, tone)| *tone), status.to_owned())
}

pub fn table(context: &PageContext, deliveries: &[Delivery], names: &Names) -> Table {
    let row = |delivery: &Delivery| {
        let error = delivery.last_error.clone().unwrap_or_default();
        let (name, address) =
            names.recipient(delivery.recipient.as_deref().unwrap_or_default(), &delivery.event);
        [
            Cell::Badge(badge(&delivery.status)),
            Cell::Link(delivery.event.clone(), format!("/deliveries/{}", delivery.id)),
            Cell::TwoLines(delivery.subject.clone(), error),
            Cell::optional(delivery.channel_id.and_then(|id| name_of(&names.channels, id))),
            Cell::TwoLines(name, address),
            Cell::Number(delivery.attempts.to_string()),
            Cell::Number(age(delivery.created_at, context.now)),
        ]
    };
    let head = ["Status", "Event", "Subject", "Channel", "To", "Attempts", "Made"];
    Table::new(head, deliveries.iter().map(row))
}

pub async fn list(context: PageContext) -> Reply<Page> {
    let names = Names::load(&context).await?;
    let own_events = context.api.all("event-types").await?;
    let events = super::event_names(&context, &own_events)
        .into_iter()
        .map(|name| (name.to_owned(), String::new()));
    let filters = [
        Field::words("status", "Status", &STATUSES.map(|(name, _)| name)).or_none("Any"),
        Field::select("channelId", "Channel", choices(&names.channels)).or_none("Any"),
        Field::text("event", "Event").suggesting("events"),
        Field::text("recipient", "To").hint("A name or an address"),
        Field::text("text", "Text"),
    ];
    let form = Form::query("Search", filters).with_list("events", events.collect());
    let Some(recipient) = context.catch_refusal(names.search(context.query.get("recipient")))?
    else {
        let panels = [Panel::new("", [form.into_block(&context)]).bare()];
        return Ok(Page::new(&context, "Notifications", panels).with_notification_tabs(&context));
    };
    let replay = async {
        let mut filter = form.read(&context.query)?;
        filter["recipient"] = json!((!recipient.is_empty()).then_some(&recipient));
        Ok(match context.api.post::<Replayed>("deliveries/replay", &filter).await?.replayed {
            0 => Notice::warning(
                "Nothing was replayed: no delivery of this search has that status and a channel.",
            ),
            count => Notice::done(format!("Deliveries that are due again: {count}.")),
        })
    };
    context.handle_action(replay).await?;
    let search = ["status", "channelId", "event", "text", "cursor"]
        .map(|name| (name, context.query.get(name)));
    let search = search.into_iter().chain([("recipient", recipient.as_str())]);
    let found: List<Delivery> = context.api.get(&with_query("deliveries", search)).await?;
    let which = context.query.given("status").unwrap_or("failed, held or waiting");
    let replay = Button::new(format!("Replay those that are {which}"), "replay", "")
        .confirming(format!("Send again every delivery of this search that is {which}?"));
    let replay = (!found.items.is_empty()).then(|| Block::button(replay));
    let table = table(&context, &found.items, &names)
        .or_empty_text("No deliveries. Each message to each recipient is listed here for 90 days.");
    let older = next_page_link(&context, "Older deliveries", found.next);
    let panels = vec![
        Panel::new("", [form.into_block(&context)]).bare(),
        Panel::new("", pause_note(&context.api).await?).and([table]).and(older).and(replay).live(),
    ];
    Ok(Page::new(&context, "Notifications", panels).with_notification_tabs(&context))
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let path = format!("deliveries/{id}");
    let replay = async {
        context.api.post_command(&format!("{path}/replay"), &()).await?;
        Ok(Notice::done("It is due again."))
    };
    context.handle_action(replay).await?;
    let delivery: Delivery = context.api.get(&path).await?;
    let attempts = delivery.history.iter().map(|attempt| {
        [
            Cell::Text(Zone::named(None).time(attempt.at)),
            Cell::Badge(badge(&attempt.outcome)),
            Cell::optional(attempt.error.as_ref()),
            Cell::Number(format!("{} ms", attempt.milliseconds)),
        ]
    });
    let attempts = Table::new(["Time, UTC", "Outcome", "", "Took"], attempts)
        .or_empty_text(delivery.last_error.as_deref().unwrap_or("It has not been tried yet."));
    let replay = Block::button(Button::new("Replay", "replay", id));
    let paused = pause_note(&context.api).await?.filter(|_| delivery.next_attempt_at.is_some());
    let next = delivery.next_attempt_at.filter(|at| *at > context.now);
    let next = next.map(|at| Block::Text(format!("The next attempt is {}.", age(at, context.now))));
    let panels = vec![
        Panel::new("Attempts", paused).and([attempts]).and(next).and([replay]).live(),
        Panel::new("Message", [Block::Copy(delivery.subject, delivery.text)]),
    ];
    let page =
        Page::new(&context, &delivery.event, panels).with_badges(vec![badge(&delivery.status)]);
    let names = Names::load(&context).await?;
    let subtitle = delivery.recipient.map(|recipient| {
        let (name, address) = names.recipient(&recipient, &delivery.event);
        format!("To {name} {address}")
    });
    Ok(page.with_subtitle(subtitle.unwrap_or_default()).with_notification_tabs(&context))
}
