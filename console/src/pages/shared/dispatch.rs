//! Finds out whether a message can leave, so that no page says "sent" of one that waits.

use serde::Deserialize;

use crate::api::{Api, Channel, Reply};
use crate::view::{Block, Tone};

const PAUSED: &str =
    "The instance administrator has paused dispatch, so nothing is sent until that ends.";

#[derive(Deserialize)]
struct DispatchState {
    paused: bool,
}

async fn is_paused(api: &Api) -> Reply<bool> {
    Ok(api.get::<DispatchState>("dispatch").await?.paused)
}

pub async fn pause_note(api: &Api) -> Reply<Option<Block>> {
    Ok(is_paused(api).await?.then(|| Block::Note(Tone::Warning, PAUSED.into())))
}

/// Why a link or a code cannot be sent now by this medium, `mail` or `phone`. Only a shared channel carries one.
pub async fn obstacle(api: &Api, medium: &str) -> Reply<Option<String>> {
    let channels: Vec<Channel> = api.all("channels").await?;
    if !channels.iter().any(|channel| channel.shared && channel.enabled && channel.medium == medium)
    {
        let kind = if medium == "phone" { "SMS" } else { medium };
        return Ok(Some(format!(
            "There is no shared {kind} channel. The instance administrator can add one."
        )));
    }
    Ok(is_paused(api).await?.then(|| PAUSED.to_owned()))
}
