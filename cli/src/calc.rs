//! `heatbalance calc`

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use contracts::Dataset;
use platform::http::{MAX_JSON_BYTES, OtherFields, Problem, Reply, parse_json};
use serde::Deserialize;
use thermo::{CalculationType, ParameterMap, Parameters};

use crate::table;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DatasetFile {
    pub name: Option<String>,
    pub calculation_type: CalculationType,
    pub parameters: ParameterMap,
    #[serde(flatten)]
    other: OtherFields,
}

impl DatasetFile {
    pub fn read(path: &Path) -> anyhow::Result<(Self, Parameters)> {
        read_json(path).and_then(|bytes| Self::parse(&bytes)).context(path.display().to_string())
    }

    pub fn parse(bytes: &[u8]) -> anyhow::Result<(Self, Parameters)> {
        let parse = || -> Reply<_> {
            let file: Self = parse_json(bytes)?;
            file.other.allow_only(&[Dataset::READ_ONLY, &["comment", "accuracies"]].concat())?;
            let parameters = Parameters::parse(file.calculation_type, &file.parameters)
                .map_err(|refusal| Problem::refused("parameters", refusal))?;
            Ok((file, parameters))
        };
        parse().map_err(|problem| anyhow!(problem.detail))
    }
}

pub fn run(path: &Path, as_json: bool) -> anyhow::Result<String> {
    let (file, parameters) = DatasetFile::read(path)?;
    let balance = parameters.balance();
    if as_json {
        return Ok(serde_json::to_string_pretty(&balance.report())?);
    }
    let title = match file.name {
        Some(name) => {
            format!("{} ({})", name.replace(char::is_control, " "), file.calculation_type)
        }
        None => file.calculation_type.to_string(),
    };
    Ok(table::render(&title, &balance))
}

pub fn read_json(path: &Path) -> anyhow::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_JSON_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_JSON_BYTES,
        "over {} KiB, which no dataset or group is",
        MAX_JSON_BYTES >> 10
    );
    Ok(bytes)
}
