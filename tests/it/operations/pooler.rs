//! The database behind a real PgBouncer.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use harness::{ALL_ROLES, Cluster, Process, free_port, port_of, wait_for_port};
use reqwest::Url;

use crate::commands::serve::run_end_to_end;

#[tokio::test]
async fn everything_works_through_pgbouncer_in_session_mode() {
    let direct = Cluster::new().await;
    let mut servers = direct.servers.clone();
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
    let mut url = Url::parse(&servers.database_url).unwrap();
    let (user, password) = (url.username(), url.password().unwrap());
    // It refuses to run as root.
    let owner = if rustix::process::geteuid().is_root() { "user = nobody" } else { "" };
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={} user={user} password={password}\n[pgbouncer]\n{owner}\n\
         listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = session\n",
        port_of(&servers.database_url)
    );
    let file = folder.path().join("pgbouncer.ini");
    std::fs::write(&file, settings).unwrap();
    let _pooler = Process::spawn(Command::new("pgbouncer").arg(file));
    wait_for_port(port).await;

    url.set_port(Some(port)).unwrap();
    servers.database_url = url.into();
    let mut cluster = Cluster::on(servers);
    let node = cluster.serve(ALL_ROLES).await;
    run_end_to_end(&node.api).await;
}
