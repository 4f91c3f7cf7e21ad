//! The environment variables. `docs/configuration.md` describes them.

use std::str::FromStr;

use anyhow::Context;

/// With more partitions, a process could take all of PostgreSQL's usual 100 connections.
const MAX_PARTITIONS: u32 = 8;

pub struct Settings {
    pub database_url: Setting,
    pub amqp_url: Setting,
    pub redis_url: Setting,
    pub secret_key: Setting,
    pub admin_token: Setting,
    pub public_url: Setting,
    pub egress_allow: Setting,
    pub trusted_proxies: Setting,
    pub archive_dir: Setting,
    pub tls_listen: Setting,
    pub tls_certificate: Setting,
    pub tls_key: Setting,
    pub metrics_listen: Setting,
    pub internal_listen: Setting,
    partitions: Setting,
}

pub struct Setting {
    pub name: &'static str,
    pub value: Option<String>,
}

pub fn env_var(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Setting {
    pub fn required(&self) -> anyhow::Result<&str> {
        self.value.as_deref().with_context(|| format!("{} is not set", self.name))
    }

    pub fn parsed<T: FromStr<Err = anyhow::Error>>(&self) -> anyhow::Result<T> {
        self.required()?.parse().context(self.name)
    }

    /// Parses a list, which is empty if the variable is not set.
    pub fn list<T>(&self, parse: impl Fn(&str) -> anyhow::Result<T>) -> anyhow::Result<T> {
        parse(self.value.as_deref().unwrap_or_default()).context(self.name)
    }
}

impl Settings {
    /// The settings that say where the data is, and that give access to it.
    pub fn data_settings(&mut self) -> [&mut Setting; 7] {
        [
            &mut self.database_url,
            &mut self.amqp_url,
            &mut self.redis_url,
            &mut self.secret_key,
            &mut self.admin_token,
            &mut self.archive_dir,
            &mut self.partitions,
        ]
    }

    pub fn partitions(&self) -> anyhow::Result<u32> {
        let count = self.partitions.value.as_deref().unwrap_or("1").parse().ok();
        count
            .filter(|count| (1..=MAX_PARTITIONS).contains(count))
            .with_context(|| format!("{}: give 1 to {MAX_PARTITIONS}", self.partitions.name))
    }

    pub fn from_environment() -> Self {
        let read = |name| Setting { name, value: env_var(name) };
        Self {
            database_url: read("HEATBALANCE_DATABASE_URL"),
            amqp_url: read("HEATBALANCE_AMQP_URL"),
            redis_url: read("HEATBALANCE_REDIS_URL"),
            secret_key: read("HEATBALANCE_SECRET_KEY"),
            admin_token: read("HEATBALANCE_ADMIN_TOKEN"),
            public_url: read("HEATBALANCE_PUBLIC_URL"),
            egress_allow: read("HEATBALANCE_EGRESS_ALLOW"),
            trusted_proxies: read("HEATBALANCE_TRUSTED_PROXIES"),
            archive_dir: read("HEATBALANCE_ARCHIVE_DIR"),
            tls_listen: read("HEATBALANCE_TLS_LISTEN"),
            tls_certificate: read("HEATBALANCE_TLS_CERTIFICATE"),
            tls_key: read("HEATBALANCE_TLS_KEY"),
            metrics_listen: read("HEATBALANCE_METRICS_LISTEN"),
            internal_listen: read("HEATBALANCE_INTERNAL_LISTEN"),
            partitions: read("HEATBALANCE_PARTITIONS"),
        }
    }
}
