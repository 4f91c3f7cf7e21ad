//! The list of datasets, with the units that use each.

use domain::Dataset;
use notation::type_label;

use crate::api::{Group, Reply};
use crate::request::PageContext;
use crate::view::{Cell, Page, Panel, Table};

pub async fn page(context: PageContext) -> Reply<Page> {
    let (datasets, groups): (Vec<Dataset>, Vec<Group>) =
        tokio::try_join!(context.api.all("datasets"), context.api.all("groups"))?;
    let row = |dataset: &Dataset| {
        let users =
            Some(Group::names(Group::using(&groups, dataset.id))).filter(|names| !names.is_empty());
        [
            Cell::Link(dataset.name.clone(), format!("/datasets/{}", dataset.id)),
            Cell::text(type_label(dataset.calculation_type)),
            Cell::Text(users.unwrap_or("No unit".into())),
        ]
    };
    let table = Table::new(["Dataset", "Type", "Used by"], datasets.iter().map(row))
        .or_empty_text("There is none yet.");
    Ok(Page::new(&context, "Datasets", [Panel::new("", [table])])
        .with_subtitle("A dataset holds the constants of one unit, or of several that are alike."))
}
