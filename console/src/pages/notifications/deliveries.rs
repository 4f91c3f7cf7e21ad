//! The pages of the delivery log, where a message can be replayed.

use contracts::Timestamp;
use notation::{Zone, age};
use platform::http::Page as List;
use serde::Deserialize;
use uuid::Uuid;

use crate::api::{Named, Reply, choices, name_of, with_query};
use crate::pages::shared::next_page_link;
use crate::request::{Id, PageContext};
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

fn badge(status: &str) -> Badge {
    let known = STATUSES.iter().find(|(name, _)| *name == status);
    Badge(known.map_or(Tone::Plain, |(_, tone)| *tone), status.to_owned())
}

pub fn table(context: &PageContext, deliveries: &[Delivery], channels: &[Named]) -> Table {
    let row = |delivery: &Delivery| {
        let error = delivery.last_error.clone().unwrap_or_default();
        [
            Cell::Badge(badge(&delivery.status)),
            Cell::Link(delivery.event.clone(), format!("/deliveries/{}", delivery.id)),
            Cell::TwoLines(delivery.subject.clone(), error),
            Cell::optional(delivery.channel_id.and_then(|id| name_of(channels, id))),
            Cell::optional(delivery.recipient.as_deref()),
            Cell::Number(delivery.attempts.to_string()),
            Cell::Number(age(delivery.created_at, context.now)),
        ]
    };
    let head = ["Status", "Event", "Subject", "Channel", "To", "Attempts", "Made"];
    Table::new(head, deliveries.iter().map(row))
}

pub async fn list(context: PageContext) -> Reply<Page> {
    let channels: Vec<Named> = context.api.all("channels").await?;
    let filters = [
        Field::words("status", "Status", &STATUSES.map(|(name, _)| name)).or_none("Any"),
        Field::select("channelId", "Channel", choices(&channels)).or_none("Any"),
        Field::text("event", "Event"),
        Field::text("recipient", "Recipient"),
        Field::text("text", "Text"),
    ];
    let form = Form::query("Search", filters);
    let replay =
        async { context.api.post_command("deliveries/replay", &form.read(&context.query)?).await };
    context.handle_action(replay).await?;
    let search = ["status", "channelId", "event", "recipient", "text", "cursor"]
        .map(|name| (name, context.query.get(name)));
    let found: List<Delivery> = context.api.get(&with_query("deliveries", search)).await?;
    let which = context.query.given("status").unwrap_or("failed, held or waiting");
    let replay = Button::new(format!("Replay those that are {which}"), "replay", "")
        .confirming(format!("Send again every delivery of this search that is {which}?"));
    let replay = (!found.items.is_empty()).then(|| Block::button(replay));
    let table = table(&context, &found.items, &channels)
        .or_empty_text("No deliveries. Each message to each recipient is listed here for 90 days.");
    let older = next_page_link(&context, "Older deliveries", found.next);
    let panels = vec![
        Panel::new("", [form.into_block(&context)]).bare(),
        Panel::new("", [table]).and(older).and(replay).live(),
    ];
    Ok(Page::new(&context, "Notifications", panels).with_notification_tabs(&context))
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let path = format!("deliveries/{id}");
    context.handle_action(context.api.post_command(&format!("{path}/replay"), &())).await?;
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
    let next = delivery.next_attempt_at.filter(|at| *at > context.now);
    let next = next.map(|at| Block::Text(format!("The next attempt is {}.", age(at, context.now))));
    let panels = vec![
        Panel::new("Attempts", [attempts]).and(next).and([replay]).live(),
        Panel::new("Message", [Block::Copy(delivery.subject, delivery.text)]),
    ];
    let page =
        Page::new(&context, &delivery.event, panels).with_badges(vec![badge(&delivery.status)]);
    let subtitle = delivery.recipient.map(|recipient| format!("To {recipient}"));
    Ok(page.with_subtitle(subtitle.unwrap_or_default()).with_notification_tabs(&context))
}
