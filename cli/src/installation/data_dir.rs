//! The data folder of `heatbalance up`.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use platform::files::write_whole;
use platform::secrets;
use rustix::fs::Mode;

pub const SECRET_KEY: &str = "secrets/secret-key";
pub const ADMIN_TOKEN: &str = "admin-token";
/// The servers' addresses.
pub const SERVICES: &str = "run/services.env";
/// The settings of the running `up`, by the name of their environment variable.
pub const SETTINGS: &str = "run/settings.json";
/// A marker file that exists until a restore has ended.
pub const RESTORING: &str = "restoring";
pub const ARCHIVE_FOLDER: &str = "archive";
const LOCK: &str = "run/lock";

pub fn is_in_use(path: &Path) -> bool {
    File::open(path.join(LOCK))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub struct DataDir {
    root: PathBuf,
    /// A lock, which the system releases however the process ends.
    _lock: File,
}

impl DataDir {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        // The servers inherit this, so every file under the folder is its owner's alone.
        rustix::process::umask(Mode::RWXG | Mode::RWXO);
        let context = || format!("cannot use {} as the data folder", path.display());
        fs::create_dir_all(path).with_context(context)?;
        if fs::read_dir(path).with_context(context)?.next().is_none() {
            // A mounted volume may refuse; what is put inside is private all the same.
            fs::set_permissions(path, Permissions::from_mode(0o700)).ok();
        }
        let root = path.canonicalize()?;
        for folder in ["run", "logs", "secrets"] {
            fs::create_dir_all(root.join(folder)).with_context(context)?;
        }
        let lock = File::create(root.join(LOCK)).with_context(context)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another `heatbalance up` is already running on {}", root.display())
            }
            locked => locked.with_context(context)?,
        }
        Ok(Self { root, _lock: lock })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// The secret in the file `name`, which is generated if it is not there.
    pub fn secret(&self, name: &str, prefix: &str) -> anyhow::Result<String> {
        match fs::read_to_string(self.path(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let secret = secrets::generate(prefix);
                write_whole(&self.path(name), format!("{secret}\n"))?;
                Ok(secret)
            }
            read => Ok(read.with_context(|| format!("cannot read {name}"))?.trim().to_owned()),
        }
    }
}
