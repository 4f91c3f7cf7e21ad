//! The client that `import` uses: it calls the server as a device, and retries through outages.

use std::sync::Once;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use backon::BlockingRetryable;
use contracts::{LogId, ReceiptState};
use decode::Setup;
use platform::RetryPolicy;
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use crate::client::{Client, parse_answer, refusal_message};
use crate::installation::settings::env_var;

const RETRIES: RetryPolicy = RetryPolicy::growing(0.5, 2.0, 2.0);
/// How long to retry. It outlasts a restart of the server.
const RETRY_TIMEOUT: Duration = Duration::from_secs(300);

/// A request's own headers, and its body.
type Content<'a> = (&'a HeaderMap, &'a [u8]);

pub struct DeviceClient {
    runtime: Runtime,
    client: Client,
}

/// An acceptance, or the refusal of a request of which nothing was accepted.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub log_id: Option<LogId>,
    #[serde(default)]
    pub accepted: usize,
    pub rejected: Vec<decode::Rejected>,
}

impl DeviceClient {
    pub fn new(url: &str) -> anyhow::Result<Self> {
        let token =
            env_var("HEATBALANCE_TOKEN").context("set HEATBALANCE_TOKEN to the device's token")?;
        let client = Client::new(url, &token)?;
        ensure!(
            token.starts_with(contracts::DEVICE_TOKEN_PREFIX),
            "HEATBALANCE_TOKEN is not a device's token, which starts with hbd_"
        );
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime, client })
    }

    /// Gets the device's set-up. The first call is not retried: the address may be wrong.
    pub fn setup(&self) -> anyhow::Result<Setup> {
        self.attempt(Method::GET, "/setup", None).map(drop).context("cannot reach the server")?;
        self.call(Method::GET, "/setup", None, |warning| eprintln!("{warning}"))
    }

    pub fn send(
        &self,
        headers: &HeaderMap,
        body: &[u8],
        warn: impl Fn(&str),
    ) -> anyhow::Result<Answer> {
        self.call(Method::POST, "", Some((headers, body)), warn)
    }

    pub fn receipt(&self, log_id: LogId, warn: impl Fn(&str)) -> anyhow::Result<ReceiptState> {
        self.call(Method::GET, &format!("/{log_id}"), None, warn)
    }

    fn attempt(
        &self,
        method: Method,
        path: &str,
        content: Option<Content>,
    ) -> reqwest::Result<(StatusCode, Vec<u8>)> {
        self.runtime.block_on(async {
            let mut request = self.client.request(method, &format!("telemetry{path}"));
            if let Some((headers, body)) = content {
                request = request.headers(headers.clone()).body(body.to_vec());
            }
            let response = request.send().await?;
            Ok((response.status(), response.bytes().await?.into()))
        })
    }

    /// Repeats a request until it is answered, which is safe because every reading has its time.
    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        content: Option<Content>,
        warn: impl Fn(&str),
    ) -> anyhow::Result<T> {
        // The outer error is worth a retry, and the inner is not.
        let attempt = || {
            let sent = self.attempt(method.clone(), path, content);
            let (status, body) = sent.map_err(reqwest::Error::without_url)?;
            match status.as_u16() {
                200..=299 | 422 => Ok(parse_answer(&body)),
                408 | 429 | 502..=504 => bail!(refusal_message(status, &body)),
                _ => Ok(Err(anyhow!(refusal_message(status, &body)))),
            }
        };
        let began = Instant::now();
        let warned = Once::new();
        let retrying = attempt
            .retry(RETRIES.waits())
            .when(|_| began.elapsed() < RETRY_TIMEOUT)
            .notify(|cause, _| warned.call_once(|| warn(&format!("Waiting, because {cause:#}"))));
        retrying.call().with_context(|| {
            format!("gave up after {RETRY_TIMEOUT:?}; it is safe to run the import again")
        })?
    }
}
