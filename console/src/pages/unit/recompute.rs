//! Starts a recomputation, and asks first if good runs would become incomplete or implausible.

use contracts::{RecomputationPreview, Timestamp};
use notation::number;
use serde::Serialize;

use crate::api::{Api, Failure, Group, Reply};
use crate::request::PageContext;
use crate::view::{Block, Field, Form, Tone};

/// The action of [`form`].
pub const ASK: &str = "recompute";
/// The action of the form that confirms a recomputation.
pub const CONFIRM: &str = "confirm";
const VERSION: &str = "datasetVersion";

pub fn form() -> Form {
    let fields = vec![
        Field::date("from", "From"),
        Field::date("to", "Until"),
        Field::number(VERSION, "Dataset version").hint("The newest"),
    ];
    Form::inline(ASK, "Recompute", fields)
}

fn effect(preview: &RecomputationPreview) -> String {
    let about = if preview.is_estimate { "about " } else { "" };
    let [good, spoiled, mended] =
        [preview.good, preview.spoiled, preview.mended].map(|count| number(count as f64));
    let harm = match preview.spoiled {
        0 => format!("Recomputing spoils none of the {about}{good} good runs of that time."),
        _ => format!(
            "Recomputing would spoil {about}{spoiled} of the {good} good runs of that time: they would become incomplete or implausible."
        ),
    };
    match preview.mended {
        0 => harm,
        _ => format!("{harm} Runs that would become good: {about}{mended}."),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub dataset_version: Option<i32>,
}

impl Request {
    /// Reads the request from [`form`], or from the confirmation.
    pub fn typed(context: &PageContext, group: &Group) -> Reply<Self> {
        let version = context.form.given(VERSION).map(str::parse).transpose();
        Ok(Self {
            from: context.form.time("from", &group.zone())?,
            to: context.form.time("to", &group.zone())?,
            dataset_version: version
                .map_err(|_| Failure::invalid(VERSION, "give the number of a version"))?,
        })
    }

    pub async fn start(&self, api: &Api, group: &Group) -> Reply<()> {
        api.post_command(&group.path("/recomputations"), self).await
    }

    /// Previews the effect on good runs. It starts if it spoils none, and asks otherwise.
    pub async fn start_or_ask(&self, api: &Api, group: &Group) -> Reply<Vec<Block>> {
        let preview: RecomputationPreview =
            api.post(&group.path("/recomputation-previews"), self).await?;
        if preview.spoiled == 0 {
            self.start(api, group).await?;
            let text = format!("{} Its runs are being recomputed.", effect(&preview));
            return Ok(vec![Block::Note(Tone::Good, text)]);
        }
        let fields = [
            self.from.map(|at| Field::hidden("from", at)),
            self.to.map(|at| Field::hidden("to", at)),
            self.dataset_version.map(|version| Field::hidden(VERSION, version)),
        ];
        let advice = "Nothing has been recomputed. Most often the older readings lack a key that is bound now: add their key as an alternative, or recompute a shorter range.";
        Ok(vec![
            Block::Note(Tone::Warning, effect(&preview)),
            Block::text(advice),
            Block::Form(Form::new(CONFIRM, "Recompute all the same", fields.into_iter().flatten())),
            Block::link("Keep the runs as they are", group.page("/setup")),
        ])
    }
}
