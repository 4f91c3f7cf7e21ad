//! Streams every run that passes a filter as one table.

use std::sync::Arc;

use axum::response::Response;
use spreadsheet::{Format, download};
use thermo::{Input, InputSet};

use crate::Runs;
use crate::model::{Filter, Position};
use crate::query::history;
use crate::query::table::RunTable;
use crate::store::configurations;

const RUNS_AT_ONCE: usize = 1000;

pub async fn export(runs: Arc<Runs>, filter: Filter, format: Format) -> anyhow::Result<Response> {
    let table = RunTable { inputs: inputs_of(&runs, &filter).await?, has_ids: true };
    download("runs", format, &table.columns(), |mut sheet| async move {
        let mut after = None;
        loop {
            let page = history::list(&runs, &filter, after, RUNS_AT_ONCE).await?;
            for run in &page {
                sheet.add(&table.row(run)).await?;
            }
            after = page.get(RUNS_AT_ONCE - 1).map(Position::of);
            if after.is_none() {
                return Ok(sheet);
            }
        }
    })
}

/// The inputs that the filter's group has ever had. Without a group it is all, as a manual run may
/// have any.
async fn inputs_of(runs: &Runs, filter: &Filter) -> anyhow::Result<InputSet> {
    let Some(group) = filter.group else { return Ok(Input::ALL.iter().copied().collect()) };
    let mut inputs = InputSet::default();
    for key in configurations::keys_of_group(runs.pool(), filter.workspace, group).await? {
        inputs = inputs | runs.catalogue.get(key).await?.inputs();
    }
    Ok(inputs)
}
