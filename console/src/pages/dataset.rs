//! A unit's constants, and how they have changed.

use contracts::{Dataset, Role};
use indexmap::IndexMap;
use notation::{NOTHING, Units, age, input_label, input_value, type_label};
use serde_json::json;

use super::comments::{self, Discussion};
use crate::failure::Reply;
use crate::forms::constants::{self, Constants, Purpose};
use crate::resources::Group;
use crate::view::{Block, Cell, Field, Form, Link, Page, Panel, Table};
use crate::visit::{Id, Visit};

/// By their labels. Numbers keep every digit, so that no change hides in the rounding.
fn entries(dataset: &Dataset) -> IndexMap<String, String> {
    let exact = |name: &str, value: &serde_json::Value| match (
        value.as_f64(),
        thermo::Input::named(name),
    ) {
        (Some(number), Ok(input)) => input.declaration().quantity.with_unit(number),
        _ => input_value(name, value, Units::Si),
    };
    let heading = [
        ("Name".to_owned(), dataset.name.clone()),
        ("Type".to_owned(), type_label(dataset.calculation_type).to_owned()),
    ];
    let constants =
        dataset.parameters.0.iter().map(|(name, value)| (input_label(name), exact(name, value)));
    let accuracies =
        dataset.accuracies.0.iter().map(|(name, value)| {
            (format!("Accuracy of {}", input_label(name)), exact(name, value))
        });
    heading.into_iter().chain(constants).chain(accuracies).collect()
}

fn history(visit: &Visit, versions: &[Dataset]) -> Block {
    let mut rows = Vec::new();
    for (index, version) in versions.iter().enumerate().rev() {
        let heading = Cell::Two(
            format!("Version {}, {}", version.version, age(version.updated_at, visit.now)),
            version.comment.clone().unwrap_or_default(),
        );
        rows.push((true, [heading, Cell::text(""), Cell::text("")]));
        let (before, after) = (
            index.checked_sub(1).map(|earlier| entries(&versions[earlier])).unwrap_or_default(),
            entries(version),
        );
        let labels = after.keys().chain(before.keys().filter(|label| !after.contains_key(*label)));
        rows.extend(labels.filter(|label| before.get(*label) != after.get(*label)).map(|label| {
            let [was, is] = [&before, &after]
                .map(|side| Cell::text(side.get(label).map_or(NOTHING, String::as_str)));
            (false, [Cell::text(label), was, is])
        }));
    }
    Block::Table(Table::with_totals(["", "Was", "Became"], rows))
}

pub async fn page(Id(id): Id, visit: Visit) -> Reply<Page> {
    let path = format!("datasets/{id}");
    let dataset: Dataset = visit.api.get(&path).await?;
    let inputs = Constants {
        unit_type: dataset.calculation_type,
        values: &dataset.parameters,
        units: visit.units,
        purpose: Purpose::Dataset,
    };
    let fields = vec![
        Field::text("name", "Name").required().holding(&dataset.name),
        Field::text("comment", "Why it changes"),
    ];
    let form = Form::new("save", "Save as a new version", fields)
        .and(inputs.fieldsets())
        .and([inputs.accuracies(&dataset.accuracies)]);

    let following =
        comments::following(&visit, "datasetId", id, "Mail me its new versions").await?;
    let discussion = Discussion::of(&visit, &path).await?;
    if visit.action() == Some("save") {
        let outcome = async {
            let typed = form.read(&visit.form)?;
            let accuracies = typed.get("accuracies").cloned().unwrap_or(json!({}));
            let draft = json!({
                "name": typed["name"], "comment": typed["comment"], "calculationType": dataset.calculation_type,
                "parameters": constants::parameters(&typed)?, "accuracies": accuracies,
            });
            visit.api.put(&path, &draft).await
        }.await;
        visit.settle(outcome)?;
    }

    let groups: Vec<Group> = visit.api.all("groups").await?;
    let users = groups
        .iter()
        .filter(|group| group.dataset_id == Some(dataset.id))
        .map(|group| Link::new(format!("Set-up of {}", group.name), group.page("/setup")));
    let about = "A new version applies to new readings. To apply it to history, recompute under the unit's set-up.";
    let panels = vec![
        Panel::new(
            "Constants",
            vec![
                Block::Text(about.into()),
                Block::Links(users.collect()),
                form.only_to_read_unless(visit.can(Role::Engineer)).editing(&visit, &path),
            ],
        ),
        Panel::new(
            "Versions",
            vec![history(&visit, &visit.api.all(&format!("{path}/versions")).await?), following],
        )
        .half(),
        discussion.panel(&visit).half(),
    ];
    Ok(Page::new(&visit, &dataset.name, panels).under(format!(
        "Dataset of a {} · version {}",
        type_label(dataset.calculation_type).to_lowercase(),
        dataset.version
    )))
}
