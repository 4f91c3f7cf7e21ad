//! The headers by which the server knows a file's parts as one import.

use std::fs::File;
use std::path::Path;

use anyhow::Context;
use contracts::Import;
use indexmap::IndexMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderMap;

use super::FileOptions;
use crate::checksum::sha256;

/// The options that were given, as a query string.
fn query(options: &FileOptions) -> serde_json::Result<String> {
    let all: IndexMap<String, Option<String>> =
        serde_json::from_value(serde_json::to_value(options)?)?;
    let given = all.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    Ok(form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}

pub fn headers(path: &Path, file: &File, options: &FileOptions) -> anyhow::Result<HeaderMap> {
    let name = match path.file_name().filter(|_| path != "-") {
        Some(name) => name.to_string_lossy(),
        None => "Standard input".into(),
    };
    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC).to_string();
    let hash = sha256(file).with_context(|| format!("cannot read {}", path.display()))?;
    let mut headers = HeaderMap::new();
    headers.insert(Import::NAME_HEADER, name.try_into()?);
    headers.insert(Import::HASH_HEADER, hash.try_into()?);
    headers.insert(Import::OPTIONS_HEADER, query(options)?.try_into()?);
    Ok(headers)
}
