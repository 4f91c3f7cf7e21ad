//! An installation's settings and data folder, and how other commands connect to it.

pub mod data_dir;
pub mod private_servers;
pub mod settings;
pub mod upgrade;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use bus::Bus;
use platform::files::write_whole;
use platform::secrets::{self, Keys};
use platform::{Runtime, database};
use tokio_util::sync::CancellationToken;

use self::data_dir::{ADMIN_TOKEN, DataDir, SETTINGS};
use self::settings::Settings;

/// Saves the settings of `up`, since a later command may have another environment.
pub fn save_settings(dir: &DataDir, settings: &mut Settings) -> anyhow::Result<()> {
    let saved =
        HashMap::from(settings.data_settings().map(|setting| (setting.name, &setting.value)));
    write_whole(&dir.path(SETTINGS), serde_json::to_vec(&saved)?)
}

/// The settings of the `up` that runs on `dir` or, where none does, of the environment.
pub fn settings(dir: &Path) -> anyhow::Result<Settings> {
    let mut settings = Settings::from_environment()?;
    if !data_dir::is_in_use(dir) {
        let exists = dir.join(ADMIN_TOKEN).exists();
        let state = if exists { "is not running on" } else { "has no data folder at" };
        ensure!(
            settings.database_url.value.is_some(),
            "`heatbalance up` {state} {}. Start it, name its folder with --data-dir, or set the variables of `serve`",
            dir.display()
        );
        return Ok(settings);
    }
    let saved = fs::read(dir.join(SETTINGS))
        .with_context(|| format!("cannot read {SETTINGS}; is `up` still starting?"))?;
    let mut saved: HashMap<String, Option<String>> = serde_json::from_slice(&saved)?;
    for setting in settings.data_settings() {
        setting.value = saved.remove(setting.name).flatten();
    }
    Ok(settings)
}

/// Connects to the database and the broker. It starts no worker, and its keys sign nothing.
pub fn connect(settings: &Settings) -> anyhow::Result<(Runtime, Bus)> {
    let pool = database::pool(settings.database_url.required()?, 1)?;
    let keys = Keys::derive(&secrets::generate(""))?;
    let runtime = Runtime::new(pool, keys, settings.partitions()?, CancellationToken::new());
    let bus = Bus::new(settings.amqp_url.required()?, &runtime)?;
    Ok((runtime, bus))
}
