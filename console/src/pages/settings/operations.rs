//! The instance administrator's page: parked messages, queues and the settings of dispatch.

use contracts::{ParkedMessage, ParkedSelection, QueueDepth};
use notation::number;
use platform::http::Page as List;
use serde_json::{Value, json};

use crate::api::{Failure, Reply, with_query};
use crate::pages::shared::next_page_link;
use crate::request::PageContext;
use crate::view::{Block, Button, Cell, Field, Form, Page, Panel, Table};

const ERROR_QUEUE_SUFFIX: &str = "-error";

async fn parked(context: &PageContext, queue: &QueueDepth) -> Reply<Panel> {
    let path = format!("admin/queues/{}/parked", queue.name);
    let path = with_query(&path, [("cursor", context.query.get("cursor"))]);
    let messages: List<ParkedMessage> = context.api.get(&path).await?;
    let rows = messages.items.into_iter().map(|message| {
        let buttons = vec![
            Button::new("Replay", "replay", &message.id),
            Button::new("Discard", "discard", &message.id)
                .confirming("Discard this message for good?"),
        ];
        let kind = message.r#type.unwrap_or("Of no type".into());
        [
            Cell::TwoLines(kind, message.cause.unwrap_or_default()),
            Cell::optional(message.created_at),
            Cell::Number(message.failures.to_string()),
            Cell::Buttons(buttons),
        ]
    });
    let table = Table::new(["Message and cause", "Made", "Failures", ""], rows)
        .or_empty_text("Nothing is parked here any more.");
    let all = Block::button(Button::new("Replay all", "replay-all", ""));
    let title = format!("Parked in {}", queue.name);
    Ok(Panel::new(title, [table]).and(next_page_link(context, "More", messages.next)).and([all]))
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let api = &context.api;
    let (queues, dispatch): (Vec<QueueDepth>, Value) =
        tokio::try_join!(api.all("admin/queues"), api.get("admin/dispatch"))?;
    let opened = queues.iter().find(|queue| queue.name == context.query.get("queue"));
    let fields = [
        Field::number("monthlyMailCap", "Mails of a workspace in a month").required(),
        Field::number("stormLimit", "Messages to one recipient in 10 minutes").required(),
        Field::email("supportAddress", "Support address")
            .help("It gets feedback and crash reports."),
        Field::text("minimumVersion", "Minimum version").help("Older dispatchers stand down."),
        Field::check("paused", "Paused: nothing is sent, and nothing is lost"),
    ];
    let form = Form::new("save", "Save", fields).prefill(&dispatch);

    let change = async {
        let one = ParkedSelection { ids: vec![context.form.get("id").to_owned()], all: false };
        match (context.action(), opened) {
            (Some("save"), _) => {
                // The API keeps what is left out, and clears what is null.
                let mut settings = form.read(&context.form)?;
                for name in ["supportAddress", "minimumVersion"] {
                    settings[name] = settings[name].take();
                }
                api.put("admin/dispatch", &settings).await
            }
            (Some(action @ ("replay" | "discard")), Some(queue)) => {
                api.post_command(&format!("admin/queues/{}/{action}", queue.name), &one).await
            }
            (Some("replay-all"), Some(queue)) => {
                let path = format!("admin/queues/{}/replay", queue.name);
                api.post_command(&path, &json!({"all": true})).await
            }
            _ => Err(Failure::no_such_action()),
        }
    };
    context.handle_action(change).await?;

    let depth = |queue: &QueueDepth| Cell::Number(number(queue.messages.into()));
    let holding = queues.iter().filter(|queue| queue.messages > 0);
    let (stuck, working): (Vec<_>, Vec<_>) =
        holding.partition(|queue| queue.name.ends_with(ERROR_QUEUE_SUFFIX));
    let stuck = stuck.into_iter().map(|queue| {
        let href = with_query("/operations", [("queue", &queue.name)]);
        [Cell::Link(queue.name.clone(), href), depth(queue)]
    });
    let stuck = Table::new(["Queue", "Messages"], stuck).or_empty_text(
        "None. A message that keeps failing waits here with its cause, to be replayed.",
    );
    let working = working.into_iter().map(|queue| [Cell::text(&queue.name), depth(queue)]);
    let working = Table::new(["Queue", "Waiting"], working).or_empty_text("No message is waiting.");
    let mut panels = Vec::new();
    if let Some(queue) = opened {
        panels.push(parked(&context, queue).await?);
    }
    panels.extend([
        Panel::new("Parked messages", [stuck]).half(),
        Panel::new("Dispatch", [form.into_edit_block(&context, "admin/dispatch")]).half(),
        Panel::new("Queues", [working]),
    ]);
    Ok(Page::new(&context, "Settings", panels).with_settings_tabs(&context))
}
