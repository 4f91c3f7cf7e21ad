//! Recognises imports: uploaded files that can be undone, or replaced by the same file read with other options.

use axum::http::HeaderMap;
use contracts::{Import, Timestamp};
use decode::Readings;
use domain::{ImportedFile, LIVE_SECONDS};
use percent_encoding::percent_decode;
use platform::secrets;

const MAX_NAME_CHARS: usize = 200;
/// A file that starts within this time and has live readings is a data logger's growing file, not an import.
const LOGGER_SECONDS: i32 = 2 * 86_400;
/// The options that change what a file's bytes mean. Another `sheet` makes it another file instead.
const OPTIONS: [&str; 4] = ["dateOrder", "decimal", "charset", "timeZone"];

/// Describes the request's file if it is an import. `query` is the request's, and `zone` the group's.
pub fn identify(
    headers: &HeaderMap,
    query: &str,
    zone: Option<&str>,
    body: &[u8],
    readings: &Readings,
    now: Timestamp,
) -> Option<ImportedFile> {
    let header = |name| headers.get(name).map(|value| value.as_bytes());
    let is_declared = header(Import::NAME_HEADER).or(header(Import::HASH_HEADER)).is_some();
    let is_live = || {
        readings.latest() >= Some(now.minus_seconds(LIVE_SECONDS))
            && readings.earliest() >= Some(now.minus_seconds(LOGGER_SECONDS))
    };
    if !is_declared && (!readings.is_file || is_live()) {
        return None;
    }
    let options = header(Import::OPTIONS_HEADER).unwrap_or(query.as_bytes());
    let option = |wanted: &str| {
        let given = form_urlencoded::parse(options).find(|(name, _)| name == wanted);
        given
            .map(|(_, value)| value.into_owned())
            .or(zone.filter(|_| wanted == "timeZone").map(str::to_owned))
    };
    let given_hash = header(Import::HASH_HEADER).and_then(|text| hex::decode(text).ok());
    let content_hash = given_hash.unwrap_or_else(|| secrets::hash(body).into());
    let name = header(Import::NAME_HEADER).map(|name| {
        let name = percent_decode(name).decode_utf8_lossy();
        name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect()
    });
    Some(ImportedFile {
        name,
        hash: secrets::hash(
            [content_hash, option("sheet").unwrap_or_default().into_bytes()].concat(),
        ),
        options_hash: secrets::hash(OPTIONS.map(|name| option(name).unwrap_or_default()).join("&")),
    })
}
