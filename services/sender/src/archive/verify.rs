//! Finds damage in an archive. It changes nothing, and can run while the service does.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use platform::secrets::sha256;

use super::{Archive, DOCUMENTS, HEAD, Head, LOCK, Link, MANIFEST, ManifestEntry, lines};

pub struct Verification {
    pub end: Link,
    pub faults: Vec<String>,
}

fn hash_of_file(path: &Path) -> anyhow::Result<String> {
    Ok(sha256(fs::read(path).with_context(|| format!("cannot read {path:?}"))?))
}

fn files_below(folder: &Path, files: &mut BTreeSet<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            files_below(&entry.path(), files)?;
        } else {
            files.insert(entry.path());
        }
    }
    Ok(())
}

impl Archive {
    /// Checks the manifest and every document. `known_hash`, an entry's hash kept elsewhere, must be in the
    /// chain.
    pub fn verify(&self, mut known_hash: Option<&str>) -> anyhow::Result<Verification> {
        fs::read_dir(&self.0)
            .with_context(|| format!("cannot read the archive {}", self.0.display()))?;
        let lock = File::open(self.0.join(LOCK)).ok();
        lock.iter().try_for_each(File::lock_shared)?;
        let mut unlisted = BTreeSet::new();
        let documents = self.0.join(DOCUMENTS);
        let written = self.head();
        if documents.exists() {
            files_below(&documents, &mut unlisted)?;
        }
        let length = fs::metadata(self.0.join(MANIFEST)).map_or(0, |manifest| manifest.len());
        drop(lock);
        ensure!(
            documents.exists() || length > 0 || self.0.join(HEAD).exists(),
            "{} is not an archive",
            self.0.display()
        );

        let mut head = Head::default();
        let mut faults = Vec::new();
        let manifest = (length > 0).then(|| File::open(self.0.join(MANIFEST))).transpose()?;
        for line in manifest.into_iter().flat_map(|manifest| lines(manifest.take(length))) {
            let line = line?;
            let line_number = head.link.entries + 1;
            match serde_json::from_slice::<ManifestEntry>(&line) {
                Err(_) => {
                    faults.push(format!("line {line_number} of the manifest is not an entry"))
                }
                Ok(entry) => {
                    if entry.previous != head.link.hash {
                        faults.push(format!(
                            "line {line_number}, the entry {}, does not follow the line before it: one was changed, removed or moved",
                            entry.number
                        ));
                    }
                    let path = self.0.join(&entry.file);
                    if !unlisted.remove(&path) {
                        faults.push(format!("{:?} is missing", entry.file));
                    } else if hash_of_file(&path)? != entry.sha256 {
                        faults.push(format!("{:?} was changed", entry.file));
                    }
                }
            }
            head = head.after(&line);
            known_hash.take_if(|hash| hash.eq_ignore_ascii_case(&head.link.hash));
        }
        faults.extend(match written {
            Err(error) => Some(format!("{error:#}")),
            Ok(None) => (length > 0).then(|| "the file `head` is missing".to_owned()),
            Ok(Some(written)) => check_end(&written, &head, length),
        });
        faults.extend(unlisted.iter().map(|path| {
            format!("{:?} is not in the manifest", path.strip_prefix(&self.0).unwrap_or(path))
        }));
        faults.extend(known_hash.map(|hash| {
            format!("no entry has the hash {hash}: the end was cut off, or the chain rewritten")
        }));
        Ok(Verification { end: head.link, faults })
    }
}

fn check_end(written: &Head, found: &Head, length: u64) -> Option<String> {
    let expected = written.link.entries;
    let actual = found.link.entries;
    if actual < expected {
        Some(format!("the manifest is cut short: it has {actual} entries of {expected}"))
    } else if actual > expected {
        Some(format!(
            "the manifest has {actual} entries, and `head` says {expected}. If a sender crashed, the next document that it archives repairs this"
        ))
    } else {
        (written != found || length != found.bytes)
            .then(|| "the manifest does not end as `head` says: an entry was changed".to_owned())
    }
}
