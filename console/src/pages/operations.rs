//! The instance administrator's: parked messages, the queues and dispatch.

use contracts::{ParkedMessage, ParkedSelection, QueueDepth};
use notation::number;
use platform::http::Page as List;
use serde_json::{Value, json};

use super::more;
use crate::api::with_query;
use crate::failure::{Failure, Reply};
use crate::view::{Block, Button, Cell, Field, Form, Page, Panel, Table};
use crate::visit::Visit;

const PARKED: &str = "-error";

async fn parked(visit: &Visit, queue: &QueueDepth) -> Reply<Panel> {
    let path = with_query(
        &format!("admin/queues/{}/parked", queue.name),
        [("cursor", visit.query.get("cursor"))],
    );
    let messages: List<ParkedMessage> = visit.api.get(&path).await?;
    let rows = messages.items.into_iter().map(|message| {
        let buttons = vec![
            Button::new("Replay", "replay", &message.id),
            Button::new("Discard", "discard", &message.id).asking("Discard this message for good?"),
        ];
        let what = Cell::Two(
            message.r#type.unwrap_or("Of no type".into()),
            message.cause.unwrap_or_default(),
        );
        [
            what,
            Cell::Text(message.created_at.unwrap_or_default()),
            Cell::Number(message.failures.to_string()),
            Cell::Buttons(buttons),
        ]
    });
    let blocks = [Table::new(["Message and cause", "Made", "Failures", ""], rows)
        .or_say("Nothing is parked here any more.")]
    .into_iter();
    let all = Block::Buttons(vec![Button::new("Replay all", "replay-all", "")]);
    Ok(Panel::new(
        format!("Parked in {}", queue.name),
        blocks.chain(more(visit, "More", messages.next)).chain([all]).collect(),
    ))
}

pub async fn page(visit: Visit) -> Reply<Page> {
    let api = &visit.api;
    let (queues, dispatch): (Vec<QueueDepth>, Value) =
        tokio::try_join!(api.all("admin/queues"), api.get("admin/dispatch"))?;
    let opened = queues.iter().find(|queue| queue.name == visit.query.get("queue"));
    let form = Form::new(
        "save",
        "Save",
        vec![
            Field::number("monthlyMailCap", "Mails of a workspace in a month").required(),
            Field::number("stormLimit", "Messages to one recipient in 10 minutes").required(),
            Field::email("supportAddress", "Support address")
                .help("It gets feedback and crash reports."),
            Field::text("minimumVersion", "Minimum version").help("Older dispatchers stand down."),
            Field::check("paused", "Paused: nothing is sent, and nothing is lost"),
        ],
    )
    .holding(&dispatch);

    let change = async {
        let one = ParkedSelection { ids: vec![visit.form.get("id").to_owned()], all: false };
        match (visit.action(), opened) {
            (Some("save"), _) => {
                // The API keeps what is left out, and clears what is null.
                let mut settings = form.read(&visit.form)?;
                for name in ["supportAddress", "minimumVersion"] {
                    settings[name] = settings[name].take();
                }
                api.put("admin/dispatch", &settings).await
            }
            (Some(action @ ("replay" | "discard")), Some(queue)) => {
                api.tell(&format!("admin/queues/{}/{action}", queue.name), &one).await
            }
            (Some("replay-all"), Some(queue)) => {
                api.tell(&format!("admin/queues/{}/replay", queue.name), &json!({"all": true}))
                    .await
            }
            _ => Err(Failure::no_such_action()),
        }
    };
    visit.act(change).await?;

    let depth = |queue: &QueueDepth| Cell::Number(number(queue.messages.into()));
    let stuck = queues.iter().filter(|queue| queue.name.ends_with(PARKED) && queue.messages > 0);
    let stuck = stuck.map(|queue| {
        [
            Cell::Link(queue.name.clone(), with_query("/operations", [("queue", &queue.name)])),
            depth(queue),
        ]
    });
    let working = queues
        .iter()
        .filter(|queue| !queue.name.ends_with(PARKED))
        .filter(|queue| queue.messages > 0)
        .map(|queue| [Cell::text(&queue.name), depth(queue)]);
    let mut panels = Vec::new();
    if let Some(queue) = opened {
        panels.push(parked(&visit, queue).await?);
    }
    panels.extend([
        Panel::new(
            "Parked messages",
            vec![Table::new(["Queue", "Messages"], stuck).or_say(
                "None. A message that keeps failing waits here with its cause, to be replayed.",
            )],
        )
        .half(),
        Panel::new("Dispatch", vec![form.editing(&visit, "admin/dispatch")]).half(),
        Panel::new(
            "Queues",
            vec![Table::new(["Queue", "Waiting"], working).or_say("No message is waiting.")],
        ),
    ]);
    Ok(Page::new(&visit, "Settings", panels).among_settings(&visit))
}
