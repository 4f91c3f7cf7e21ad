//! Exports runs as rows of a table. A column is named by its path in the run's JSON.

use std::sync::Arc;

use axum::response::Response;
use domain::Run;
use serde_json::Value;
use spreadsheet::{Cell, Format, download};
use thermo::{Input, InputSet, Item, Report, Side};

use crate::Runs;
use crate::model::{Filter, Position};
use crate::query::history;
use crate::store::configurations;

const RUNS_AT_ONCE: usize = 1000;

type Figure = fn(&Report) -> Option<f64>;

const EFFICIENCIES: [(&str, Figure); 3] = [
    ("efficiency", |result| result.efficiency),
    ("efficiencyLhv", |result| result.efficiency_lhv),
    ("combustionEfficiency", |result| result.combustion_efficiency),
];
const OTHER_FIGURES: [(&str, Figure); 5] = [
    ("unaccounted", |result| result.unaccounted),
    ("fuelFlow", |result| result.fuel_flow),
    ("excessAir", |result| result.excess_air),
    ("evaporatedWater", |result| result.evaporated_water),
    ("specificEnergy", |result| result.specific_energy),
];

pub struct RunTable {
    pub inputs: InputSet,
    /// Whether the id columns are shown. A run that no server saved has no ids.
    pub has_ids: bool,
}

fn word(named: impl serde::Serialize) -> Cell<'static> {
    serde_json::to_value(named).map_or(Cell::Empty, |value| cell(&value))
}

fn cell(value: &Value) -> Cell<'static> {
    match value {
        Value::Null => Cell::Empty,
        Value::Number(number) => number.as_f64().into(),
        Value::String(text) => text.clone().into(),
        other => other.to_string().into(),
    }
}

impl RunTable {
    /// The names of all columns but the first, which is the time.
    pub fn columns(&self) -> Vec<String> {
        let side = |item: &Item| match item.side() {
            Side::Input => "input",
            Side::Useful => "useful",
            Side::Loss => "losses",
        };
        let mut columns = vec!["status".to_owned()];
        columns.extend(EFFICIENCIES.map(|(name, _)| name.to_owned()));
        columns.extend(Item::ALL.iter().map(|item| format!("{}.{}", side(item), item.name())));
        columns.extend(OTHER_FIGURES.map(|(name, _)| name.to_owned()));
        columns.extend(self.inputs.iter().map(|input| format!("inputs.{}", input.name())));
        let notes = ["method", "batch", "missing", "warnings", "calculationType"];
        columns.extend(notes.map(String::from));
        if self.has_ids {
            let ids = ["id", "groupId", "datasetId", "datasetVersion", "isIoT"];
            columns.extend(ids.map(String::from));
        }
        columns
    }

    pub fn row(&self, run: &Run) -> Vec<Cell<'static>> {
        let result = &run.result;
        let kilowatts = |item: &Item| {
            let side = match item.side() {
                Side::Input => &result.input,
                Side::Useful => &result.useful,
                Side::Loss => &result.losses,
            };
            side.get(item.name()).copied().into()
        };
        let mut row = vec![Cell::Time(run.timestamp), word(run.status)];
        row.extend(EFFICIENCIES.map(|(_, figure)| figure(result).into()));
        row.extend(Item::ALL.iter().map(kilowatts));
        row.extend(OTHER_FIGURES.map(|(_, figure)| figure(result).into()));
        let inputs = self.inputs.iter().map(|input| run.inputs.0.get(input.name()));
        row.extend(inputs.map(|value| value.map_or(Cell::Empty, cell)));
        row.extend([
            word(result.method),
            word(&run.batch),
            result.missing.join(" ").into(),
            result.warnings.join(" | ").into(),
            word(run.calculation_type),
        ]);
        if self.has_ids {
            row.extend([
                word(run.id),
                word(run.group_id),
                word(run.dataset_id),
                word(run.dataset_version),
                word(run.is_iot),
            ]);
        }
        row
    }
}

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

/// The inputs that the filter's group has ever had, or all inputs if it names no group.
async fn inputs_of(runs: &Runs, filter: &Filter) -> anyhow::Result<InputSet> {
    let Some(group) = filter.group else { return Ok(Input::ALL.iter().copied().collect()) };
    let mut inputs = InputSet::default();
    for key in configurations::keys_of_group(runs.pool(), filter.workspace, group).await? {
        inputs = inputs | runs.configs.get(key).await?.inputs();
    }
    Ok(inputs)
}
