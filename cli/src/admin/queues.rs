//! `heatbalance queues`: lists, shows, replays and discards parked messages.

use anyhow::Context;
use clap::{Args, Subcommand};
use contracts::{ParkedCount, ParkedMessage, ParkedSelection, QueueDepth};
use platform::http::Page;

use crate::client::Client;
use crate::installation::settings::env_var;
use crate::terminal::{printable, table};

#[derive(Subcommand)]
pub enum Task {
    /// The queues that hold messages or, for one queue, its parked messages
    List { queue: Option<String> },
    /// One parked message, with its body
    Show { queue: String, id: String },
    /// Put parked messages back in their queue
    Replay(Selection),
    /// Remove parked messages for good
    Discard(Selection),
}

#[derive(Args)]
pub struct Selection {
    queue: String,
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<String>,
    /// Every parked message of the queue
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

pub async fn run(task: Option<Task>, url: &str) -> anyhow::Result<String> {
    let token = env_var("HEATBALANCE_TOKEN");
    let token = token.context("set HEATBALANCE_TOKEN to the instance administrator's token")?;
    let client = Client::new(url, &token)?;

    match task.unwrap_or(Task::List { queue: None }) {
        Task::List { queue: None } => queue_stats(&client).await,
        Task::List { queue: Some(queue) } => parked(&client, &queue).await,
        Task::Show { queue, id } => show(&client, &queue, &id).await,
        Task::Replay(chosen) => replay_or_discard(&client, chosen, "replay", "Replayed").await,
        Task::Discard(chosen) => replay_or_discard(&client, chosen, "discard", "Discarded").await,
    }
}

async fn queue_stats(client: &Client) -> anyhow::Result<String> {
    let queues: Page<QueueDepth> = client.get("admin/queues?limit=1000").await?;
    let holding = queues.items.into_iter().filter(|queue| queue.messages > 0);
    let rows: Vec<_> = holding.map(|queue| [queue.name, queue.messages.to_string()]).collect();
    if rows.is_empty() {
        return Ok("Every queue is empty.".to_owned());
    }
    Ok(table(["Queue", "Messages"], rows, [false, true]))
}

async fn parked(client: &Client, queue: &str) -> anyhow::Result<String> {
    let page: Page<ParkedMessage> =
        client.get(&format!("admin/queues/{queue}/parked?limit=1000")).await?;
    let cell = |text: Option<String>| printable(&text.unwrap_or_default());
    let row = |message: ParkedMessage| {
        let cause = cell(message.cause).chars().take(80).collect();
        [message.id, cell(message.created_at), cell(message.r#type), cause]
    };
    if page.items.is_empty() {
        return Ok("Nothing is parked there.".to_owned());
    }
    let rows = page.items.into_iter().map(row).collect();
    let more = if page.next.is_some() { "\nThese are the oldest 1,000." } else { "" };
    Ok(table(["Id", "Created", "Type", "Cause"], rows, [false; 4]) + more)
}

async fn show(client: &Client, queue: &str, id: &str) -> anyhow::Result<String> {
    let mut page: Page<ParkedMessage> =
        client.get(&format!("admin/queues/{queue}/parked?id={id}")).await?;
    Ok(serde_json::to_string_pretty(&page.items.pop().context("there is no such parked message")?)?)
}

async fn replay_or_discard(
    client: &Client,
    Selection { queue, ids, all }: Selection,
    verb: &str,
    done: &str,
) -> anyhow::Result<String> {
    let ParkedCount { messages } =
        client.post(&format!("admin/queues/{queue}/{verb}"), &ParkedSelection { ids, all }).await?;
    Ok(format!("{done}: {messages}"))
}
