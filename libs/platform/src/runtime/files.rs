//! Files that survive a crash.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Context;

/// Replaces a file atomically: after a crash it has either its old content or all of the new.
pub fn write_whole(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let write = || {
        let draft = path.with_added_extension("new");
        let mut file = File::create(&draft)?;
        file.write_all(content.as_ref())?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        sync_folder(path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Syncs the folder of `path`, without which a new file is not durable.
pub fn sync_folder(path: &Path) -> std::io::Result<()> {
    File::open(std::path::absolute(path)?.parent().unwrap_or(path))?.sync_all()
}
