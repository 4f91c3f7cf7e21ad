//! A file of readings: its columns are bound with a preview, and then it is imported. The browser
//! keeps the file, and sends it again with each step.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::Method;
use contracts::{Dataset, FILE_SENSOR_TYPE, Role, Timestamp};
use decode::{MAX_BODY_BYTES, Verdict};
use notation::number;
use serde_json::json;

use super::Unit;
use super::devices::Device;
use super::preview::Preview;
use crate::Console;
use crate::api::{Api, read, with_query};
use crate::failure::{Failure, Reply};
use crate::forms::bindings;
use crate::pages::balance;
use crate::resources::{Created, Group};
use crate::view::{Block, Field, Fieldset, Form, Link, Page, Panel, Tone};
use crate::visit::{Id, Visit};

const HINTS: [&str; 4] = ["dateOrder", "decimal", "charset", "sheet"];
const FILE_DEADLINE: Duration = Duration::from_secs(60);
const FAULTS_SHOWN: usize = 10;

fn hints() -> Fieldset {
    let fields = vec![
        Field::select(
            "dateOrder",
            "Dates",
            [("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first")],
        )
        .or_none("As the file shows"),
        Field::select("decimal", "Decimal mark", [("point", "Point"), ("comma", "Comma")])
            .or_none("As the file shows"),
        Field::text("charset", "Encoding").hint("UTF-8"),
        Field::text("sheet", "Sheet").hint("The one with readings"),
    ];
    Fieldset { legend: "How to read the file".into(), is_open: false, fields }
}

fn faults(verdict: &Verdict) -> Vec<Block> {
    let rows = verdict
        .rejected
        .iter()
        .map(|row| format!("Line {}: {}", row.line.unwrap_or(row.index + 1), row.reason));
    let cells = verdict.skipped.iter().map(|skipped| {
        format!("{} values of {} are left out: {}", skipped.count, skipped.key, skipped.reason)
    });
    let count = (verdict.rejected_count > 0).then(|| {
        Block::Note(
            Tone::Warning,
            format!("Rows that cannot be read, and are left out: {}.", verdict.rejected_count),
        )
    });
    count
        .into_iter()
        .chain([Block::List(rows.take(FAULTS_SHOWN).chain(cells.take(FAULTS_SHOWN)).collect())])
        .collect()
}

/// One device for all of a unit's files, so that a corrected file replaces what it corrects.
async fn device_token(api: &Api, group: &Group) -> Reply<String> {
    let devices: Vec<Device> = api.all(&group.path("/devices")).await?;
    let device: Created =
        match devices.iter().find(|device| device.sensor_type.as_deref() == Some(FILE_SENSOR_TYPE))
        {
            Some(device) => api.post(&format!("devices/{}/token", device.id), &()).await?,
            None => {
                api.post(
                    &group.path("/devices"),
                    &json!({"name": "File import", "sensorType": FILE_SENSOR_TYPE}),
                )
                .await?
            }
        };
    Ok(device.secret.unwrap_or_default())
}

async fn import(
    api: &Api,
    group: &Group,
    preview: &Preview,
    telemetry: &str,
    file: Bytes,
) -> Reply<Panel> {
    api.put(&group.path(""), group).await?;
    let range = [("from", preview.first_at), ("to", Timestamp(preview.last_at.0 + 1))];
    let had_runs = group
        .latest(api, Some(preview.last_at))
        .await?
        .is_some_and(|run| run.timestamp >= preview.first_at);
    let device = api.as_device(&device_token(api, group).await?)?;
    let verdict: Verdict = read(device.send(Method::POST, telemetry, file.into()).await?).await?;
    let mut blocks = vec![Block::Note(
        Tone::Good,
        format!(
            "{} readings are safely stored. Their runs appear as they are computed.",
            number(verdict.accepted as f64)
        ),
    )];
    // A time that has a run keeps its set-up, which is not what someone who has just mended it expects.
    if had_runs {
        api.tell(&group.path("/recomputations"), &json!({"from": range[0].1, "to": range[1].1}))
            .await?;
        blocks.push(Block::Text(
            "The unit had runs in that time already. They are being recomputed with this set-up."
                .into(),
        ));
    }
    blocks.extend(faults(&verdict));
    blocks.push(Block::Links(vec![
        Link::new("See the history", with_query(&group.page(""), range)),
        Link::new("Connect a device", group.page("/devices")),
    ]));
    Ok(Panel::new("Imported", blocks))
}

async fn steps(visit: &Visit, group: &Group, dataset: &Dataset, file: Bytes) -> Reply<Vec<Panel>> {
    let (api, zone) = (&visit.api, group.zone());
    let given = HINTS.map(|name| (name, visit.form.get(name).to_owned()));
    let previews = with_query(&group.path("/previews"), given.clone());
    let preview =
        async { read(api.send(Method::POST, &previews, file.clone().into()).await?).await }.await;
    let Some(preview): Option<Preview> = visit.attempt(preview)? else {
        let form = Form::new("reread", "Read it again", Vec::new())
            .and([Fieldset { is_open: true, ..hints() }]);
        return Ok(vec![Panel::new("", vec![Block::Form(form.retyped(&visit.form, None))])]);
    };

    // A run that ended before the next row would leave energy uncounted.
    let step = preview.step_seconds.filter(|_| group.bindings.is_empty()).unwrap_or_default().ceil()
        as i32;
    let form = Form::new(
        "preview",
        "Preview",
        vec![bindings::max_age_field(group.max_age_seconds.max(step))],
    )
    .or("import", "Import");
    let mut form =
        bindings::add_rows(form, dataset.calculation_type, &preview.proposed(group)?, &visit.form)
            .with_list(bindings::KEYS, preview.suggestions())
            .and([hints()]);
    let extent = format!(
        "{} readings from {} to {}, in {}.",
        number(preview.verdict.accepted as f64),
        zone.time(preview.first_at),
        zone.time(preview.last_at),
        zone.name()
    );
    let mut panels = vec![Panel::new(
        "The file",
        [Block::Text(extent)].into_iter().chain(faults(&preview.verdict)).collect(),
    )];

    if let Some(action @ ("preview" | "import")) = visit.action() {
        let outcome = async {
            let typed = form.read(&visit.form)?;
            let max_age_seconds = serde_json::from_value(typed["maxAgeSeconds"].clone())
                .map_err(|_| Failure::invalid("maxAgeSeconds", "give whole seconds"))?;
            let group =
                Group { bindings: bindings::bindings(&typed)?, max_age_seconds, ..group.clone() };
            let report = preview.trial(dataset, &group)?;
            if action == "import" && group.bindings.is_empty() {
                return Err(Failure::invalid("bindings", "name a column for at least one input"));
            } else if action == "import" {
                return import(api, &group, &preview, &with_query("telemetry", given), file).await;
            }
            let blocks = [balance::figures(&report, None, visit.units)]
                .into_iter()
                .chain(balance::remarks(&report));
            Ok(Panel::new(
                format!("Preview: the balance at {}", zone.time(preview.sample_at)),
                blocks.collect(),
            ))
        }
        .await;
        match visit.attempt(outcome)? {
            Some(imported) if action == "import" => return Ok(vec![imported]),
            trial => panels.extend(trial),
        }
        form = form.retyped(&visit.form, visit.refusal.get());
    } else {
        form = form.holding(
            &given.into_iter().map(|(name, hint)| (name.to_owned(), json!(hint))).collect(),
        );
    }
    let about = "Name the column of each input that is measured. These become the unit's bindings, for its devices too. Other columns are stored all the same.";
    panels.extend([
        Panel::new("Bind the columns", vec![Block::Text(about.into()), Block::Form(form)]),
        preview.panel(),
    ]);
    Ok(panels)
}

pub async fn page(Id(id): Id, visit: Visit) -> Reply<Page> {
    let unit = Unit::load(&visit, id).await?;
    let elsewhere =
        Block::Links(vec![Link::new("No file? Bind a device's keys", unit.group.page("/setup"))]);
    Ok(unit.page(
        &visit,
        vec![Panel::new("", vec![Block::Dropzone(unit.group.page("/import")), elsewhere]).bare()],
    ))
}

/// The body is the file, so the form's fields are in the query.
pub async fn take_file(
    Id(id): Id,
    State(console): State<Console>,
    request: Request,
) -> Reply<Page> {
    let (parts, body) = request.into_parts();
    let mut visit = Visit::of(&parts, &console).await?;
    visit.form = visit.query.clone();
    let group: Group = visit.api.get(&format!("groups/{id}")).await?;
    let dataset = group.dataset(&visit.api).await?.filter(|_| visit.can(Role::Engineer));
    let dataset = dataset.ok_or_else(|| {
        Failure::invalid("importing", "needs an engineer, and a unit that has a dataset")
    })?;
    let held = async {
        Some((
            console.turns.acquire().await.ok()?,
            axum::body::to_bytes(body, MAX_BODY_BYTES).await.ok()?,
        ))
    };
    let too_much = || {
        Failure::invalid(
            "the file",
            format!(
                "is over {} MiB, or came too slowly; `heatbalance import` takes any size",
                MAX_BODY_BYTES >> 20
            ),
        )
    };
    let (_turn, file) =
        tokio::time::timeout(FILE_DEADLINE, held).await.ok().flatten().ok_or_else(too_much)?;
    let panels = steps(&visit, &group, &dataset, file).await?;
    Ok(Page::new(&visit, &group.name, panels))
}
