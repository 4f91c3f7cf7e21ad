//! The archive, a write-once folder of documents. Each line of its manifest holds the hash of the line
//! before, and the file `head` holds that of the last, so that a cut-off end shows too.

mod copy;
mod verify;

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use contracts::{ReportId, Timestamp};
use platform::files::{sync_folder, write_whole};
use platform::secrets::sha256;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
pub use verify::Verification;

const MANIFEST: &str = "manifest.jsonl";
const HEAD: &str = "head";
const LOCK: &str = "lock";
const DOCUMENTS: &str = "documents";

#[derive(Clone)]
pub struct Archive(pub PathBuf);

/// A line of the manifest.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ManifestEntry {
    number: i64,
    at: Timestamp,
    report_id: ReportId,
    /// The document's path, relative to the archive's folder.
    file: String,
    sha256: String,
    previous: String,
}

/// The end of the archive's hash chain, as it was after some entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ArchiveHead)]
pub struct Link {
    pub entries: i64,
    /// The SHA-256 of that entry's line, without its line end.
    pub hash: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Head {
    #[serde(flatten)]
    link: Link,
    /// The manifest's length.
    bytes: u64,
}

impl Head {
    /// Returns the head after one more line, which is given without its line end.
    fn after(&self, line: &[u8]) -> Self {
        Self {
            link: Link { entries: self.link.entries + 1, hash: sha256(line) },
            bytes: self.bytes + line.len() as u64 + 1,
        }
    }

    fn is_followed_by(&self, entry: &ManifestEntry) -> bool {
        entry.number == self.link.entries + 1 && entry.previous == self.link.hash
    }
}

/// A document to add to the archive.
pub(crate) struct NewDocument {
    pub report: ReportId,
    pub file: String,
    pub content: Vec<u8>,
    pub at: Timestamp,
    /// The number of entries that the database knows of. A folder with fewer is the wrong one, or was cut.
    pub known_entries: i64,
}

impl Archive {
    pub(crate) fn open(folder: PathBuf) -> anyhow::Result<Self> {
        let created =
            fs::DirBuilder::new().recursive(true).mode(0o700).create(folder.join(DOCUMENTS));
        created.with_context(|| format!("cannot use {} as the archive", folder.display()))?;
        Ok(Self(folder))
    }

    /// Adds a document and its manifest entry. It is harmless to repeat, even after a crash at any point.
    pub(crate) fn add(&self, document: &NewDocument) -> anyhow::Result<Link> {
        let path = self.0.join(&document.file);
        let folder = path.parent().context("a document has no folder")?;
        fs::create_dir_all(folder).context("cannot make its folder")?;
        folder.ancestors().take(3).try_for_each(sync_folder)?;
        // The operating system releases the lock however the process ends.
        let lock = File::create(self.0.join(LOCK))?;
        lock.lock()?;
        let mut manifest =
            File::options().create(true).read(true).append(true).open(self.0.join(MANIFEST))?;
        let head = self.recover(&mut manifest)?;
        ensure!(
            head.link.entries >= document.known_entries,
            "the archive has {} entries, and the database knows of {}; every sender needs the same folder",
            head.link.entries,
            document.known_entries
        );

        if path.exists() {
            let is_same = fs::read(&path)? == document.content;
            ensure!(is_same, "{} is there already, with other content", document.file);
            if let Some(link) = find(&mut manifest, &document.file)? {
                return Ok(link);
            }
        } else {
            self.write_once(&path, &document.content).context("cannot write the document")?;
        }
        let line = serde_json::to_vec(&ManifestEntry {
            number: head.link.entries + 1,
            at: document.at,
            report_id: document.report,
            file: document.file.clone(),
            sha256: sha256(&document.content),
            previous: head.link.hash.clone(),
        })?;
        if let Err(error) =
            manifest.write_all(&[&line[..], b"\n"].concat()).and_then(|()| manifest.sync_all())
        {
            // It was never issued, and must not look like a document that has lost its entry.
            if manifest.metadata()?.len() == head.bytes || manifest.set_len(head.bytes).is_ok() {
                fs::remove_file(&path).ok();
            }
            return Err(error).context("cannot write the manifest");
        }
        let head = head.after(&line);
        self.write_head(&head).map(|()| head.link)
    }

    fn write_once(&self, path: &Path, content: &[u8]) -> std::io::Result<()> {
        let mut draft = tempfile::Builder::new().prefix("draft-").tempfile_in(&self.0)?;
        draft.as_file_mut().write_all(content)?;
        draft.as_file().set_permissions(Permissions::from_mode(0o400))?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(path)?;
        sync_folder(path)
    }

    fn head(&self) -> anyhow::Result<Option<Head>> {
        match fs::read(self.0.join(HEAD)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => Ok(Some(serde_json::from_slice(&read?).context("the file `head` is damaged")?)),
        }
    }

    fn write_head(&self, head: &Head) -> anyhow::Result<()> {
        write_whole(&self.0.join(HEAD), serde_json::to_string(head)? + "\n")
    }

    /// Finishes a write that a crash has cut off. It never hides a manifest that has lost something.
    fn recover(&self, manifest: &mut File) -> anyhow::Result<Head> {
        const DAMAGED: &str =
            "the manifest does not end as `head` says; see `heatbalance archive verify`";
        let length = manifest.metadata()?.len();
        let written = self.head()?;
        ensure!(written.as_ref().map_or(length == 0, |head| head.bytes <= length), DAMAGED);
        let mut head = written.clone().unwrap_or_default();
        manifest.seek(SeekFrom::Start(head.bytes))?;
        let mut rest = BufReader::new(&*manifest);
        let mut line = Vec::new();
        while head.bytes < length {
            line.clear();
            rest.read_until(b'\n', &mut line)?;
            let Some(whole) = line.strip_suffix(b"\n") else {
                // Only the start of the next entry can be what a crash has left.
                let next = format!("{{\"number\":{},", head.link.entries + 1);
                let mut bytes = line.iter().zip(next.as_bytes());
                ensure!(bytes.all(|(found, expected)| found == expected || *found == 0), DAMAGED);
                manifest.set_len(head.bytes)?;
                break;
            };
            let entry = serde_json::from_slice(whole);
            ensure!(entry.is_ok_and(|entry| head.is_followed_by(&entry)), DAMAGED);
            head = head.after(whole);
        }
        if written.as_ref() != Some(&head) {
            if length > 0 {
                manifest.sync_all()?;
            }
            self.write_head(&head)?;
        }
        Ok(head)
    }
}

fn lines(manifest: impl Read) -> impl Iterator<Item = std::io::Result<Vec<u8>>> {
    BufReader::new(manifest).split(b'\n')
}

fn find(manifest: &mut File, file: &str) -> anyhow::Result<Option<Link>> {
    manifest.rewind()?;
    let mut head = Head::default();
    for line in lines(manifest) {
        let line = line?;
        head = head.after(&line);
        if serde_json::from_slice(&line).is_ok_and(|entry: ManifestEntry| entry.file == file) {
            return Ok(Some(head.link));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests;
