//! Tests of channels, actions and deliveries.

mod channels;
mod limits;
mod mail;
mod providers;
mod push;
mod retries;

use harness::Api;
use serde_json::{Value, json};

use crate::{REPOSITORY, output_of};

/// What a user might type, and no channel may take for markup.
const HOSTILE: &str = "<b>A&B</b> \"*x*\" [y](z) @channel <!here>\r\nBcc: x@evil.example \\ Печь";

pub async fn register(api: &Api, names: &[&str]) {
    for name in names {
        api.create("event-types", &json!({"name": name})).await;
    }
}

pub async fn emit(api: &Api, name: &str, data: Value) -> Value {
    api.submit("events", &json!({"type": name, "data": data})).await
}

/// Has the channel send [`HOSTILE`] as the subject and the text, and returns the delivery.
async fn send_hostile(api: &Api, channel: &str, to: Value) -> Value {
    let name = format!("Note-{channel}");
    register(api, &[&name]).await;
    let action = json!({"event": name, "channelId": channel, "to": to, "subject": "{{ data.note }}", "template": "Note: {{ data.note }}"});
    api.create("actions", &action).await;
    let event = emit(api, &name, json!({"note": HOSTILE, "value": 1.5})).await;
    api.wait_for(&format!("deliveries?eventId={}", harness::text(&event["id"])), 1).await.remove(0)
}

async fn test_send(api: &Api, channel: &str, to: Value) -> Value {
    api.submit(&format!("channels/{channel}/test"), &json!({"to": to})).await["id"].take()
}

/// Has a receiver's own library check what was sent. See `verify.py`.
fn verify(task: &str, sent: Value) -> Value {
    let script = format!("{REPOSITORY}/tests/clients/verify.py");
    let said = output_of(crate::in_venv("python").arg(script).args([task, &sent.to_string()]));
    serde_json::from_str(&said).expect("JSON")
}

fn basic_auth(user: &str, password: &str) -> String {
    use base64::Engine;
    let encoded = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
    format!("Basic {encoded}")
}
