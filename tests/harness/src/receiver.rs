//! A provider or a webhook's receiver on loopback, which keeps what it is sent.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;

use crate::eventually;

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
    pub method: Method,
    /// The path with its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.header("content-type"), "application/json");
        serde_json::from_slice(&self.body).expect("JSON")
    }

    #[track_caller]
    pub fn form(&self) -> HashMap<String, String> {
        assert_eq!(self.header("content-type"), "application/x-www-form-urlencoded");
        form_urlencoded::parse(&self.body).into_owned().collect()
    }
}

/// Makes the answer to a request. With `None`, the request is never answered.
type Responder = Box<dyn FnMut(&Received) -> Option<Response> + Send>;

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    responder: Arc<Mutex<Responder>>,
}

impl Receiver {
    /// It answers 200 until it is told otherwise.
    pub async fn start() -> Self {
        Self::start_at("127.0.0.1").await
    }

    pub async fn start_at(loopback: &str) -> Self {
        let listener = TcpListener::bind((loopback, 0)).await.expect("a port");
        let receiver = Self {
            url: format!("http://{}", listener.local_addr().expect("an address")),
            received: Arc::default(),
            responder: Arc::new(Mutex::new(Box::new(|_| Some(().into_response())))),
        };
        let serving = receiver.clone();
        let answer = async move |method, uri: Uri, headers, body| {
            let request =
                Received { at: Instant::now(), method, path: uri.to_string(), headers, body };
            let response = serving.responder.lock()(&request);
            serving.received.lock().push(request);
            match response {
                Some(response) => response,
                None => std::future::pending().await,
            }
        };
        tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
        receiver
    }

    pub fn answer_by<R: IntoResponse>(
        &self,
        mut responder: impl FnMut(&Received) -> (u16, R) + Send + 'static,
    ) {
        *self.responder.lock() = Box::new(move |request| {
            let (status, rest) = responder(request);
            Some((StatusCode::from_u16(status).expect("a status"), rest).into_response())
        });
    }

    pub fn answer(&self, status: u16) {
        self.answer_by(move |_| (status, ()));
    }

    pub fn hang(&self) {
        *self.responder.lock() = Box::new(|_| None);
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().clone()
    }

    /// Waits for at least `count` requests, and returns all of them.
    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} requests have come"), async || {
            Some(self.received()).filter(|all| all.len() >= count)
        })
        .await
    }

    /// Waits for at least `count` webhooks, and returns their bodies.
    pub async fn events(&self, count: usize) -> Vec<Value> {
        self.wait_for(count).await.iter().map(Received::json).collect()
    }
}
