//! The commands that take a file: `calc` and `import`.

pub mod balances;
pub mod calc;
mod device_client;
pub mod import;
mod interruption;
mod progress;
mod sorter;
mod summary;

use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use decode::{AcceptedTimes, DateOrder, DecimalMark, GroupContext, Hints, ReadingsFile};
use errors::Problem;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The error context for an input file that is refused, which has its own exit code.
#[derive(Debug)]
pub struct RefusedFile(pub PathBuf);

impl std::fmt::Display for RefusedFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.display().fmt(f)
    }
}

/// The options for what cannot be detected from a file.
#[derive(clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
#[command(next_help_heading = "Where the file leaves it open")]
pub struct FileOptions {
    /// The order of dates such as 01/02/2026: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER", value_parser = parse_choice::<DateOrder>)]
    date_order: Option<DateOrder>,
    /// The decimal mark of numbers such as 1,250: point or comma
    #[arg(long, value_name = "MARK", value_parser = parse_choice::<DecimalMark>)]
    decimal: Option<DecimalMark>,
    /// The encoding, such as windows-1251, unless it is UTF-8 or has a byte order mark
    #[arg(long, value_name = "NAME")]
    charset: Option<String>,
    /// The sheet of a workbook in which several have readings
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The zone of times that have no offset, such as Europe/Berlin, in place of the group's
    #[arg(long, value_name = "NAME")]
    time_zone: Option<String>,
}

fn parse_choice<Choice: DeserializeOwned>(name: &str) -> serde_json::Result<Choice> {
    serde_json::from_value(name.into())
}

/// The decoder's advice, with this command's options in place of a request's parameters.
fn refusal(path: &Path, problem: &Problem) -> anyhow::Error {
    let options = [
        ("?dateOrder=", "--date-order "),
        ("?decimal=", "--decimal "),
        ("?charset=", "--charset "),
        ("?sheet=", "--sheet "),
        ("?timeZone=", "--time-zone "),
        (" or send Content-Encoding: gzip", ""),
    ];
    let cause = options.iter().fold(problem.detail.clone(), |cause, (parameter, option)| {
        cause.replace(parameter, option)
    });
    anyhow!(cause).context(RefusedFile(path.into()))
}

/// Reads the file once, to find its format, its columns and its number of rows.
fn survey<'a>(
    path: &Path,
    file: File,
    context: &'a GroupContext,
    options: FileOptions,
    present: AcceptedTimes,
) -> anyhow::Result<ReadingsFile<'a>> {
    let FileOptions { date_order, decimal, charset, sheet, time_zone } = options;
    let hints = Hints { date_order, decimal, charset, sheet, time_zone };
    let _spinner = progress::spinner("Checking the file");
    ReadingsFile::survey(file, context, &hints, present).map_err(|problem| refusal(path, &problem))
}

/// Opens the file. A pipe cannot be read twice, so it is copied first.
fn open(path: &Path) -> anyhow::Result<File> {
    let source = if path == "-" { Path::new("/dev/stdin") } else { path };
    let mut file = File::open(source).context(RefusedFile(path.into()))?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(anyhow!("is a folder").context(RefusedFile(path.into())));
    }
    if metadata.is_file() {
        return Ok(file);
    }
    let mut copy = || {
        let mut copy = tempfile::tempfile()?;
        std::io::copy(&mut file, &mut copy)?;
        copy.rewind().map(|()| copy)
    };
    copy().with_context(|| format!("cannot copy {} to a temporary file", path.display()))
}

/// Like [`ReadingsFile::read`], but `take` may fail with any error.
fn read(
    path: &Path,
    file: &ReadingsFile,
    mut take: impl FnMut(decode::Readings, u64) -> anyhow::Result<()>,
) -> anyhow::Result<decode::Verdict> {
    let mut failure = None;
    let verdict = file.read(|readings, rows| {
        failure = take(readings, rows).err();
        failure.as_ref().map_or(Ok(()), |_| Err(Problem::unparsable("stopped")))
    });
    match verdict {
        Ok(verdict) if verdict.accepted == 0 => Err(refusal(path, &verdict.into_refusal())),
        verdict => verdict.map_err(|problem| failure.unwrap_or_else(|| refusal(path, &problem))),
    }
}
