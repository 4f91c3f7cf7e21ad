use axum::body::Body;
use axum::http::Method;
use axum::response::{IntoResponse, Redirect, Response};
use notation::word;
use serde_json::json;

use super::door::{local, with_session};
use crate::failure::{Failure, Reply};
use crate::view::{Block, Button, Cell, Field, Fieldset, Form, Page, Panel, Table};
use crate::visit::{Call, UNITS_COOKIE, Visit, preference};

pub async fn choose_units(call: Call) -> impl IntoResponse {
    let system = if call.form.get("do") == "us" { "us" } else { "si" };
    ([preference(UNITS_COOKIE, system)], Redirect::to(local(call.form.get("next"))))
}

fn deletion_form(visit: &Visit) -> Form {
    let administered =
        visit.me.workspaces.iter().filter(|workspace| workspace.role == contracts::Role::Admin);
    let consents = administered.map(|workspace| {
        Field::check(
            format!("workspaces.{}", workspace.id),
            format!("Delete {} too, with all its data, if I am its only member", workspace.name),
        )
    });
    let fields = consents
        .chain([Field::secret("password", "Your password", "current-password").required()])
        .collect();
    Form::new("delete", "Delete my account", Vec::new()).and([Fieldset {
        legend: "This cannot be undone".into(),
        is_open: false,
        fields,
    }])
}

pub async fn page(visit: Visit) -> Reply<Response> {
    let name = Form::new(
        "rename",
        "Save",
        vec![Field::text("name", "Name").required().holding(&visit.me.name)],
    );
    let secrets = vec![
        Field::secret("password", "Present password", "current-password").required(),
        Field::secret("newPassword", "New password", "new-password").required(),
    ];
    let password = Form::new("password", "Change the password", secrets);
    let phone = Form::new(
        "phone",
        "Send me a code",
        vec![Field::text("phone", "Number").hint("+49 151 2345678").required()],
    )
    .classed("inline");
    let code = Form::new("confirm", "Confirm", vec![Field::text("code", "Code").required()])
        .classed("inline");
    let deletion = deletion_form(&visit);

    if let Some(action) = visit.action() {
        let (api, typed) = (&visit.api, &visit.form);
        if action == "sign-out" {
            return Ok(with_session(
                &api.send(Method::DELETE, "me/session", Body::empty()).await?,
                "/sign-in",
            ));
        }
        let outcome = async {
            match action {
                "rename" => api.put("me", &name.read(typed)?).await,
                "password" => api.put("me/password", &password.read(typed)?).await,
                "phone" => api.put("me/phone", &phone.read(typed)?).await,
                "confirm" => api.tell("me/phone/confirmation", &code.read(typed)?).await,
                "forget-phone" => api.delete("me/phone").await,
                "delete" => {
                    let read = deletion.read(typed)?;
                    let doomed: Vec<_> = read["workspaces"]
                        .as_object()
                        .into_iter()
                        .flatten()
                        .filter(|(_, agreed)| **agreed == true)
                        .map(|(id, _)| id)
                        .collect();
                    api.tell(
                        "me/deletion",
                        &json!({"password": read["password"], "deleteWorkspaces": doomed}),
                    )
                    .await?;
                    Err(Failure::GoTo("/sign-in".into()))
                }
                _ => Err(Failure::no_such_action()),
            }
        }
        .await;
        visit.settle(outcome)?;
    }

    let workspaces = visit.me.workspaces.iter().map(|workspace| {
        let state = if workspace.closed { ", closed" } else { "" };
        [
            Cell::Link(workspace.name.clone(), format!("/?workspace={}", workspace.id)),
            Cell::Text(word(workspace.role) + state),
        ]
    });
    let phone_blocks = match &visit.me.phone {
        Some(number) => vec![
            Block::Text(format!("Alerts by SMS go to {number}.")),
            Block::Buttons(vec![Button::new("Remove it", "forget-phone", "")]),
        ],
        None => vec![
            Block::Text("A number gets alerts once you have confirmed it.".into()),
            phone.shown(&visit),
            code.shown(&visit),
        ],
    };
    let panels = vec![
        Panel::new(
            "Profile",
            vec![
                name.editing(&visit, "me"),
                Block::Buttons(vec![Button::new("Sign out", "sign-out", "")]),
            ],
        )
        .half(),
        Panel::new(
            "Workspaces",
            vec![
                Table::new(["Open", "Role"], workspaces)
                    .or_say("You are in none. An admin can invite you."),
            ],
        )
        .half(),
        Panel::new("Password", vec![password.shown(&visit)]).half(),
        Panel::new("Phone", phone_blocks).half(),
        Panel::new("Delete my account", vec![deletion.shown(&visit)]),
    ];
    Ok(Page::new(&visit, "My account", panels).under(&visit.me.email).into_response())
}
