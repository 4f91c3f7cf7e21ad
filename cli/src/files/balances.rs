//! `heatbalance calc --readings`: runs the server's decoder, join and export on a file, offline.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use anyhow::{Context, anyhow};
use calculator::OfflineJoin;
use contracts::{GroupRef, PackedValues, Timestamp};
use decode::{AcceptedTimes, GroupContext};
use domain::{
    Bindings, BoundInput, Configuration, DatasetSnapshot, DeviceSetup, RunBody, freshness,
};
use errors::{Problem, Reply};
use platform::Clock;
use platform::http::{OtherFields, parse_json};
use runs::{RunConfiguration, RunTable};
use serde::Deserialize;
use spreadsheet::{Format, Table};
use thermo::Parameters;
use uuid::Uuid;

use super::calc::{DatasetFile, read_json};
use super::progress::Progress;
use super::sorter::Sorter;
use super::summary::FileSummary;
use super::{FileOptions, RefusedFile, open, read, survey};

/// How many runs go at once from the thread that computes to the one that writes.
const RUNS_IN_PART: usize = 125;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroupFile {
    time_zone: Option<String>,
    max_age_seconds: Option<i32>,
    follows_pace: Option<bool>,
    bindings: Bindings,
    #[serde(flatten)]
    other: OtherFields,
}

/// Builds the configuration, with nil ids, and checks the group as the server would.
fn configure(
    bytes: &[u8],
    dataset: DatasetFile,
    constants: Parameters,
) -> Reply<(Configuration, DeviceSetup)> {
    let group: GroupFile = parse_json(bytes)?;
    group.other.allow_only(&["name", "datasetId", "id", "status", "createdAt"])?;
    let (max_age_seconds, follows_pace) = freshness(group.max_age_seconds, group.follows_pace)
        .map_err(|cause| Problem::invalid("maxAgeSeconds", cause))?;
    BoundInput::all(&group.bindings, max_age_seconds)
        .and_then(|bound| BoundInput::check_fit(&bound, constants))
        .map_err(|refusal| Problem::invalid(refusal.path_in("bindings"), refusal.cause))?;
    let no_id = Uuid::nil();
    let DatasetFile { calculation_type, parameters, .. } = dataset;
    let configuration = Configuration {
        key: 0,
        group: GroupRef { key: 0, id: no_id.into(), owner_id: no_id.into() },
        dataset: Some(DatasetSnapshot {
            id: no_id.into(),
            version: 1,
            calculation_type,
            parameters,
            earlier: Vec::new(),
        }),
        bindings: group.bindings,
        max_age_seconds,
        follows_pace,
        earlier: Vec::new(),
    };
    let device = DeviceSetup::of(&configuration, group.time_zone);
    Ok((configuration, device))
}

/// Writes the table to standard output, and a summary of the file to standard error.
pub fn run(
    dataset: &Path,
    readings: &Path,
    group: &Path,
    options: FileOptions,
) -> anyhow::Result<()> {
    let (dataset, constants) = DatasetFile::read(dataset)?;
    let configured = read_json(group).and_then(|bytes| {
        let (configuration, device) =
            configure(&bytes, dataset, constants).map_err(|problem| anyhow!(problem.detail))?;
        let context = GroupContext::new(&device)
            .map_err(|_| anyhow!("timeZone: give an IANA name such as Europe/Berlin, or UTC"))?;
        Ok((configuration, context))
    });
    let (configuration, context) = configured.context(RefusedFile(group.into()))?;
    let any_past_time = AcceptedTimes { now: Clock::default().now(), horizon: None };
    let file = survey(readings, open(readings)?, &context, options, any_past_time)?;

    let progress = Progress::new("Reading", file.rows);
    let mut summary = FileSummary::default();
    let mut sorter = Sorter::new()?;
    let mut total = 0;
    let mut verdict = read(readings, &file, |chunk, rows| {
        total += chunk.len() as u64;
        for part in chunk.parts() {
            summary.add(&part)?;
            sorter.add(&part.readings).context("cannot write a temporary file")?;
        }
        progress.advance_to(rows);
        Ok(())
    })?;
    drop(progress);

    let setup = RunConfiguration::of(&configuration)?;
    let mut calculator = OfflineJoin::new(&configuration, &file.keys)?;
    let layout = RunTable { inputs: setup.inputs(), has_ids: false, units: None };
    let progress = Progress::new("Computing", total);
    let (sender, computed) = sync_channel(2);
    let compute = || compute(sorter, &mut calculator, &progress, sender);
    let (accepted, written) = std::thread::scope(|scope| {
        let computing = scope.spawn(compute);
        let written = write(&layout, configuration.group, &setup, computed);
        (computing.join().expect("computing does not panic"), written)
    });
    written?;
    verdict.accepted = accepted?;
    drop(progress);
    eprintln!("{}", summary.bindings(&file, &configuration.bindings));
    eprintln!("{}", summary.outcome(&verdict, "Readings computed"));
    Ok(())
}

/// Computes the runs in time order, and returns how many there are.
fn compute(
    sorter: Sorter,
    calculator: &mut OfflineJoin,
    progress: &Progress,
    computed: SyncSender<Vec<(Timestamp, RunBody)>>,
) -> anyhow::Result<usize> {
    let mut part = Vec::with_capacity(RUNS_IN_PART);
    let (mut rows_done, mut runs) = (0, 0);
    sorter.merge(|at, rows| {
        rows_done += rows.len() as u64;
        runs += 1;
        let rows = rows.iter().map(PackedValues::unpack).collect::<Result<Vec<_>, _>>()?;
        part.push((at, calculator.run(at, rows).context("a reading made no run")?));
        if part.len() == RUNS_IN_PART {
            progress.advance_to(rows_done);
            computed.send(std::mem::replace(&mut part, Vec::with_capacity(RUNS_IN_PART)))?;
        }
        Ok(())
    })?;
    progress.advance_to(rows_done);
    computed.send(part)?;
    Ok(runs)
}

fn write(
    layout: &RunTable,
    group: GroupRef,
    config: &RunConfiguration,
    computed: Receiver<Vec<(Timestamp, RunBody)>>,
) -> anyhow::Result<()> {
    let output = Output(std::io::stdout().lock());
    let mut table = Table::new(Format::Csv, None, &layout.columns(), output)?;
    let mut row = layout.row_for(group, config);
    for part in computed {
        let mut rows = table.new_rows();
        for (at, body) in &part {
            rows.add(layout.stored_cells(&mut row, (group, *at), body))?;
        }
        table.append(rows)?;
    }
    table.finish()
}

/// Standard output. It ends the command quietly when a reader such as `head` closes the pipe.
struct Output(std::io::StdoutLock<'static>);

impl std::io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        match self.0.write(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
            written => written,
        }
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}
