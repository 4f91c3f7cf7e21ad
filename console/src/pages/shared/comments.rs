//! The comments on an alert or a dataset, and the button that follows a dataset or a unit.

use contracts::{Role, Timestamp, UserId};
use notation::age;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::api::{Created, Reply};
use crate::request::PageContext;
use crate::view::{Block, Button, Field, Form, Panel, ThreadItem};

const MAX_REPLY_DEPTH: i32 = 6;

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
    let fields = [text("Your reply"), Field::hidden("parentId", id)];
    Form::new(&format!("comment-{id}"), "Reply", fields)
}

pub struct CommentThread(Vec<Comment>);

impl CommentThread {
    /// Adds or deletes a comment if asked to, and loads them all. `subject` is a path of the API.
    pub async fn of(context: &PageContext, subject: &str) -> Reply<Self> {
        let path = format!("{subject}/comments");
        let action = context.form.get("do");
        if action == "delete-comment" {
            let path = format!("comments/{}", context.form.id()?);
            context.redirect_on_success(context.api.delete(&path).await)?;
        } else if action.starts_with("comment") {
            let comment = form(Some(Uuid::nil())).read(&context.form)?;
            context.redirect_on_success(context.api.post_command(&path, &comment).await)?;
        }
        context.list_with_buttons(Role::Engineer, &path, "comments").await.map(Self)
    }

    pub fn panel(self, context: &PageContext) -> Panel {
        let can_write = context.can(Role::Engineer);
        let item = |comment: Comment| {
            let can_delete = comment.author_id == Some(context.me.id) || context.can(Role::Admin);
            let author = comment.author_name.as_deref().unwrap_or("Unsigned");
            ThreadItem {
                depth: comment.depth,
                byline: format!("{author} · {}", age(comment.created_at, context.now)),
                reply: (can_write && comment.depth < MAX_REPLY_DEPTH)
                    .then(|| form(Some(comment.id)).with_sent_values(context)),
                delete: (can_write && can_delete && comment.text.is_some()).then(|| {
                    Button::new("Delete", "delete-comment", comment.id)
                        .with_etag(&context.api, "comments")
                        .confirming("Delete this comment?")
                }),
                text: comment.text,
            }
        };
        let thread = if self.0.is_empty() {
            Block::text("Nobody has commented.")
        } else {
            Block::Thread(self.0.into_iter().map(item).collect())
        };
        Panel::new("Comments", [thread]).and(can_write.then(|| form(None).into_block(context)))
    }
}

/// Follows or unfollows if asked to, and returns the button. `field` is the id's JSON name.
pub async fn follow_button(
    context: &PageContext,
    field: &str,
    id: Uuid,
    label: &str,
) -> Reply<Block> {
    let api = &context.api;
    match context.form.get("do") {
        "follow" => {
            context.handle_action(api.post_command("me/follows", &json!({field: id}))).await?
        }
        "unfollow" => context.handle_action(api.delete(&format!("me/follows/{id}"))).await?,
        _ => {}
    }
    let follows: Vec<Created> = api.all("me/follows").await?;
    Ok(Block::button(match follows.iter().any(|follow| follow.id == id) {
        true => Button::new("Stop mailing me", "unfollow", id),
        false => Button::new(label, "follow", id),
    }))
}
