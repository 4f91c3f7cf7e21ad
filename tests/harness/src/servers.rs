//! Direct access to PostgreSQL, RabbitMQ and Redis, to inspect them or to break them.

use std::path::{Path, PathBuf};
use std::process::Command;

use lapin::options::{
    BasicGetOptions, BasicPublishOptions, ConfirmSelectOptions, QueueBindOptions,
    QueueDeclareOptions,
};
use lapin::types::FieldTable;
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties};
use serde_json::Value;
use sqlx::{Connection as _, PgConnection};
use tokio::sync::OnceCell;

use crate::{Api, Process, envelope, eventually, free_port, until, up};

/// The addresses of PostgreSQL, RabbitMQ and Redis.
#[derive(Clone)]
pub struct Servers {
    pub database_url: String,
    pub amqp_url: String,
    pub redis_url: String,
    pub(crate) dir: PathBuf,
}

/// A static is never dropped, so a shell waits for this process to end and then cleans up.
const CLEAN_UP_SCRIPT: &str =
    r#"folder=$1; shift; "$@" & read -r _; kill $!; wait; rm -rf "$folder""#;

static SHARED: OnceCell<(PathBuf, u16, Process)> = OnceCell::const_new();

fn with_path(url: &str, path: &str) -> String {
    format!("{}/{path}", url.rsplit_once('/').expect("a path").0)
}

impl Servers {
    pub(crate) fn of(dir: &Path) -> Self {
        let lines =
            std::fs::read_to_string(dir.join("run/services.env")).expect("the servers' addresses");
        let url = |name: &str| {
            lines.lines().find_map(|line| line.strip_prefix(name)).expect("a URL").to_owned()
        };
        Self {
            database_url: url("HEATBALANCE_DATABASE_URL="),
            amqp_url: url("HEATBALANCE_AMQP_URL="),
            redis_url: url("HEATBALANCE_REDIS_URL="),
            dir: dir.to_owned(),
        }
    }

    /// The `up` that tests share when they break nothing, and its administrator.
    pub async fn shared() -> (Self, Api) {
        let start = async || {
            let dir = tempfile::tempdir().expect("a temporary folder").keep();
            let port = free_port();
            let up = up::command(&dir, port);
            let mut shell = Command::new("sh");
            shell
                .args(["-c", CLEAN_UP_SCRIPT, "sh"])
                .arg(&dir)
                .arg(up.get_program())
                .args(up.get_args());
            for (name, value) in up.get_envs() {
                match value {
                    Some(value) => shell.env(name, value),
                    None => shell.env_remove(name),
                };
            }
            let mut process = Process::spawn(&mut shell);
            process.wait_for_output("HeatBalance is ready").await;
            (dir, port, process)
        };
        let (dir, port, _) = SHARED.get_or_init(start).await;
        (Self::of(dir), up::admin(dir, *port))
    }

    /// The same servers, with a new database.
    pub async fn with_database(mut self, name: &str) -> Self {
        self.sql(&format!("CREATE DATABASE {name}")).await;
        self.database_url = with_path(&self.database_url, name);
        self
    }

    pub async fn with_vhost(mut self, name: &str) -> Self {
        let create = format!(
            r#"rabbit_vhost:add(<<"{name}">>, <<"test">>),
               rabbit_auth_backend_internal:set_permissions(<<"heatbalance">>, <<"{name}">>, <<".*">>, <<".*">>, <<".*">>, <<"test">>)."#
        );
        self.rabbitmqctl(&["eval", &create]).await;
        self.amqp_url = with_path(&self.amqp_url, name);
        self
    }

    /// The environment variables that give `serve` these servers.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        let Self { database_url, amqp_url, redis_url, .. } = self.clone();
        [
            ("HEATBALANCE_DATABASE_URL", database_url),
            ("HEATBALANCE_AMQP_URL", amqp_url),
            ("HEATBALANCE_REDIS_URL", redis_url),
        ]
    }

    pub async fn database(&self) -> PgConnection {
        PgConnection::connect(&self.database_url).await.expect("PostgreSQL")
    }

    pub async fn sql(&self, statements: &str) {
        let statements = sqlx::raw_sql(sqlx::AssertSqlSafe(statements));
        statements.execute(&mut self.database().await).await.expect("the statements run");
    }

    pub async fn count(&self, query: &str) -> i64 {
        sqlx::query_scalar(sqlx::AssertSqlSafe(query))
            .fetch_one(&mut self.database().await)
            .await
            .expect("a number")
    }

    /// Waits until a query that returns one number returns `expected`.
    pub async fn wait_for_count(&self, what: &str, query: &str, expected: i64) {
        until(what, async || self.count(query).await == expected).await;
    }

    /// Every row of every table as text, to search for what must not be there.
    pub async fn dump(&self) -> String {
        let rows = "SELECT string_agg(table_schema || '.' || table_name || query_to_xml(format('SELECT t::text FROM %I.%I t', table_schema, table_name), false, true, ''), '')
            FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema')";
        sqlx::query_scalar(rows).fetch_one(&mut self.database().await).await.expect("the rows")
    }

    pub async fn redis<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let client = redis::Client::open(self.redis_url.as_str()).expect("a Redis URL");
        let no_timeouts = redis::AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let mut connection =
            client.get_multiplexed_async_connection_with_config(&no_timeouts).await.expect("Redis");
        redis::cmd(words[0]).arg(&words[1..]).query_async(&mut connection).await.expect("an answer")
    }

    /// The connection closes with its last channel.
    pub async fn channel(&self) -> Channel {
        let connection = Connection::connect(&self.amqp_url, ConnectionProperties::default())
            .await
            .expect("RabbitMQ");
        let channel = connection.create_channel().await.expect("a channel");
        channel.confirm_select(ConfirmSelectOptions::default()).await.expect("confirms");
        channel
    }

    pub(crate) async fn queue(&self, name: &str) -> Option<lapin::Queue> {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        self.channel().await.queue_declare(name.into(), passive, FieldTable::default()).await.ok()
    }

    pub async fn wait_for_queue_length(&self, queue: &str, length: u32) {
        let has_length = async || self.waiting_messages(queue).await == length;
        until(&format!("{queue} has {length} messages"), has_length).await;
    }

    /// Counts the messages that no consumer holds.
    pub async fn waiting_messages(&self, queue: &str) -> u32 {
        self.queue(queue).await.expect("the queue").message_count()
    }

    pub async fn consumers(&self, queue: &str) -> u32 {
        self.queue(queue).await.expect("the queue").consumer_count()
    }

    /// Keeps a copy of what goes through these exchanges, for [`Self::tapped`].
    pub async fn tap(&self, exchanges: &[&str]) {
        let channel = self.channel().await;
        let durable = QueueDeclareOptions { durable: true, ..Default::default() };
        channel.queue_declare("tap".into(), durable, FieldTable::default()).await.expect("a queue");
        for exchange in exchanges.iter().copied() {
            let bind = async || {
                let channel = self.channel().await;
                let options = QueueBindOptions::default();
                let arguments = FieldTable::default();
                channel
                    .queue_bind("tap".into(), exchange.into(), "".into(), options, arguments)
                    .await
                    .ok()
            };
            eventually("the exchange is declared", bind).await;
        }
    }

    pub async fn tapped(&self) -> String {
        let mut messages = String::new();
        for _ in 0..self.waiting_messages("tap").await {
            messages += &String::from_utf8_lossy(&self.take("tap").await.1);
        }
        messages
    }

    pub async fn publish(&self, queue: &str, properties: BasicProperties, body: &[u8]) {
        let channel = self.channel().await;
        let options = BasicPublishOptions::default();
        let sent = channel.basic_publish("".into(), queue.into(), options, body, properties).await;
        assert!(sent.expect("a publish").await.expect("a confirm").is_ack());
    }

    pub async fn publish_json(&self, queue: &str, type_name: &str, body: &Value) {
        let properties = envelope(type_name, 1, "application/json");
        self.publish(queue, properties, body.to_string().as_bytes()).await;
    }

    /// Waits for the queue's next message, and removes it.
    pub async fn take(&self, queue: &str) -> (BasicProperties, Vec<u8>) {
        // Asking for a queue that is not declared yet closes the channel.
        let get = async || {
            let channel = self.channel().await;
            channel.basic_get(queue.into(), BasicGetOptions { no_ack: true }).await.ok()?
        };
        let message = eventually(&format!("{queue} has a message"), get).await;
        (message.delivery.properties, message.delivery.data)
    }

    /// Runs `rabbitmqctl` against this broker, with the cookie and the name server that it has.
    pub async fn rabbitmqctl(&self, arguments: &[&str]) {
        let pid =
            std::fs::read_to_string(self.dir.join("run/rabbitmq.pid")).expect("the broker's pid");
        let environment = std::fs::read_to_string(format!("/proc/{}/environ", pid.trim()))
            .expect("its environment");
        let shared = [
            "HOME",
            "PATH",
            "LANG",
            "ERL_EPMD_PORT",
            "ERL_AFLAGS",
            "RABBITMQ_NODENAME",
            "RABBITMQ_CONF_ENV_FILE",
        ];
        let variables = environment.split('\0').filter_map(|variable| variable.split_once('='));
        let mut command = tokio::process::Command::new("rabbitmqctl");
        command.envs(variables.filter(|(name, _)| shared.contains(name))).args(arguments);
        let output = command.output().await.expect("rabbitmqctl");
        assert!(output.status.success(), "{output:?}");
    }
}
