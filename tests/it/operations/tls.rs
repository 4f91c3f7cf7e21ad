//! Tests of TLS to the servers and at the gateway.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use harness::{ALL_ROLES, Answer, Brokers, Cluster, Outcome, Up, free_port, port_of, until};

use crate::commands::serve::run_end_to_end;
use crate::create_certificate;

/// Makes PostgreSQL refuse connections without TLS to the database `secure`.
async fn secure_postgresql(host: &Up, certificate: &str, key: &str) {
    let data = host.dir().join("postgres/data");
    for (from, name) in [(certificate, "server.crt"), (key, "server.key")] {
        fs::copy(from, data.join(name)).expect("a copy");
        fs::set_permissions(data.join(name), PermissionsExt::from_mode(0o600)).expect("its mode");
        chown(data.join(name), Some(data.metadata().expect("its owner").uid()), None)
            .expect("its owner");
    }
    let rules = "hostnossl secure all all reject\nhost all all all scram-sha-256\n";
    fs::write(data.join("pg_hba.conf"), rules).expect("the rules");
    let has_tls = "SELECT count(*) FROM pg_settings WHERE name = 'ssl' AND setting = 'on'";
    host.servers().sql("ALTER SYSTEM SET ssl = on").await;
    host.servers().sql("SELECT pg_reload_conf()").await;
    host.servers().wait_for_count("PostgreSQL offers TLS", has_tls, 1).await;
}

#[tokio::test]
async fn every_server_is_reached_over_tls_if_it_is_trusted_and_the_gateway_speaks_it() {
    let folder = tempfile::tempdir().unwrap();
    let (certificate, key) = create_certificate(folder.path(), "trusted");
    let (unknown, _) = create_certificate(folder.path(), "unknown");
    let host = Up::start(&[]).await;
    let [broker_port, redis_port, gateway_port] = [(); 3].map(|()| free_port());
    let listener = format!(
        "listeners.ssl.1 = 127.0.0.1:{broker_port}\nssl_options.certfile = {certificate}\nssl_options.keyfile = {key}\nssl_options.verify = verify_none\n"
    );
    let _broker = Brokers::start(1, &listener).await;
    let mut servers = host.servers().with_database("secure").await;
    secure_postgresql(&host, &certificate, &key).await;
    let files = ["tls-cert-file", &certificate, "tls-key-file", &key];
    let listener = ["tls-auth-clients", "no", "tls-port", &redis_port.to_string()];
    servers.redis::<()>(&[&["CONFIG", "SET"][..], &files, &listener].concat()).await;

    let plain_redis = format!("127.0.0.1:{}", port_of(&servers.redis_url));
    servers.redis_url = servers
        .redis_url
        .replace("redis:", "rediss:")
        .replace(&plain_redis, &format!("localhost:{redis_port}"));
    servers.amqp_url = format!("amqps://guest:guest@localhost:{broker_port}/%2f");
    servers.database_url =
        servers.database_url.replace("127.0.0.1", "localhost") + "?sslmode=verify-full";
    let mut cluster = Cluster::on(servers);

    cluster.variables = vec![("SSL_CERT_FILE", unknown)];
    let distrust = Outcome::of(cluster.command().arg("doctor")).await;
    for server in ["PostgreSQL", "RabbitMQ", "Redis"] {
        let finding =
            distrust.output.lines().find(|line| line.starts_with(&format!("WRONG  {server}")));
        assert!(finding.is_some_and(|line| line.contains("certificate")), "{}", distrust.output);
    }

    cluster.variables = vec![
        ("SSL_CERT_FILE", certificate.clone()),
        ("HEATBALANCE_TLS_LISTEN", format!("127.0.0.1:{gateway_port}")),
        ("HEATBALANCE_TLS_CERTIFICATE", certificate.clone()),
        ("HEATBALANCE_TLS_KEY", key),
    ];
    let node = cluster.serve(ALL_ROLES).await;
    let unit = run_end_to_end(&node.api).await;
    until("Redis has the dataset", async || {
        node.api.get(&format!("datasets/{}", unit.dataset)).await.header("x-cache") == "hit"
    })
    .await;
    Outcome::of(cluster.command().arg("doctor")).await.expect_success();

    let root = reqwest::Certificate::from_pem(&fs::read(&certificate).unwrap()).unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
    let url = format!("https://localhost:{gateway_port}/api/v1/telemetry");
    let request = client.post(url).bearer_auth(&unit.sensor.token);
    Answer::of(request.json(&crate::reading(1, 80.0))).await.expect(202);

    let backup = folder.path().join("backup");
    Outcome::of(cluster.command().env("PGSSLROOTCERT", &certificate).arg("backup").arg(backup))
        .await
        .expect_success();
}

#[tokio::test]
async fn a_renewed_certificate_is_served_without_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let [(certificate, key), renewed] =
        ["old", "new"].map(|name| create_certificate(folder.path(), name));
    let (mut cluster, port) = (Cluster::new().await, free_port());
    cluster.variables = vec![
        ("HEATBALANCE_TLS_LISTEN", format!("127.0.0.1:{port}")),
        ("HEATBALANCE_TLS_CERTIFICATE", certificate.clone()),
        ("HEATBALANCE_TLS_KEY", key.clone()),
    ];
    let node = cluster.serve(&["gateway"]).await;
    let [old, new] = [&certificate, &renewed.0].map(|path| fs::read(path).unwrap());
    let is_served = async |pem: &[u8]| {
        let root = reqwest::Certificate::from_pem(pem).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
        client.get(format!("https://localhost:{port}/healthz")).send().await.is_ok()
    };

    fs::copy(&renewed.0, certificate).unwrap();
    until("it finds that the key does not fit", async || {
        assert!(is_served(&old).await);
        node.process.output().contains("stays in use")
    })
    .await;
    fs::copy(&renewed.1, key).unwrap();
    until("the new one is served", async || is_served(&new).await).await;
}
