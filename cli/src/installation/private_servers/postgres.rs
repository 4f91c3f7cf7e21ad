//! Creates and configures the private PostgreSQL.

use std::fs::{self, File};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Signal, geteuid};

use super::{Server, find_program, isolated_command, on_path};
use crate::installation::data_dir::DataDir;

const DEBIAN_VERSIONS: &str = "/usr/lib/postgresql";
const SETTINGS: [&str; 9] = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "fsync=on",
    "synchronous_commit=on",
    "full_page_writes=on",
    // Room for eight partitions, and for further processes on the same servers.
    "max_connections=300",
    "shared_buffers=256MB",
    "max_wal_size=1GB",
    "autovacuum_naptime=20s",
];

/// The server's folder, and the user that it runs as.
struct PostgresDir {
    path: PathBuf,
    /// The path as the server can reach it.
    reachable: PathBuf,
    /// User and group, where they are not ours.
    owner: Option<(u32, u32)>,
}

impl PostgresDir {
    fn open(path: PathBuf) -> anyhow::Result<Self> {
        fs::create_dir_all(&path)?;
        if !geteuid().is_root() {
            return Ok(Self { reachable: path.clone(), path, owner: None });
        }
        // PostgreSQL refuses to run as root, and another user cannot walk a path through root's
        // private folders. An open descriptor of the folder, which it inherits, leads straight in.
        let (user, group) = user_ids("postgres").or_else(|_| user_ids("nobody"))?;
        chown(&path, Some(user), Some(group))?;
        let folder = File::open(&path)?;
        fcntl_setfd(&folder, FdFlags::empty())?;
        let reachable = format!("/proc/self/fd/{}", folder.into_raw_fd()).into();
        Ok(Self { path, reachable, owner: Some((user, group)) })
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = isolated_command(program);
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command
    }

    /// Runs `initdb` in a draft folder, so that an interrupted first start leaves no half database.
    fn initialise(&self, initdb: &Path, password: &str) -> anyhow::Result<()> {
        let draft = self.path.join("draft");
        let password_file = self.path.join("password");
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        fs::write(&password_file, password)?;
        chown(&password_file, self.owner.map(|(user, _)| user), None)?;
        let mut initdb = self.command(initdb);
        initdb.args(["--username=heatbalance", "--auth=scram-sha-256", "--encoding=UTF8"]);
        initdb.args(["--locale=C", "--data-checksums", "--pwfile"]);
        initdb.args(["password", "draft"].map(|name| self.reachable.join(name)));
        let output = initdb.output().context("cannot run initdb")?;
        fs::remove_file(&password_file)?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "initdb failed: {errors}");
        fs::rename(draft, self.path.join("data"))?;
        Ok(File::open(&self.path)?.sync_all()?)
    }
}

fn user_ids(name: &str) -> anyhow::Result<(u32, u32)> {
    let id = |which| {
        let output = isolated_command(Path::new("/usr/bin/id")).args([which, name]).output()?;
        anyhow::Ok(String::from_utf8(output.stdout)?.trim().parse()?)
    };
    Ok((id("-u")?, id("-g")?))
}

/// Finds a PostgreSQL program: Debian's of that major version, the one on PATH, or Debian's newest.
pub fn program(name: &str, version: Option<u32>) -> Option<PathBuf> {
    let of_version =
        |version: u32| Path::new(DEBIAN_VERSIONS).join(format!("{version}/bin/{name}"));
    let newest_first = (15..40).rev().map(of_version);
    let mut candidates =
        version.map(of_version).into_iter().chain(on_path(name)).chain(newest_first);
    candidates.find(|program| program.is_file())
}

/// Asks a PostgreSQL program, which answers like "pg_dump (PostgreSQL) 15.4 (Debian 15.4-1)".
pub fn major_version(program: &Path) -> anyhow::Result<u32> {
    let said = String::from_utf8(isolated_command(program).arg("--version").output()?.stdout)?;
    let version = said.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok());
    version.with_context(|| format!("{} gives no version", program.display()))
}

/// Finds the server of the major version that made the database, since no other can open it.
fn server(home: &Path) -> anyhow::Result<PathBuf> {
    let made_by =
        fs::read_to_string(home.join("data/PG_VERSION")).unwrap_or_default().trim().parse().ok();
    let found = find_program(
        program("postgres", made_by).into_iter(),
        "postgresql",
        "HEATBALANCE_DATABASE_URL",
    )?;
    if let Some(needed) = made_by {
        let installed = major_version(&found)?;
        ensure!(
            installed == needed,
            "the database is of PostgreSQL {needed}, which {installed} cannot open; install postgresql-{needed}. \
             To move to {installed} afterwards, take a backup and restore it into a new folder"
        );
    }
    Ok(found.canonicalize()?)
}

pub fn prepare(dir: &DataDir, port: u16) -> anyhow::Result<(Server, String)> {
    let home = PostgresDir::open(dir.path("postgres"))?;
    let program = server(&home.path)?;
    let password = dir.secret("secrets/postgres-password", "")?;
    if !home.path.join("data").exists() {
        home.initialise(&program.with_file_name("initdb"), &password)?;
    }
    let mut command = home.command(&program);
    command.arg("-D").arg(home.reachable.join("data")).args(["-p", &port.to_string()]);
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    // SIGINT is its fast shutdown; SIGTERM would wait for every client to leave.
    let server =
        Server { name: "postgres", command: command.into(), port, stop_signal: Signal::INT };
    Ok((server, format!("postgres://heatbalance:{password}@127.0.0.1:{port}/postgres")))
}
