//! The page that renames or deletes a workspace. The instance administrator also adds, suspends and restores them.

use contracts::Timestamp;
use notation::age;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::members::send_invitation;
use crate::api::{Created, Failure, Reply, with_query};
use crate::request::{Notice, PageContext};
use crate::view::{Badge, Block, Button, Cell, Field, Fieldset, Form, Page, Panel, Table, Tone};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Workspace {
    id: Uuid,
    name: String,
    suspended: bool,
    erase_at: Option<Timestamp>,
}

fn row(context: &PageContext, workspace: &Workspace) -> [Cell; 3] {
    let id = workspace.id;
    let restore = Button::new("Restore", "restore", id);
    let (state, button) = match workspace.erase_at {
        Some(at) => {
            (Badge(Tone::Bad, format!("deleted; erased {}", age(at, context.now))), restore)
        }
        None if workspace.suspended => (Badge(Tone::Warning, "suspended".into()), restore),
        None => {
            let question = format!(
                "Suspend {}? Its users, tokens and devices are refused until it is restored.",
                workspace.name
            );
            (
                Badge(Tone::Good, "open".into()),
                Button::new("Suspend", "suspend", id).confirming(question),
            )
        }
    };
    [
        Cell::Link(workspace.name.clone(), with_query("/workspaces", [("id", id)])),
        Cell::Badge(state),
        Cell::buttons([button]),
    ]
}

async fn act(context: &PageContext, path: &str, edited: Uuid) -> Reply<Notice> {
    let api = &context.api;
    let typed = &context.form;
    let done = match typed.get("do") {
        "rename" => api.put(path, &json!({"name": typed.get("name")})).await,
        "invite" => {
            return send_invitation(
                api,
                &json!({"email": typed.get("email"), "role": "admin", "workspaceId": edited}),
            )
            .await;
        }
        "add" => {
            let added: Created =
                api.post("workspaces", &json!({"name": typed.get("name")})).await?;
            let notice = Notice::done("The workspace is added. Invite its first admin.");
            return Err(
                context.redirect_done(&with_query("/workspaces", [("id", added.id)]), notice)
            );
        }
        "suspend" => api.post_command(&format!("workspaces/{}/suspension", typed.id()?), &()).await,
        "restore" => {
            api.post_command(&format!("workspaces/{}/restoration", typed.id()?), &()).await
        }
        "delete" => {
            api.delete(&with_query(path, [("confirm", typed.get("confirm"))])).await?;
            let next = if context.me.instance_admin { "/workspaces" } else { "/account" };
            return Err(context.redirect_done(
                next,
                Notice::done("The workspace is closed, and will be erased in 7 days."),
            ));
        }
        _ => Err(Failure::no_such_action()),
    };
    done.map(Notice::from)
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let api = &context.api;
    let id =
        context.query.get("id").parse().or_else(|_| context.workspace().map(|own| own.id.0))?;
    let path = format!("workspaces/{id}");
    let edited: Workspace = api.get(&path).await?;
    context.handle_action(act(&context, &path, id)).await?;

    let rename = Form::inline("rename", "Rename it", [Field::name().prefill(&edited.name)]);
    let confirm = Field::text("confirm", "Type its name to confirm").required().help(
        "Its tokens and devices stop working at once, and its data is erased after 7 days. Until then the instance administrator can restore it.",
    );
    let delete = Form::new("delete", "Delete the workspace", [])
        .and([Fieldset::folded("Delete it", [confirm])]);
    let invite = context.me.instance_admin.then(|| {
        Form::inline(
            "invite",
            "Invite",
            [Field::email("email", "An admin's email address").required()],
        )
        .into_block(&context)
    });
    let mut panels = vec![
        Panel::new(&edited.name, [rename.into_edit_block(&context, &path)])
            .and(invite)
            .and([delete.into_block(&context)]),
    ];
    if context.me.instance_admin {
        let all: Vec<Workspace> = api.all("workspaces").await?;
        let table = Table::new(
            ["Workspace", "State", ""],
            all.iter().map(|workspace| row(&context, workspace)),
        );
        let add = Form::inline("add", "Add a workspace", [Field::name()]).into_block(&context);
        panels.push(Panel::new("All workspaces", [Block::Table(table), add]));
    }
    Ok(Page::new(&context, "Settings", panels).with_settings_tabs(&context))
}
