//! The page of a workspace's members, invitations and API tokens.

use contracts::{Role, Timestamp};
use notation::{age, api_name};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::api::{Api, Created, Failure, Reply};
use crate::request::PageContext;
use crate::view::{Block, Button, Cell, Field, Form, Page, Panel, Table};

const ROLES: [&str; 3] = ["viewer", "engineer", "admin"];

#[derive(Deserialize)]
struct Member {
    id: Uuid,
    name: String,
    email: Option<String>,
    role: Role,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Invitation {
    id: Uuid,
    email: Option<String>,
    role: Option<Role>,
    expires_at: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Token {
    id: Uuid,
    workspace_id: contracts::WorkspaceId,
    name: String,
    role: Role,
    created_at: Timestamp,
}

fn member_row(api: &Api, member: Member, can_change: bool) -> [Cell; 3] {
    let roles = ROLES
        .into_iter()
        .filter(|role| *role != api_name(member.role))
        .map(|role| Button::new(format!("Make {role}"), role, member.id));
    let question = format!("Remove {}? Their tokens end too.", member.name);
    let buttons = roles.chain([Button::new("Remove", "remove", member.id).confirming(question)]);
    let buttons = buttons.filter(|_| can_change).map(|button| button.with_etag(api, "members"));
    let buttons = Cell::buttons(buttons);
    let who = Cell::TwoLines(member.name, member.email.unwrap_or_default());
    [who, Cell::Text(api_name(member.role)), buttons]
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let api = &context.api;
    let role = || Field::words("role", "Role", &ROLES);
    let email = Field::email("email", "Email address").required();
    let invite = Form::inline("invite", "Invite", [email, role()]);
    let issue = Form::inline("issue", "Make a token", [Field::name(), role()]);
    let mut panels = Vec::new();
    if let Some(action) = context.action() {
        let outcome = async {
            let typed = &context.form;
            let removed = match action {
                "invite" => return api.post::<Created>("invitations", &invite.read(typed)?).await,
                "issue" => return api.post("tokens", &issue.read(typed)?).await,
                role if ROLES.contains(&role) => {
                    let path = format!("members/{}", typed.id()?);
                    api.put(&path, &json!({"role": role})).await?;
                    return Err(context.redirect_done());
                }
                "remove" => "members",
                "withdraw" => "invitations",
                "revoke" => "tokens",
                _ => return Err(Failure::no_such_action()),
            };
            context.delete_item(removed).await.and(Err(context.redirect_done()))
        }
        .await;
        if let Some(created) = context.catch_refusal(outcome)? {
            let caption = match action {
                "invite" => {
                    "The invitation's link. It is mailed if there is a shared mail channel; otherwise hand it over."
                }
                _ => "The token. It is shown only this once, and ends if you leave the workspace.",
            };
            let secret = created.secret.ok_or_else(|| context.redirect_done())?;
            panels.push(Panel::new("", [Block::Copy(caption.into(), secret)]));
        }
    }

    let is_admin = context.can(Role::Admin);
    let members = context.list_with_buttons(Role::Admin, "members", "members").await?;
    let rows = members.into_iter().map(|member| member_row(api, member, is_admin));
    let members = Table::new(["Member", "Role", ""], rows);
    let roles = "A viewer reads. An engineer also sets units up and works with alerts. An admin also manages members, tokens and channels.";
    panels.push(Panel::new("Members", [Block::Table(members), Block::text(roles)]));
    if is_admin {
        let invitations = api.all::<Invitation>("invitations").await?.into_iter().map(|one| {
            [
                Cell::optional(one.email),
                Cell::Text(api_name(one.role)),
                Cell::Text(age(one.expires_at, context.now)),
                Cell::Buttons(vec![Button::new("Withdraw", "withdraw", one.id)]),
            ]
        });
        let tokens = api.all_with_etags::<Token>("tokens", "tokens").await?;
        // An instance administrator is given the tokens of every workspace.
        let workspace = context.workspace.as_ref().map(|workspace| workspace.id);
        let own = tokens.into_iter().filter(|token| Some(token.workspace_id) == workspace);
        let tokens = own.map(|token| {
            let revoke = Button::new("Revoke", "revoke", token.id)
                .with_etag(api, "tokens")
                .confirming("Revoke this token? Whatever uses it stops working.");
            [
                Cell::Text(token.name),
                Cell::Text(api_name(token.role)),
                Cell::Text(age(token.created_at, context.now)),
                Cell::Buttons(vec![revoke]),
            ]
        });
        let invitations =
            Table::new(["To", "Role", "Ends", ""], invitations).or_empty_text("None is open.");
        let tokens = Table::new(["Name", "Role", "Made", ""], tokens)
            .or_empty_text("None. A program needs one to use the API.");
        panels.push(Panel::new("Invitations", [invitations, invite.into_block(&context)]).half());
        panels.push(Panel::new("API tokens", [tokens, issue.into_block(&context)]).half());
    }
    Ok(Page::new(&context, "Settings", panels).with_settings_tabs(&context))
}
