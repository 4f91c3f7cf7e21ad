//! The pages that need no session: signing in, resetting a password and taking an invitation.

use axum::http::{Method, header};
use axum::response::{IntoResponse, Redirect, Response};
use contracts::Role;
use notation::word;
use serde::Deserialize;
use serde_json::json;

use crate::failure::Reply;
use crate::view::{Block, Field, Form, Page, Panel, Tone};
use crate::visit::Call;

/// `next` if it is a page of ours. Browsers read `//` and `/\` as the start of another site.
pub fn local(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

/// Redirects to `next`, with the session's cookie as the API set or ended it.
pub fn with_session(answer: &Response, next: &str) -> Response {
    let cookie = answer.headers().get(header::SET_COOKIE);
    let cookie = cookie.map(|cookie| [(header::SET_COOKIE, cookie.clone())]);
    (cookie, Redirect::to(local(next))).into_response()
}

async fn enter(call: &Call, form: &Form, path: &str) -> Reply<Option<Response>> {
    if call.action().is_none() {
        return Ok(None);
    }
    let answer = async {
        call.api.send(Method::POST, path, form.read(&call.form)?.to_string().into()).await
    };
    Ok(call.attempt(answer.await)?.map(|answer| with_session(&answer, call.query.get("next"))))
}

fn page(call: &Call, title: &str, blocks: Vec<Block>) -> Response {
    Page::outside(title, [Panel::new("", blocks)]).answering(call).into_response()
}

pub async fn sign_in(call: Call) -> Reply<Response> {
    let fields = vec![
        Field::email("email", "Email address").required(),
        Field::secret("password", "Password", "current-password").required(),
    ];
    let form = Form::new("sign-in", "Sign in", fields);
    let entered = enter(&call, &form, "/auth/sessions").await?;
    let forgot = Block::link("I forgot my password", "/forgot-password");
    Ok(entered.unwrap_or_else(|| page(&call, "Sign in", vec![form.shown(&call), forgot])))
}

pub async fn forgot_password(call: Call) -> Reply<Response> {
    let email = Field::email("email", "Email address").required();
    let form = Form::new("reset", "Mail me a link", [email]);
    let block = match enter(&call, &form, "/auth/password-resets").await? {
        Some(_) => Block::Note(Tone::Good, "If that address has an account, a link is on its way, and lasts an hour. If none comes, ask your administrator for one.".into()),
        None => form.shown(&call),
    };
    Ok(page(&call, "Set a new password", vec![block, Block::link("Sign in", "/sign-in")]))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LinkPreview {
    purpose: String,
    email: Option<String>,
    has_account: bool,
    workspace_name: Option<String>,
    role: Option<Role>,
}

/// The page that the link of an invitation or a password reset opens.
pub async fn welcome(call: Call) -> Reply<Response> {
    let token = call.query.get("token").to_owned();
    let link: LinkPreview = call.api.post("/auth/link-previews", &json!({"token": token})).await?;
    let name = Field::text("name", "Your name").required();
    let new_password = Field::secret("password", "Choose a password", "new-password")
        .required()
        .help("10 characters or more.");
    let invited = |email: &str| {
        let workspace = link.workspace_name.as_deref().unwrap_or_default();
        format!("{email} is invited to {workspace} as {}.", word(link.role))
    };
    let (title, about, mut fields) = match &link.email {
        Some(email) if link.purpose == "reset" => (
            "Set a new password",
            format!("For {email}. It ends your other sessions."),
            vec![new_password],
        ),
        Some(email) if link.has_account => (
            "Join a workspace",
            invited(email),
            vec![Field::secret("password", "Your password", "current-password").required()],
        ),
        Some(email) => ("Welcome", invited(email), vec![name, new_password]),
        None => (
            "Welcome",
            "You will be this installation's administrator.".to_owned(),
            vec![name, Field::email("email", "Email address").required(), new_password],
        ),
    };
    fields.push(Field::hidden("token", token));
    let form = Form::new("welcome", "Continue", fields);
    let entered = enter(&call, &form, "/auth/links").await?;
    Ok(entered.unwrap_or_else(|| page(&call, title, vec![Block::Text(about), form.shown(&call)])))
}

#[cfg(test)]
mod tests {
    #[test]
    fn signing_in_leads_to_no_other_site() {
        let foreign =
            ["//example.com", "/\\example.com", "/\t/example.com", "https://example.com", ""];
        assert_eq!(foreign.map(super::local), ["/"; 5]);
        assert_eq!(super::local("/alerts?state=firing"), "/alerts?state=firing");
    }
}
