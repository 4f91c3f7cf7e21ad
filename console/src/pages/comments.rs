//! Discussing an alert or a dataset, and following a dataset or a unit.

use contracts::{Role, Timestamp, UserId};
use notation::age;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::failure::Reply;
use crate::resources::Created;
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
    match parent {
        Some(id) => Form::new(
            format!("comment-{id}"),
            "Reply",
            vec![Field::area("text", "Your reply").required(), Field::hidden("parentId", id)],
        ),
        None => {
            Form::new("comment", "Comment", vec![Field::area("text", "Your comment").required()])
        }
    }
}

pub struct Discussion(Vec<Comment>);

impl Discussion {
    /// After doing what its forms ask. `subject` is a path of the API.
    pub async fn of(visit: &Visit, subject: &str) -> Reply<Self> {
        let path = format!("{subject}/comments");
        let outcome = match visit.form.get("do") {
            "delete-comment" => {
                Some(visit.api.delete(&format!("comments/{}", visit.form.id()?)).await)
            }
            action if action.starts_with("comment") => {
                Some(visit.api.tell(&path, &form(Some(Uuid::nil())).read(&visit.form)?).await)
            }
            _ => None,
        };
        outcome.map_or(Ok(()), |outcome| visit.settle(outcome))?;
        visit.list_with_buttons(Role::Engineer, &path, "comments").await.map(Self)
    }

    pub fn panel(self, visit: &Visit) -> Panel {
        let can_write = visit.can(Role::Engineer);
        let remark = |comment: Comment| {
            let is_mine = comment.author_id == Some(visit.me.id) || visit.can(Role::Admin);
            Remark {
                depth: comment.depth,
                byline: format!(
                    "{} · {}",
                    comment.author_name.as_deref().unwrap_or("Unsigned"),
                    age(comment.created_at, visit.now)
                ),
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
            Block::Text("Nobody has commented.".into())
        } else {
            Block::Thread(self.0.into_iter().map(remark).collect())
        };
        Panel::new(
            "Comments",
            [thread].into_iter().chain(can_write.then(|| form(None).shown(visit))).collect(),
        )
    }
}

/// The button to follow or to stop, after doing what it asks. `field` names the id to the API.
pub async fn following(visit: &Visit, field: &str, id: Uuid, invitation: &str) -> Reply<Block> {
    let outcome = match visit.form.get("do") {
        "follow" => Some(visit.api.tell("me/follows", &json!({field: id})).await),
        "unfollow" => Some(visit.api.delete(&format!("me/follows/{id}")).await),
        _ => None,
    };
    outcome.map_or(Ok(()), |outcome| visit.settle(outcome))?;
    let follows =
        visit.api.all::<Created>("me/follows").await?.iter().any(|follow| follow.id == id);
    Ok(Block::Buttons(vec![if follows {
        Button::new("Stop mailing me", "unfollow", id)
    } else {
        Button::new(invitation, "follow", id)
    }]))
}
