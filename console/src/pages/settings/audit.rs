//! The page of the audit log: who changed what.

use contracts::Timestamp;
use notation::Zone;
use platform::http::Page as List;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::api::{Named, Reply, name_of, with_query};
use crate::pages::shared::next_page_link;
use crate::request::PageContext;
use crate::view::{Badge, Block, Cell, Page, Panel, Table, Tone};

/// The lists in which a subject's name is looked up.
const NAMED_LISTS: [&str; 5] = ["groups", "datasets", "alert-rules", "channels", "members"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    at: Timestamp,
    user_id: Option<Uuid>,
    user_name: Option<String>,
    token_name: Option<String>,
    action: String,
    subject_id: Option<Uuid>,
    created_id: Option<Uuid>,
    status: Option<u16>,
    changes: Option<Value>,
}

/// The changes that are not plainly adding, changing or deleting, by their method and the end of their path.
const ACTIONS: [(&str, &str, &str); 22] = [
    ("POST", "/mute", "Muted a rule"),
    ("DELETE", "/mute", "Unmuted a rule"),
    ("POST", "/acknowledgement", "Acknowledged an alert"),
    ("POST", "/test", "Tested a channel"),
    ("POST", "/replay", "Asked for a replay"),
    ("POST", "/discard", "Discarded parked messages"),
    ("POST", "/token", "Gave a device a new token"),
    ("POST", "/events", "Sent an event"),
    ("DELETE", "/pending/{key}", "Cancelled an event"),
    ("POST", "/recomputations", "Started a recomputation"),
    ("DELETE", "/recomputations/{id}", "Stopped a recomputation"),
    ("DELETE", "/imports/{id}", "Took back an import"),
    ("DELETE", "/members/{id}", "Removed a member"),
    ("POST", "/reissue", "Reissued a report"),
    ("POST", "/retry", "Tried a report again"),
    ("POST", "/withdrawal", "Withdrew a report"),
    ("POST", "/deletion", "Deleted an account"),
    ("POST", "/reset-link", "Made a password link"),
    ("POST", "/first-link", "Made the first administrator's link"),
    ("POST", "/suspension", "Suspended a workspace"),
    ("POST", "/restoration", "Restored a workspace"),
    ("PUT", "/dispatch", "Changed the limits or the pause of dispatch"),
];

/// Words for a route such as `PUT /api/v1/groups/{id}`.
fn in_words(action: &str) -> String {
    let (method, path) = action.split_once(' ').unwrap_or(("", action));
    if let Some((.., words)) =
        ACTIONS.iter().find(|(own, end, _)| *own == method && path.ends_with(end))
    {
        return (*words).to_owned();
    }
    let verb = match method {
        "DELETE" => "Deleted",
        "POST" => "Added",
        _ => "Changed",
    };
    let part = path.rsplit('/').find(|part| !part.starts_with('{')).unwrap_or_default();
    let noun = match part {
        "groups" => "unit".to_owned(),
        "me" => "own account".to_owned(),
        "prices" => "prices".to_owned(),
        _ => part
            .strip_suffix("ies")
            .map_or(part.trim_end_matches('s').to_owned(), |stem| format!("{stem}y"))
            .replace('-', " "),
    };
    format!("{verb}: {noun}")
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let query = ["about", "cursor"].map(|name| (name, context.query.get(name)));
    let entries: List<Entry> = context.api.get(&with_query("audit", query)).await?;
    let mut named: Vec<Named> = Vec::new();
    for list in NAMED_LISTS {
        named.extend(context.api.all(list).await?);
    }
    let about =
        |id: Uuid, text: &str| Cell::Link(text.to_owned(), with_query("/audit", [("about", id)]));
    let row = |entry: &Entry| {
        let who = match (entry.user_id.zip(entry.user_name.as_ref()), &entry.token_name) {
            (_, Some(token)) => Cell::Text(format!("The token {token}")),
            (Some((id, name)), None) => about(id, name),
            (None, None) => Cell::text("A deleted user or token"),
        };
        let subject = entry.subject_id.or(entry.created_id);
        let days = entry.changes.as_ref().and_then(|changes| changes.get("retentionDays"));
        let kept = |days: &Value| {
            days.as_i64().map_or("everything".to_owned(), |days| format!("{days} days"))
        };
        let detail = days
            .map(|days| format!("Retention from {} to {}", kept(&days["from"]), kept(&days["to"])));
        let outcome = match entry.status {
            Some(..400) => Badge(Tone::Good, "done".into()),
            Some(400..500) => Badge(Tone::Quiet, "refused".into()),
            _ => Badge(Tone::Warning, "not known".into()),
        };
        [
            Cell::Text(Zone::named(None).time(entry.at)),
            who,
            Cell::TwoLines(in_words(&entry.action), detail.unwrap_or_default()),
            subject.map_or(Cell::text(""), |id| {
                about(id, name_of(&named, id).unwrap_or("Its other entries"))
            }),
            Cell::Badge(outcome),
        ]
    };
    let table =
        Table::new(["Time, UTC", "Who", "What", "About", "Outcome"], entries.items.iter().map(row))
            .or_empty_text("Nothing has been changed in the last 400 days.");
    let all = context.query.given("about").map(|_| Block::link("Show all entries", "/audit"));
    let panel = Panel::new("", all).and([table]).and(next_page_link(
        &context,
        "Older entries",
        entries.next,
    ));
    Ok(Page::new(&context, "Settings", [panel]).with_settings_tabs(&context))
}
