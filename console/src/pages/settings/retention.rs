//! The page for how long readings and runs are kept. A change is saved only after its preview.

use contracts::{ExpiringRuns, RetentionPreview, RetentionSetting, Timestamp};
use notation::{Zone, age, number};
use serde::Deserialize;
use serde_json::json;

use crate::api::{Failure, Reply, with_query};
use crate::request::PageContext;
use crate::view::{Block, Cell, Field, Form, Page, Panel, Table, Tone};

const DAYS: &str = "retentionDays";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Workspace {
    name: String,
    #[serde(flatten)]
    retention: RetentionSetting,
    retention_preview: String,
    removed_before: Option<Timestamp>,
}

fn in_utc(at: Timestamp) -> String {
    format!("{} UTC", Zone::named(None).time(at))
}

fn state(workspace: &Workspace, now: Timestamp) -> Vec<Block> {
    let setting = workspace.retention;
    let mut blocks = vec![Block::Text(match setting.days_in_force {
        Some(days) => format!("Readings and runs are kept for {days} days. Summaries stay."),
        None => "Everything is kept.".to_owned(),
    })];
    if let Some((days, start)) = setting.days.zip(setting.starts_at) {
        let pending = format!(
            "A retention of {days} days starts {}, at {}. Until then you can change it back.",
            age(start, now),
            in_utc(start)
        );
        blocks.push(Block::Note(Tone::Warning, pending));
    }
    blocks.extend(workspace.removed_before.map(|before| {
        let before = in_utc(before);
        Block::Text(format!(
            "Runs before {before} have been removed, so readings of that time are rejected."
        ))
    }));
    blocks
}

fn row(group: ExpiringRuns) -> [Cell; 4] {
    let zone = Zone::named(group.time_zone.as_deref());
    let about = if group.is_estimate { "about " } else { "" };
    [
        Cell::Text(group.name.unwrap_or_else(|| "A deleted unit".to_owned())),
        Cell::Number(format!("{about}{}", number(group.runs as f64))),
        Cell::Text(zone.time(group.first_at)),
        Cell::Text(zone.time(group.last_at)),
    ]
}

fn removal(preview: RetentionPreview) -> Vec<Block> {
    let Some((start, before)) = preview.starts_at.zip(preview.before) else { return Vec::new() };
    let when = format!(
        "From {} on, the readings and runs before {} are removed for good, and later ones as they age.",
        in_utc(start),
        in_utc(before)
    );
    let table = Table::new(["Unit", "Runs", "From", "To"], preview.groups.into_iter().map(row));
    let mut blocks = vec![Block::Text(when), table.or_empty_text("No unit has runs that old.")];
    if preview.manual_runs > 0 {
        blocks.push(Block::Text(format!("{} manual runs go too.", preview.manual_runs)));
    }
    blocks
}

/// Parses the days to keep. An empty field gives `None`, which keeps everything.
fn parse_days(typed: &str) -> Reply<Option<i32>> {
    let days = (!typed.is_empty()).then(|| typed.parse()).transpose();
    days.map_err(|_| Failure::invalid(DAYS, "give a whole number of days"))
}

/// What the typed setting would remove, and the form that saves it.
async fn confirmation(context: &PageContext, workspace: &Workspace, path: &str) -> Reply<Panel> {
    let typed = context.query.get(DAYS);
    let (mut blocks, submit) = match parse_days(typed)? {
        Some(days) => {
            let preview = with_query(&workspace.retention_preview, [(DAYS, days)]);
            (removal(context.api.get(&preview).await?), format!("Keep only {days} days"))
        }
        None => (vec![Block::text("Nothing more is removed.")], "Keep everything".into()),
    };
    let form = Form::new("save", &submit, [Field::hidden(DAYS, typed)]);
    blocks.push(form.into_edit_block(context, path));
    blocks.push(Block::link("Leave it as it is", "/retention"));
    Ok(Panel::new("What would go", blocks))
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let id = context.workspace()?.id;
    let path = format!("workspaces/{id}");
    let workspace: Workspace = context.api.get(&path).await?;
    // Only admins may read it, so it is also what keeps others off this page.
    let current: RetentionPreview = context.api.get(&workspace.retention_preview).await?;
    let change = async {
        let days = parse_days(context.form.get(DAYS))?;
        context.api.put(&path, &json!({"name": workspace.name, DAYS: days})).await?;
        Reply::<()>::Err(context.redirect_done("/retention", ()))
    };
    context.handle_action(change).await?;

    let second = if context.query.0.contains_key(DAYS) {
        context.catch_refusal(confirmation(&context, &workspace, &path).await)?
    } else {
        workspace.retention.starts_at.map(|_| Panel::new("What will go", removal(current)))
    };
    let days = Field::number(DAYS, "Days to keep")
        .hint("Everything")
        .prefill_some(workspace.retention.days);
    let form = Form::query("Preview", [days]).into_block(&context);
    let first = Panel::new("Retention", state(&workspace, context.now)).and([form]);
    let panels = [first].into_iter().chain(second);
    Ok(Page::new(&context, "Settings", panels).with_settings_tabs(&context))
}
