//! The pages of the delivery log, where a message can be replayed.

use contracts::Timestamp;
use notation::{Zone, age};
use platform::http::Page as List;
use serde::Deserialize;
use uuid::Uuid;

use super::more;
use crate::api::with_query;
use crate::failure::Reply;
use crate::resources::{Named, choices, name_of};
use crate::view::{Badge, Block, Button, Cell, Field, Form, Page, Panel, Table, Tone};
use crate::visit::{Id, Visit};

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

pub fn table(visit: &Visit, deliveries: &[Delivery], channels: &[Named]) -> Table {
    let row = |delivery: &Delivery| {
        [
            Cell::Badge(badge(&delivery.status)),
            Cell::Link(delivery.event.clone(), format!("/deliveries/{}", delivery.id)),
            Cell::Two(delivery.subject.clone(), delivery.last_error.clone().unwrap_or_default()),
            Cell::optional(delivery.channel_id.and_then(|id| name_of(channels, id))),
            Cell::optional(delivery.recipient.as_deref()),
            Cell::Number(delivery.attempts.to_string()),
            Cell::Number(age(delivery.created_at, visit.now)),
        ]
    };
    let head = ["Status", "Event", "Subject", "Channel", "To", "Attempts", "Made"];
    Table::new(head, deliveries.iter().map(row))
}

pub async fn list(visit: Visit) -> Reply<Page> {
    let channels: Vec<Named> = visit.api.all("channels").await?;
    let filters = [
        Field::words("status", "Status", &STATUSES.map(|(name, _)| name)).or_none("Any"),
        Field::select("channelId", "Channel", choices(&channels)).or_none("Any"),
        Field::text("event", "Event"),
        Field::text("recipient", "Recipient"),
        Field::text("text", "Text"),
    ];
    let form = Form::query("Search", filters);
    let replay = async { visit.api.tell("deliveries/replay", &form.read(&visit.query)?).await };
    visit.act(replay).await?;
    let search = ["status", "channelId", "event", "recipient", "text", "cursor"]
        .map(|name| (name, visit.query.get(name)));
    let found: List<Delivery> = visit.api.get(&with_query("deliveries", search)).await?;
    let which = visit.query.given("status").unwrap_or("failed, held or waiting");
    let replay = Button::new(format!("Replay those that are {which}"), "replay", "")
        .asking(format!("Send again every delivery of this search that is {which}?"));
    let replay = (!found.items.is_empty()).then(|| Block::button(replay));
    let table = table(&visit, &found.items, &channels)
        .or_say("No deliveries. Each message to each recipient is listed here for 90 days.");
    let older = more(&visit, "Older deliveries", found.next);
    let panels = vec![
        Panel::new("", [form.shown(&visit)]).bare(),
        Panel::new("", [table]).and(older).and(replay).live(),
    ];
    Ok(Page::new(&visit, "Notifications", panels).among_notifications(&visit))
}

pub async fn page(Id(id): Id, visit: Visit) -> Reply<Page> {
    visit.act(visit.api.tell(&format!("deliveries/{id}/replay"), &())).await?;
    let delivery: Delivery = visit.api.get(&format!("deliveries/{id}")).await?;
    let attempts = delivery.history.iter().map(|attempt| {
        [
            Cell::Text(Zone::named(None).time(attempt.at)),
            Cell::Badge(badge(&attempt.outcome)),
            Cell::optional(attempt.error.as_ref()),
            Cell::Number(format!("{} ms", attempt.milliseconds)),
        ]
    });
    let attempts = Table::new(["Time, UTC", "Outcome", "", "Took"], attempts)
        .or_say(delivery.last_error.as_deref().unwrap_or("It has not been tried yet."));
    let replay = Block::button(Button::new("Replay", "replay", id));
    let next = delivery.next_attempt_at.filter(|at| *at > visit.now);
    let next = next.map(|at| Block::Text(format!("The next attempt is {}.", age(at, visit.now))));
    let panels = vec![
        Panel::new("Attempts", [attempts]).and(next).and([replay]).live(),
        Panel::new("Message", [Block::Copy(delivery.subject, delivery.text)]),
    ];
    let page = Page::new(&visit, &delivery.event, panels).marked(vec![badge(&delivery.status)]);
    Ok(page
        .under(delivery.recipient.map(|recipient| format!("To {recipient}")).unwrap_or_default())
        .among_notifications(&visit))
}
