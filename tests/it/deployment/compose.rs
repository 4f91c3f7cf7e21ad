//! Tests of the Compose file, without a container engine.

use std::collections::HashMap;
use std::process::Command;

use harness::{
    ADMIN_TOKEN, ALL_ROLES, Api, Outcome, Process, SECRET_KEY, Servers, binary, free_port, port_of,
    text, until,
};
use reqwest::Url;
use serde_json::{Value, json};

use crate::commands::serve::run_end_to_end;
use crate::{REPOSITORY, output_of, shared_servers};

fn configuration(secrets: &[(&str, String)]) -> Command {
    let mut command = Command::new("docker-compose");
    command.current_dir(REPOSITORY).env_clear().envs(secrets.iter().cloned());
    command.env("PATH", std::env::var_os("PATH").expect("a PATH"));
    command.args(["--env-file", "/dev/null", "--profile", "tools", "config", "--format", "json"]);
    command
}

fn secrets(servers: &Servers) -> Vec<(&'static str, String)> {
    let password = |url| Url::parse(url).expect("a URL").password().expect("a password").to_owned();
    vec![
        ("POSTGRES_PASSWORD", password(&servers.database_url)),
        ("RABBITMQ_PASSWORD", password(&servers.amqp_url)),
        ("REDIS_PASSWORD", password(&servers.redis_url)),
        ("HEATBALANCE_SECRET_KEY", SECRET_KEY.into()),
        ("HEATBALANCE_ADMIN_TOKEN", ADMIN_TOKEN.into()),
        ("HEATBALANCE_EGRESS_ALLOW", "127.0.0.1/32".into()),
        ("HEATBALANCE_PARTITIONS", "2".into()),
    ]
}

#[tokio::test]
#[ignore = "make deployment"]
async fn no_secret_has_a_default_and_only_the_gateway_is_published() {
    let secrets = secrets(&shared_servers().await);
    for (name, _) in &secrets[..5] {
        Outcome::of(configuration(&secrets).env_remove(name)).await.expect_failure(name);
    }
    let file: Value = serde_json::from_str(&output_of(&mut configuration(&secrets))).unwrap();
    for (name, service) in file["services"].as_object().unwrap() {
        assert_eq!(
            service["ports"][0]["host_ip"],
            json!((name == "gateway").then_some("127.0.0.1"))
        );
        assert_eq!(service["ports"].is_null(), name != "gateway");
        assert_eq!(service["healthcheck"].is_null(), name == "tools");
    }
    assert!(file["services"]["gateway"]["environment"]["HEATBALANCE_DATABASE_URL"].is_null());
    assert_eq!(file["services"]["runs"]["environment"]["HEATBALANCE_PARTITIONS"], "2");
}

#[tokio::test]
#[ignore = "make deployment"]
async fn the_containers_commands_and_variables_work_end_to_end() {
    let servers = shared_servers().await.with_database("heatbalance").await;
    let servers = servers.with_vhost("heatbalance").await;
    let file: Value =
        serde_json::from_str(&output_of(&mut configuration(&secrets(&servers)))).unwrap();
    let volumes = tempfile::tempdir().unwrap();

    // Only addresses and mounts change, as the engine would map them.
    let ports: HashMap<_, _> =
        ALL_ROLES.iter().chain(&["tools"]).map(|role| (*role, free_port())).collect();
    let mut network: Vec<_> =
        ports.iter().map(|(role, port)| (format!("{role}:8080"), *port)).collect();
    for (host, url) in [
        ("postgres:5432", &servers.database_url),
        ("rabbitmq:5672", &servers.amqp_url),
        ("redis:6379", &servers.redis_url),
    ] {
        network.push((host.into(), port_of(url)));
    }
    let container = |name: &str, arguments: &Value| {
        let service = &file["services"][name];
        let own = [("0.0.0.0:8080".into(), ports[name]), ("0.0.0.0:9090".into(), free_port())];
        let mapped = |value: &Value| {
            let mut mounts = service["volumes"].as_array().into_iter().flatten();
            let is_mounted = mounts.any(|volume| text(value).starts_with(text(&volume["target"])));
            let value = if is_mounted {
                format!("{}{}", volumes.path().display(), text(value))
            } else {
                text(value).to_owned()
            };
            network.iter().chain(&own).fold(value, |value, (host, port)| {
                value.replace(host, &format!("127.0.0.1:{port}"))
            })
        };
        let mut command = Command::new(binary().get_program());
        command.current_dir(volumes.path()).env_clear();
        command.args(arguments.as_array().unwrap().iter().map(mapped));
        let variables = service["environment"].as_object().unwrap().iter();
        let set = variables.filter(|(_, value)| !value.is_null());
        command.envs(set.map(|(name, value)| (name, mapped(value))));
        // The image has pg_dump on its PATH.
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    };

    let _running: Vec<_> = ALL_ROLES
        .iter()
        .map(|role| Process::spawn(&mut container(role, &file["services"][role]["command"])))
        .collect();
    for role in ALL_ROLES {
        assert_eq!(
            file["services"][role]["healthcheck"]["test"],
            json!(["CMD", "heatbalance", "ready"])
        );
        let check = json!(["ready", "--url", "http://0.0.0.0:8080"]);
        until(&format!("{role} is healthy"), async || {
            Outcome::of(&mut container(role, &check)).await.succeeded
        })
        .await;
    }
    let operator = Api::new(ports["gateway"], ADMIN_TOKEN);
    run_end_to_end(&operator).await;
    assert!(
        text(&operator.post("admin/first-link", &json!({})).await.expect(201)["link"])
            .starts_with("http://127.0.0.1:8080/")
    );
    for task in [json!(["doctor"]), json!(["backup", "/backups/first"])] {
        Outcome::of(&mut container("tools", &task)).await.expect_success();
    }
}
