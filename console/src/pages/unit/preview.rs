//! What the API finds in a file before it is imported, and the balance of its samples.

use contracts::{
    Binding, Bindings, BoundInput, Combine, Dataset, KeyName, PreviewColumn, Timestamp,
};
use decode::Verdict;
use notation::{NOTHING, number};
use serde::Deserialize;
use serde_json::json;
use thermo::{Parameters, Report};

use crate::failure::{Failure, Reply};
use crate::resources::Group;
use crate::view::{Block, Cell, Panel, Table};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    pub sample_at: Timestamp,
    pub step_seconds: Option<f64>,
    columns: Vec<PreviewColumn>,
}

impl Preview {
    /// The group's bindings or, if it has none, the first column that suggests each input.
    pub fn proposed(&self, group: &Group) -> Reply<Bindings> {
        let mut proposed = group.bindings.clone();
        for column in
            self.columns.iter().filter(|column| group.bindings.is_empty() && column.numbers > 0)
        {
            if let Some(input) = &column.suggested_input {
                // An empty unit is none of the choices, so the user must make one.
                let binding: Binding = serde_json::from_value(
                    json!({"from": column.key, "unit": column.suggested_unit.as_deref().unwrap_or_default()}),
                )?;
                proposed.entry(input.clone()).or_insert(binding);
            }
        }
        Ok(proposed)
    }

    /// The balance of the samples. A meter's total has no rate in one row, and is left out.
    pub fn trial(&self, dataset: &Dataset, group: &Group) -> Reply<Report> {
        let refused = |refusal: thermo::Refusal| {
            Failure::invalid(&format!("bindings.{}", refusal.field), refusal.cause)
        };
        let mut parameters = Parameters::parse(dataset.calculation_type, &dataset.parameters)?;
        let bound = BoundInput::all(&group.bindings, group.max_age_seconds).map_err(refused)?;
        BoundInput::check_fit(&bound, parameters.clone()).map_err(refused)?;
        for binding in bound {
            let sample =
                |key: &KeyName| self.columns.iter().find(|column| column.key == *key)?.sample;
            let samples: Vec<_> = binding.keys.iter().filter_map(sample).collect();
            let shares = if binding.combine == Combine::Mean {
                samples.len()
            } else {
                usize::from(samples.len() == binding.keys.len())
            };
            match shares {
                _ if binding.counter.is_some() || (shares == 0 && binding.optional) => {
                    parameters.remove(binding.input)
                }
                0 => parameters.mark_stale(binding.input),
                _ => parameters.measure(
                    binding.input,
                    binding.scale * samples.iter().sum::<f64>() / shares as f64,
                    &binding.unit,
                ),
            }
        }
        Ok(parameters.balance().report())
    }

    /// Each column's key with its sample.
    pub fn suggestions(&self) -> Vec<(String, String)> {
        self.columns
            .iter()
            .map(|column| (column.key.clone(), column.sample.map(number).unwrap_or_default()))
            .collect()
    }

    pub fn panel(&self) -> Panel {
        let figure = |value: Option<f64>| Cell::Number(value.map_or(NOTHING.to_owned(), number));
        let rows = self.columns.iter().map(|column| {
            [
                Cell::text(&column.key),
                figure(Some(column.numbers as f64)),
                figure(column.least),
                figure(column.sample),
                figure(column.most),
            ]
        });
        Panel::new(
            "The file's columns",
            vec![Block::Table(Table::new(["Column", "Numbers", "Least", "Sample", "Most"], rows))],
        )
    }
}
