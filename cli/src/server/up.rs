//! `heatbalance up`: runs every role in one process, on private servers.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use platform::files::write_whole;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::roles::{self, Role};
use crate::client::Client;
use crate::demo::Demo;
use crate::installation;
use crate::installation::data_dir::{
    ADMIN_TOKEN, ARCHIVE_FOLDER, DataDir, RESTORING, SECRET_KEY, SERVICES,
};
use crate::installation::private_servers::PrivateServers;
use crate::installation::settings::Settings;
use crate::terminal::print_line;

pub async fn run(
    path: &Path,
    settings: Settings,
    with_demo: bool,
    listener: TcpListener,
    stopping: CancellationToken,
) -> anyhow::Result<()> {
    let dir = DataDir::open(path)?;
    ensure!(
        !dir.path(RESTORING).exists(),
        "a restore into {} did not finish; delete the folder, and restore again",
        path.display()
    );
    let mut servers = PrivateServers::default();
    let outcome = run_on(&mut servers, &dir, settings, with_demo, listener, stopping).await;
    servers.stop().await;
    outcome
}

async fn run_on(
    servers: &mut PrivateServers,
    dir: &DataDir,
    mut settings: Settings,
    with_demo: bool,
    listener: TcpListener,
    stopping: CancellationToken,
) -> anyhow::Result<()> {
    if settings.secret_key.value.is_none() {
        settings.secret_key.value = Some(dir.secret(SECRET_KEY, "")?);
    }
    let archive = match &settings.archive_dir.value {
        Some(folder) => std::path::absolute(folder)?,
        None => dir.path(ARCHIVE_FOLDER),
    };
    settings.archive_dir.value =
        Some(archive.to_str().context("the archive's path is not UTF-8")?.to_owned());
    let admin_token = dir.secret(ADMIN_TOKEN, contracts::API_TOKEN_PREFIX)?;
    settings.admin_token.value = Some(admin_token.clone());

    let has_private_database = settings.database_url.value.is_none();
    let Some(started) = stopping.run_until_cancelled(servers.start(dir, &mut settings)).await
    else {
        return Ok(());
    };
    started?;
    if has_private_database {
        let folder = dir.path("postgres");
        let checking =
            installation::upgrade::check_disk(settings.database_url.required()?, &folder);
        stopping.run_until_cancelled(checking).await.transpose()?;
    }
    let urls = [&settings.database_url, &settings.amqp_url, &settings.redis_url];
    let lines =
        urls.map(|url| format!("{}={}\n", url.name, url.value.as_deref().unwrap_or_default()));
    write_whole(&dir.path(SERVICES), lines.concat())?;
    installation::save_settings(dir, &mut settings)?;

    let url = format!("http://{}", reachable(listener.local_addr()?));
    settings.public_url.value.get_or_insert(url.parse()?);
    let administrator = Client::new(&url, &admin_token)?;
    let when_ready = async || {
        let demo = if with_demo { Some(Demo::set_up(&administrator, dir).await?) } else { None };
        // The API refuses this once the first administrator has an account.
        let invitation: Value =
            administrator.post("admin/first-link", &()).await.unwrap_or_default();
        let mut lines = vec![format!("\nHeatBalance is ready at {url}")];
        lines.extend(
            invitation["link"].as_str().map(|link| format!("  Create your account, once:  {link}")),
        );
        lines.push(format!("  The API:                    {url}/docs/"));
        lines.push(format!("  The administrator's token:  {}\n", dir.path(ADMIN_TOKEN).display()));
        print_line(&lines.join("\n"));
        if let Some(demo) = demo {
            print_line(&demo.instructions);
            demo.simulate().await;
        }
        Ok(())
    };
    roles::run(Role::value_variants(), settings, listener, stopping, when_ready).await
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    address
}
