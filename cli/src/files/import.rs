//! `heatbalance import`: reads a file locally, by the server's rules, and sends it in parts.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use contracts::{Import, LogId, ReceiptStatus, Value};
use decode::{GroupContext, Part, Rejected};
use indexmap::IndexMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderMap;

use super::device_client::DeviceClient;
use super::progress::Progress;
use super::summary::FileSummary;
use super::{FileOptions, interruption, open, read, survey};
use crate::checksum::sha256;

const RECEIPT_PAUSE: Duration = Duration::from_millis(100);
/// How long to wait for a receipt. Accepted readings are durable, even with no calculator running.
const MAX_QUEUED_WAIT: Duration = Duration::from_secs(30);
const TAKING_BACK: &str = "To take this file back, press \"Take back\" on the unit's Import page or the shared device's page, or find it in \
    GET /api/v1/groups/{id}/imports and send DELETE /api/v1/imports/{id}.\n\
    Importing it again with another --date-order, --time-zone or --decimal replaces it.";

pub fn run(path: &Path, url: &str, is_dry: bool, options: FileOptions) -> anyhow::Result<String> {
    let server = DeviceClient::new(url)?;
    let setup = server.setup()?;
    let context = GroupContext::new(&setup.device)?;
    let source = open(path)?;
    let headers = import_headers(path, &source, &options)?;
    let file = survey(path, source, &context, options, setup.present)?;

    let progress = Progress::new(if is_dry { "Reading" } else { "Sending" }, file.rows);
    let accepted =
        if is_dry { Default::default() } else { interruption::report_accepted(TAKING_BACK)? };
    let mut summary = FileSummary::default();
    let mut log_ids = Vec::new();
    // The server can still refuse a reading that the retention horizon has just passed.
    let mut refused = 0;
    let mut first_refusal = None;
    let mut verdict = read(path, &file, |readings, rows| {
        for part in readings.parts() {
            summary.add(&part)?;
            if !is_dry {
                let answer =
                    server.send(&headers, &as_json(&part)?, |warning| progress.warn(warning))?;
                accepted.fetch_add(answer.accepted, Relaxed);
                refused += part.readings.len() - answer.accepted;
                first_refusal = first_refusal.take().or(answer.rejected.into_iter().next());
                log_ids.extend(answer.log_id);
            }
        }
        progress.advance_to(rows);
        Ok(())
    })?;
    drop(progress);
    verdict.accepted -= refused;
    verdict.rejected_count += refused;
    verdict.rejected.extend(first_refusal.map(|refusal| Rejected { line: None, ..refusal }));

    let bindings = summary.bindings(&file, &setup.device.bindings);
    if is_dry {
        let outcome = summary.outcome(&verdict, "Readings found");
        return Ok(format!("{bindings}\n{outcome}\nThis was a dry run: nothing was sent."));
    }
    let mut ending = await_runs(&server, &log_ids)?.to_owned();
    if setup.device.is_shared {
        ending += "\nThis is a shared device: only the units that bind its columns get runs. Pick them on the device's page.";
    } else if setup.device.bindings.is_empty() {
        ending += "\nThe group has no bindings, so no column was used. Bind them, and recompute.";
    }
    ending += &format!("\n{TAKING_BACK}");
    Ok(format!("{bindings}\n{}\n{ending}", summary.outcome(&verdict, "Readings accepted")))
}

fn as_json(part: &Part) -> anyhow::Result<Vec<u8>> {
    let names = part.keys.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    let mut json = Vec::new();
    for reading in &part.readings {
        json.push(if json.is_empty() { b'[' } else { b',' });
        write!(json, r#"{{"ts":"{}","values":"#, reading.timestamp)?;
        for (position, (key, value)) in reading.values.unpack()?.iter().enumerate() {
            write!(json, "{}{}:", if position == 0 { '{' } else { ',' }, names[*key as usize])?;
            match value {
                Value::Number(number) => serde_json::to_writer(&mut json, number),
                Value::Text(text) => serde_json::to_writer(&mut json, text),
            }?;
        }
        json.extend(b"}}");
    }
    json.push(b']');
    Ok(json)
}

fn await_runs(server: &DeviceClient, log_ids: &[LogId]) -> anyhow::Result<&'static str> {
    let progress = Progress::new("Computing", log_ids.len() as u64);
    let mut ending = "Their runs are saved.";
    for (done, log_id) in (1..).zip(log_ids) {
        let began = Instant::now();
        loop {
            let receipt = server.receipt(*log_id, |warning| progress.warn(warning))?;
            match receipt.status {
                ReceiptStatus::Saved => break,
                ReceiptStatus::Held => {
                    ending = "The group is detached: they are kept, and are computed when it gets a dataset.";
                    break;
                }
                ReceiptStatus::Failed => bail!(
                    "the readings are kept, but some could not be computed: {}",
                    receipt.cause.unwrap_or_default()
                ),
                ReceiptStatus::Queued if began.elapsed() > MAX_QUEUED_WAIT => {
                    return Ok("They are safe in the server's queue, and their runs will follow.");
                }
                ReceiptStatus::Queued => std::thread::sleep(RECEIPT_PAUSE),
            }
        }
        progress.advance_to(done);
    }
    Ok(ending)
}

/// The options that were given, as a query string.
fn options_query(options: &FileOptions) -> serde_json::Result<String> {
    let all: IndexMap<String, Option<String>> =
        serde_json::from_value(serde_json::to_value(options)?)?;
    let given = all.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    Ok(form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}

/// The headers by which the server knows a file's parts as one import.
fn import_headers(path: &Path, file: &File, options: &FileOptions) -> anyhow::Result<HeaderMap> {
    let name = match path.file_name().filter(|_| path != "-") {
        Some(name) => name.to_string_lossy(),
        None => "Standard input".into(),
    };
    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC).to_string();
    let hash = sha256(file).with_context(|| format!("cannot read {}", path.display()))?;
    let mut headers = HeaderMap::new();
    headers.insert(Import::NAME_HEADER, name.try_into()?);
    headers.insert(Import::HASH_HEADER, hash.try_into()?);
    headers.insert(Import::OPTIONS_HEADER, options_query(options)?.try_into()?);
    Ok(headers)
}
