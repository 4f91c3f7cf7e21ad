//! `heatbalance archive`: verifies the archive of reports.

use std::path::PathBuf;

use anyhow::ensure;
use clap::Subcommand;
use sender::archive::{Archive, Verification};

use crate::installation::data_dir::ARCHIVE_FOLDER;
use crate::installation::settings::Settings;
use crate::terminal::print_line;

#[derive(Subcommand)]
pub enum Task {
    /// Find any document or entry that was changed, removed, moved or added; exits with 1 if there is one
    Verify {
        /// The data folder of `up` [default: data, unless HEATBALANCE_ARCHIVE_DIR is set]
        #[arg(long, value_name = "DIR")]
        data_dir: Option<PathBuf>,
        /// The archive itself
        #[arg(long, value_name = "DIR", conflicts_with = "data_dir")]
        dir: Option<PathBuf>,
        /// A hash noted earlier, which must be in the chain
        #[arg(long, value_name = "HASH")]
        head: Option<String>,
    },
}

pub fn run(Task::Verify { data_dir, dir, head }: Task) -> anyhow::Result<()> {
    let mut named = dir.or(data_dir.map(|data| data.join(ARCHIVE_FOLDER)));
    if named.is_none() {
        named = Settings::from_environment()?.archive_dir.value.map(PathBuf::from);
    }
    let Verification { end, faults } =
        Archive(named.unwrap_or(["data", ARCHIVE_FOLDER].iter().collect()))
            .verify(head.as_deref())?;
    faults.iter().for_each(|fault| print_line(fault));
    ensure!(faults.is_empty(), "the archive is not as it was written");
    print_line(&match end.entries {
        0 => "The archive is empty.".to_owned(),
        entries => format!("The archive is whole. Documents: {entries}. Head: {}", end.hash),
    });
    Ok(())
}
