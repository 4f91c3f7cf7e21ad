//! The Set-up tab: a unit's bindings, and recomputing its history.

use contracts::{Role, Timestamp};
use domain::Dataset;
use notation::{Zone, age};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{Unit, recompute};
use crate::api::{Failure, Group, Named, Reply, choices};
use crate::forms::bindings::{self, Purpose};
use crate::request::{Id, PageContext};
use crate::view::{Badge, Block, Button, Cell, Field, Form, Link, Page, Panel, Table, Tone};

const RECOMPUTATIONS_SHOWN: usize = 5;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recomputation {
    id: Uuid,
    from: Option<Timestamp>,
    to: Option<Timestamp>,
    dataset_version: i32,
    status: String,
    progress: f64,
    cause: Option<String>,
    created_at: Timestamp,
}

fn group_form(
    context: &PageContext,
    group: &Group,
    datasets: &[Named],
    dataset: Option<&Dataset>,
) -> Form {
    let fields = vec![
        Field::name(),
        Field::select("datasetId", "Dataset", choices(datasets))
            .or_none("None: keep its readings for later"),
        Field::text("timeZone", "Time zone")
            .help("Such as Europe/Berlin. For times without an offset, and for its days."),
        Field::number("maxAgeSeconds", "Fresh for, in seconds").hint("By its pace").help(
            "How long a value and its run hold. Leave it empty, and each holds as long as its source's pace suggests.",
        ),
    ];
    let mut held = json!(group);
    held["maxAgeSeconds"] = json!((!group.follows_pace).then_some(group.max_age_seconds));
    let form = Form::new("save", "Save", fields).prefill(&held).with_class("rows");
    let Some(dataset) = dataset else { return form };
    let unit_type = dataset.calculation_type;
    bindings::add_rows(form, unit_type, &group.bindings, &context.form, Purpose::SetUp)
}

fn progress(context: &PageContext, all: &[Recomputation], zone: &Zone) -> Block {
    let row = |one: &Recomputation| {
        let [from, to] = [(one.from, "the first reading"), (one.to, "the last")]
            .map(|(at, open)| at.map_or(open.to_owned(), |at| zone.time(at)));
        let range = format!("From {from} to {to}, with version {}", one.dataset_version);
        let tone = match one.status.as_str() {
            "done" => Tone::Good,
            "failed" => Tone::Bad,
            _ => Tone::Plain,
        };
        let stop = (tone == Tone::Plain && context.can(Role::Engineer))
            .then(|| Button::new("Stop", "stop", one.id));
        [
            Cell::Text(age(one.created_at, context.now)),
            Cell::TwoLines(range, one.cause.clone().unwrap_or_default()),
            Cell::Badge(Badge(tone, one.status.clone())),
            Cell::Progress(one.progress),
            Cell::buttons(stop),
        ]
    };
    let rows = all.iter().rev().take(RECOMPUTATIONS_SHOWN).map(row);
    Table::new(["Started", "Range", "Status", "Progress", ""], rows)
        .or_empty_text("Nothing has been recomputed.")
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let unit = Unit::load(&context, id).await?;
    let group = &unit.group;
    let zone = unit.group.zone();
    let api = &context.api;
    let dataset = group.dataset(api).await?;
    let datasets: Vec<Named> = api.all("datasets").await?;
    let form = group_form(&context, group, &datasets, dataset.as_ref());

    let mut panels = Vec::new();
    if context.action() == Some(recompute::ASK) {
        let outcome =
            async { recompute::Request::typed(&context, group)?.start_or_ask(api, group).await };
        let blocks = context.catch_refusal(outcome.await)?;
        panels.extend(blocks.map(|blocks| Panel::new("Recomputation", blocks)));
    } else {
        let change = async {
            match context.action() {
                Some("save") => {
                    let mut body = form.read(&context.form)?;
                    body["bindings"] = match dataset {
                        Some(_) => json!(bindings::bindings(&body)?),
                        None => json!(group.bindings),
                    };
                    api.put(&group.path(""), &body).await
                }
                Some(recompute::CONFIRM) => {
                    recompute::Request::typed(&context, group)?.start(api, group).await
                }
                Some("stop") => context.delete_item("recomputations").await,
                Some("delete") => {
                    api.delete(&group.path("")).await.and(Err(Failure::Redirect("/".into())))
                }
                _ => Err(Failure::no_such_action()),
            }
        };
        context.handle_action(change).await?;
    }

    let constants = dataset.map(|dataset| {
        let text = format!("Its constants: {}, version {}", dataset.name, dataset.version);
        Link::new(text, format!("/datasets/{}", dataset.id))
    });
    let about = "Give each measured input the key that its readings carry. What is not measured comes from the dataset. Of a key and its alternatives, the newest fresh value serves; clear a key to remove it. A change applies to new readings.";
    let can_change = context.can(Role::Engineer);
    let links = Block::Links(Vec::from_iter(constants));
    let form = form.editable_if(can_change).into_edit_block(&context, &group.path(""));
    panels.push(Panel::new("What is measured", [Block::text(about), links, form]));
    if can_change {
        let about = "This replaces the runs of the range with those of today's bindings and dataset. Without dates it takes the whole history. If good runs would be spoiled, you are asked first.";
        let form = recompute::form().into_block(&context);
        panels.push(Panel::new("Apply the set-up to history", [Block::text(about), form]));
    }
    let recomputations = api.all(&group.path("/recomputations")).await?;
    panels.push(Panel::new("Recomputations", [progress(&context, &recomputations, &zone)]).live());
    if can_change {
        let delete =
            Button::new("Delete this unit", "delete", id).with_etag(api, "groups").confirming(
                "Delete this unit? Its devices' tokens stop working, and it leaves the console.",
            );
        panels.push(Panel::new("", [Block::button(delete)]).bare());
    }
    Ok(unit.page(&context, panels))
}
