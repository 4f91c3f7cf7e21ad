//! A notice: the subject, text and link that tell a person of an event.

use contracts::{Event, Fact};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{on_one_line, shortened, template};

const MAX_SUBJECT_BYTES: usize = 400;
const MAX_TEXT_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    /// The subject, on one line.
    pub subject: String,
    pub text: String,
    pub link: Option<String>,
}

/// The templates for one part of a notice: an action's own, if it has one, and the event's default.
pub struct Templates<'a> {
    pub custom: Option<&'a str>,
    pub default: &'a str,
}

pub fn data(event: &Event) -> Value {
    match &event.fact {
        Fact::WorkspaceEvent(custom) => custom.data.clone(),
        fact => json!(fact)["data"].take(),
    }
}

/// The event as templates and receivers see it.
pub fn context(event: &Event, link: Option<&str>) -> Value {
    json!({"type": event.name(), "id": event.id, "timestamp": event.timestamp, "workspaceId": event.owner_id,
        "actor": event.actor(), "data": data(event), "link": link})
}

impl Notice {
    /// Renders a notice. If a custom template fails, the default is used and the cause is added to the text.
    pub fn render(
        event: &Event,
        link: Option<String>,
        subject: Templates,
        text: Templates,
    ) -> Self {
        let context = context(event, link.as_deref());
        let mut faults = Vec::new();
        let mut render = |templates: Templates| {
            for source in templates.custom.into_iter().chain([templates.default]) {
                match template::render(source, &context, str::to_owned) {
                    Ok(rendered) => return rendered,
                    Err(fault) => faults.push(fault),
                }
            }
            String::new()
        };
        let subject = render(subject);
        let mut text = render(text);
        text.extend(faults.iter().map(|fault| format!("\n\n(The template failed: {fault})")));
        text.retain(|character| !character.is_control() || character == '\n' || character == '\t');
        Self {
            subject: shortened(&on_one_line(&subject), MAX_SUBJECT_BYTES),
            text: shortened(&text, MAX_TEXT_BYTES),
            link,
        }
    }

    /// Appends the link, for a channel that has one field. Shorten `text` first, so that the link is never cut.
    pub fn followed_by_link(&self, text: &str) -> String {
        self.link.as_ref().map_or(text.to_owned(), |link| format!("{text}\n{link}"))
    }

    /// Joins the subject and the text, unless the text begins with the subject.
    pub fn subject_and_text(&self, bytes: usize) -> String {
        match self.text.starts_with(&self.subject) {
            true => shortened(&self.text, bytes),
            false => shortened(&format!("{}\n{}", self.subject, self.text), bytes),
        }
    }
}
