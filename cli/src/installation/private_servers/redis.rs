//! Configures the private Redis.

use platform::files::write_whole;
use rustix::process::Signal;

use super::{Server, find_program, isolated_command, on_path};
use crate::installation::data_dir::DataDir;

pub fn prepare(dir: &DataDir, port: u16) -> anyhow::Result<(Server, String)> {
    let candidates = on_path("redis-server")
        .chain(on_path("valkey-server"))
        .chain(["/usr/bin/redis-server".into()]);
    let program = find_program(candidates, "redis-server", "HEATBALANCE_REDIS_URL")?;
    let password = dir.secret("secrets/redis-password", "")?;
    // It is a cache: nothing goes to disk, and the entries that expire soonest make room.
    let configuration = format!(
        "bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave \"\"\nappendonly no\n\
         maxmemory 256mb\nmaxmemory-policy volatile-ttl\n"
    );
    write_whole(&dir.path("run/redis.conf"), &configuration)?;
    let mut command = isolated_command(&program);
    command.arg(dir.path("run/redis.conf")).current_dir(dir.path("run"));
    let server = Server { name: "redis", command: command.into(), port, stop_signal: Signal::TERM };
    Ok((server, format!("redis://:{password}@127.0.0.1:{port}")))
}
