//! Copies an archive while the service goes on adding to it.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use platform::files::{sync_folder, write_whole};
use platform::secrets::sha256;

use super::{Archive, Head, Link, MANIFEST, ManifestEntry, lines};

impl Archive {
    pub fn is_in_use(&self) -> bool {
        self.0.join(MANIFEST).exists()
    }

    /// Copies and checks the entries up to `end`. Later ones belong to no report that the database knew then.
    pub fn copy_to(&self, folder: PathBuf, end: &Link) -> anyhow::Result<()> {
        let copy = Self::open(folder)?;
        ensure!(!copy.is_in_use(), "{} holds an archive already", copy.0.display());
        let mut head = Head::default();
        let mut manifest = Vec::new();
        let source = (end.entries > 0).then(|| File::open(self.0.join(MANIFEST))).transpose();
        let source = source.context("cannot read the archive's manifest")?;
        for line in source.into_iter().flat_map(lines).take(end.entries as usize) {
            let line = line?;
            let entry: ManifestEntry =
                serde_json::from_slice(&line).context("the archive's manifest is damaged")?;
            let is_inside = Path::new(&entry.file)
                .components()
                .all(|part| matches!(part, Component::Normal(_)));
            ensure!(
                is_inside && head.is_followed_by(&entry),
                "the archive's manifest is damaged at the entry {}",
                entry.number
            );
            let content = fs::read(self.0.join(&entry.file))
                .with_context(|| format!("cannot read {}", entry.file))?;
            let path = copy.0.join(&entry.file);
            ensure!(sha256(&content) == entry.sha256, "{} was changed", entry.file);
            fs::create_dir_all(path.parent().unwrap_or(&copy.0))?;
            copy.write_once(&path, &content)?;
            sync_folder(path.parent().unwrap_or(&copy.0))?;
            head = head.after(&line);
            manifest.extend(line.into_iter().chain([b'\n']));
        }
        ensure!(head.link == *end, "the archive does not hold what the database knows of");
        write_whole(&copy.0.join(MANIFEST), manifest)?;
        copy.write_head(&head)
    }
}
