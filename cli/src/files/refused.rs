//! The error for an input file that is refused, which has its own exit code.

use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct RefusedFile(PathBuf);

impl RefusedFile {
    pub fn file(path: &Path) -> Self {
        Self(path.to_owned())
    }
}

impl std::fmt::Display for RefusedFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.display().fmt(f)
    }
}
