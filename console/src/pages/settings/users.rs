//! The instance administrator's page of all users, who can be blocked or given a new password's link.

use platform::http::Page as List;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::api::{Failure, Reply, with_query};
use crate::pages::shared::next_page_link;
use crate::request::{Notice, PageContext};
use crate::view::{Badge, Block, Button, Cell, Page, Panel, Table, Tone};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct User {
    id: Uuid,
    name: String,
    email: String,
    instance_admin: bool,
    blocked: bool,
}

#[derive(Deserialize)]
struct ResetLink {
    link: String,
}

fn row(context: &PageContext, user: User) -> [Cell; 3] {
    let state = match (user.blocked, user.instance_admin) {
        (true, _) => Cell::Badge(Badge(Tone::Bad, "blocked".into())),
        (_, true) => Cell::Badge(Badge(Tone::Plain, "instance administrator".into())),
        _ => Cell::text(""),
    };
    let block = match user.blocked {
        true => Button::new("Unblock", "unblock", user.id),
        false => Button::new("Block", "block", user.id).confirming(format!("Block {}?", user.name)),
    };
    let role = match user.instance_admin {
        true => Button::new("End administrator", "demote", user.id),
        false => Button::new("Make administrator", "promote", user.id)
            .confirming(format!("Let {} manage every workspace and user?", user.name)),
    };
    let buttons = [block, role, Button::new("Password link", "reset", user.id)];
    let is_other = user.id != context.me.id.0;
    [
        Cell::TwoLines(user.name, user.email),
        state,
        Cell::buttons(buttons.into_iter().filter(|_| is_other)),
    ]
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let api = &context.api;
    let change = async {
        let path = format!("users/{}", context.form.id()?);
        let draft = match context.form.get("do") {
            action @ ("block" | "unblock") => json!({"blocked": action == "block"}),
            action @ ("promote" | "demote") => json!({"instanceAdmin": action == "promote"}),
            "reset" => {
                let ResetLink { link } = api.post(&format!("{path}/reset-link"), &()).await?;
                return Ok(Notice::from(()).with_secret(
                    "The link with which they set a new password. It lasts an hour.",
                    Some(link),
                ));
            }
            _ => return Err(Failure::no_such_action()),
        };
        api.put(&path, &draft).await.map(Notice::from)
    };
    context.handle_action(change).await?;

    let users: List<User> =
        api.get(&with_query("users", [("cursor", context.query.get("cursor"))])).await?;
    let table =
        Table::new(["User", "", ""], users.items.into_iter().map(|user| row(&context, user)));
    let about = "A blocked user is signed out, their tokens do not work, they get no notifications, and their comments are hidden.";
    let panel = Panel::new("", [Block::Table(table), Block::text(about)]).and(next_page_link(
        &context,
        "More users",
        users.next,
    ));
    Ok(Page::new(&context, "Settings", [panel]).with_settings_tabs(&context))
}
