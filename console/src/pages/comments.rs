//! The comments on an alert or a dataset, and the button that follows a dataset or a unit.

use contracts::{Role, Timestamp, UserId};
use notation::age;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::api::Created;
use crate::failure::Reply;
use crate::view::{Block, Button, Field, Form, Panel, Remark};
use crate::visit::Visit;

const DEEPEST: i32 = 6;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    id: Uuid,
    depth: i32,
    author_id: Option<UserId>,
    author_name: Option<String>,
    text: Option<String>,
    created_at: Timestamp,
}

fn form(parent: Option<Uuid>) -> Form {
    let text = |label| Field::area("text", label).required();
    let Some(id) = parent else { return Form::new("comment", "Comment", [text("Your comment")]) };
    Form::new(
        &format!("comment-{id}"),
        "Reply",
        [text("Your reply"), Field::hidden("parentId", id)],
    )
}

pub struct Discussion(Vec<Comment>);

impl Discussion {
    /// Adds or deletes a comment if asked to, and loads them all. `subject` is a path of the API.
    pub async fn of(visit: &Visit, subject: &str) -> Reply<Self> {
        let path = format!("{subject}/comments");
        let action = visit.form.get("do");
        if action == "delete-comment" {
            let path = format!("comments/{}", visit.form.id()?);
            visit.settle(visit.api.delete(&path).await)?;
        } else if action.starts_with("comment") {
            let comment = form(Some(Uuid::nil())).read(&visit.form)?;
            visit.settle(visit.api.tell(&path, &comment).await)?;
        }
        visit.list_with_buttons(Role::Engineer, &path, "comments").await.map(Self)
    }

    pub fn panel(self, visit: &Visit) -> Panel {
        let can_write = visit.can(Role::Engineer);
        let remark = |comment: Comment| {
            let is_mine = comment.author_id == Some(visit.me.id) || visit.can(Role::Admin);
            let author = comment.author_name.as_deref().unwrap_or("Unsigned");
            Remark {
                depth: comment.depth,
                byline: format!("{author} · {}", age(comment.created_at, visit.now)),
                reply: (can_write && comment.depth < DEEPEST)
                    .then(|| form(Some(comment.id)).into_sent(visit)),
                delete: (can_write && is_mine && comment.text.is_some()).then(|| {
                    Button::new("Delete", "delete-comment", comment.id)
                        .changing(&visit.api, "comments")
                        .asking("Delete this comment?")
                }),
                text: comment.text,
            }
        };
        let thread = if self.0.is_empty() {
            Block::text("Nobody has commented.")
        } else {
            Block::Thread(self.0.into_iter().map(remark).collect())
        };
        Panel::new("Comments", [thread]).and(can_write.then(|| form(None).shown(visit)))
    }
}

/// Follows or unfollows if asked to, and returns the button. `field` names the id to the API.
pub async fn following(visit: &Visit, field: &str, id: Uuid, invitation: &str) -> Reply<Block> {
    match visit.form.get("do") {
        "follow" => visit.settle(visit.api.tell("me/follows", &json!({field: id})).await)?,
        "unfollow" => visit.settle(visit.api.delete(&format!("me/follows/{id}")).await)?,
        _ => {}
    }
    let follows: Vec<Created> = visit.api.all("me/follows").await?;
    Ok(Block::button(match follows.iter().any(|follow| follow.id == id) {
        true => Button::new("Stop mailing me", "unfollow", id),
        false => Button::new(invitation, "follow", id),
    }))
}
