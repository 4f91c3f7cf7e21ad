//! Lays runs out as rows of a table. A column is named by its path in the run's JSON.

use domain::Run;
use serde_json::Value;
use spreadsheet::Cell;
use thermo::{InputSet, Item, Report, Side};

type Figure = fn(&Report) -> Option<f64>;

const EFFICIENCIES: [(&str, Figure); 3] = [
    ("efficiency", |result| result.efficiency),
    ("efficiencyLhv", |result| result.efficiency_lhv),
    ("combustionEfficiency", |result| result.combustion_efficiency),
];
const FURTHER: [(&str, Figure); 5] = [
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
        columns.extend(FURTHER.map(|(name, _)| name.to_owned()));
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
        row.extend(FURTHER.map(|(_, figure)| figure(result).into()));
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
