//! The API as a client uses it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{DEADLINE, Receiver, eventually, link_token};

pub const PASSWORD: &str = "warm air rises";

#[derive(Clone)]
pub struct Api {
    client: Client,
    pub url: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// A string where the body is not JSON.
    pub body: Value,
}

impl Answer {
    pub async fn of(request: RequestBuilder) -> Self {
        Self::try_of(request).await.expect("an answer")
    }

    pub async fn try_of(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let text = response.text().await?;
        Ok(Self {
            status,
            headers,
            body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
        })
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body
    }

    #[track_caller]
    pub fn expect_problem(self, status: u16, detail: &str) -> Value {
        assert_eq!(self.header("content-type"), "application/problem+json", "{}", self.body);
        assert!(text(&self.body["detail"]).contains(detail), "{}", self.body);
        self.expect(status)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn dryer_dataset() -> Value {
    json!({"name": "Drum", "calculationType": "DrumDryer", "parameters": {
        "fuel": "natural-gas", "fuelFlow": 80, "ambientTemp": 15, "wetFeed": 2000, "moistureIn": 50, "moistureOut": 10,
        "materialTempIn": 15, "materialTempOut": 70, "materialCp": 1.4, "exhaustTemp": 130, "exhaustO2": 15,
        "wallArea": 60, "wallTemp": 60}})
}

/// A reading for the unit of [`Api::dryer`].
pub fn dryer_values(fuel_flow: f64) -> Value {
    json!({"fuelFlow": fuel_flow, "wetFeed": 2000, "exhaustTemp": 130})
}

impl Api {
    pub fn new(port: u16, token: &str) -> Self {
        #[expect(deprecated, reason = "as in the binary")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(DEADLINE);
        let client = client.build().expect("an HTTP client");
        Self { client, url: format!("http://127.0.0.1:{port}"), token: token.to_owned() }
    }

    /// With a connection for each request, so that a balancer spreads them, and less patience.
    pub fn with_short_timeout(&self) -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        Self {
            client: client.timeout(Duration::from_secs(10)).build().expect("an HTTP client"),
            ..self.clone()
        }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    /// A path without a leading slash is below `/api/v1/`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = if path.starts_with('/') { "" } else { "/api/v1/" };
        let request = self.client.request(method, format!("{}{base}{path}", self.url));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::of(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Answer {
        Answer::of(self.request(Method::POST, path).json(body)).await
    }

    pub async fn post_bytes(&self, path: &str, body: impl Into<reqwest::Body>) -> Answer {
        Answer::of(self.request(Method::POST, path).body(body)).await
    }

    pub async fn put(&self, path: &str, body: &Value) -> Answer {
        Answer::of(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::of(self.request(Method::DELETE, path)).await
    }

    /// Returns the new resource's id.
    pub async fn create(&self, path: &str, body: &Value) -> String {
        text(&self.post(path, body).await.expect(201)["id"]).to_owned()
    }

    /// Every item of a list, page by page.
    pub async fn all(&self, path: &str, page_size: usize) -> Vec<Value> {
        let first =
            format!("{path}{}limit={page_size}", if path.contains('?') { '&' } else { '?' });
        let mut items = Vec::new();
        let mut next = Some(first.clone());
        while let Some(path) = next {
            let page = self.get(&path).await.expect(200);
            items.extend_from_slice(page["items"].as_array().expect("items"));
            next = page["next"].as_str().map(|cursor| format!("{first}&cursor={cursor}"));
        }
        items
    }

    /// The admin of a new workspace.
    pub async fn new_workspace(&self) -> Self {
        let id = self.create("workspaces", &json!({"name": "Test plant"})).await;
        let token = self
            .post("tokens", &json!({"name": "Test", "role": "admin", "workspaceId": id}))
            .await
            .expect(201);
        self.with_token(text(&token["token"]))
    }

    pub async fn with_role(&self, role: &str) -> Self {
        self.with_token(text(
            &self.post("tokens", &json!({"name": role, "role": role})).await.expect(201)["token"],
        ))
    }

    pub async fn workspace_id(&self) -> String {
        text(&self.get("workspaces").await.expect(200)["items"][0]["id"]).to_owned()
    }

    /// A signed-in user in `member`'s workspace, whom this, the instance administrator, invites.
    pub async fn person(&self, member: &Self, role: &str, name: &str) -> Person {
        let workspace = member.workspace_id().await;
        let email = format!("{}@{}.example", name.to_lowercase(), &workspace[24..]);
        let invitation = self
            .post("invitations", &json!({"email": email, "role": role, "workspaceId": workspace}))
            .await;
        self.follow_link(text(&invitation.expect(201)["link"]), name).await
    }

    /// Accepts the invitation, or sets the password, with the link in a text.
    pub async fn follow_link(&self, text_with_link: &str, name: &str) -> Person {
        let answer =
            json!({"token": link_token(text_with_link), "name": name, "password": PASSWORD});
        let session = self.with_token("").post("/auth/links", &answer).await.expect(201);
        let field = |name: &str| text(&session["user"][name]).to_owned();
        Person {
            id: field("id"),
            email: field("email"),
            api: self.with_token(text(&session["token"])),
        }
    }

    /// A webhook that gets these events. Returns its receiver and the channel's id.
    pub async fn webhook(&self, events: &[&str]) -> (Receiver, String) {
        let receiver = Receiver::start().await;
        let channel = self
            .create("channels", &json!({"name": "Hook", "kind": "webhook", "url": receiver.url}))
            .await;
        for event in events {
            self.create("actions", &json!({"event": event, "channelId": channel})).await;
        }
        (receiver, channel)
    }

    /// The items of a list, once there are at least `count`.
    pub async fn wait_for(&self, path: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{path} lists {count}"), async || {
            Some(self.all(path, 1000).await).filter(|items| items.len() >= count)
        })
        .await
    }

    /// A delivery, once it has this status.
    pub async fn delivery(&self, id: &Value, status: &str) -> Value {
        eventually(&format!("the delivery is {status}"), async || {
            Some(self.get(&format!("deliveries/{}", text(id))).await.body)
                .filter(|delivery| delivery["status"] == status)
        })
        .await
    }

    /// A dataset, a group on it, and one device.
    pub async fn unit(&self, dataset: &Value, mut group: Value) -> Unit {
        let dataset = self.create("datasets", dataset).await;
        group["name"] = json!("Unit");
        group["datasetId"] = json!(dataset);
        let group = self.create("groups", &group).await;
        let unit =
            Unit { api: self.clone(), dataset, group, device: String::new(), sensor: self.clone() };
        unit.another_device().await
    }

    pub async fn dryer(&self) -> Unit {
        self.unit(
            &dryer_dataset(),
            json!({"bindings": {"fuelFlow": {}, "wetFeed": {}, "exhaustTemp": {}}}),
        )
        .await
    }
}

pub struct Person {
    pub id: String,
    pub email: String,
    /// With their session.
    pub api: Api,
}

#[derive(Clone)]
pub struct Unit {
    pub api: Api,
    pub dataset: String,
    pub group: String,
    pub device: String,
    /// With the device's token.
    pub sensor: Api,
}

impl Unit {
    pub async fn another_device(&self) -> Self {
        let device = self
            .api
            .post(&format!("groups/{}/devices", self.group), &json!({"name": "PLC"}))
            .await
            .expect(201);
        Self {
            device: text(&device["id"]).to_owned(),
            sensor: self.api.with_token(text(&device["token"])),
            ..self.clone()
        }
    }

    /// The same unit, through another process.
    pub fn via(&self, other: &Api) -> Self {
        Self {
            api: other.with_token(&self.api.token),
            sensor: other.with_token(&self.sensor.token),
            ..self.clone()
        }
    }

    /// Returns the log id.
    pub async fn send(&self, readings: &Value) -> String {
        text(&self.sensor.post("telemetry", readings).await.expect(202)["logId"]).to_owned()
    }

    /// Waits until the receipt has this status.
    pub async fn receipt(&self, log_id: &str, status: &str) -> Value {
        eventually(&format!("the receipt says {status}"), async || {
            Some(self.sensor.get(&format!("telemetry/{log_id}")).await.body)
                .filter(|receipt| receipt["status"] == status)
        })
        .await
    }

    pub async fn save(&self, readings: &Value) -> Value {
        self.receipt(&self.send(readings).await, "saved").await
    }

    pub async fn rebind(&self, bindings: Value) {
        let path = format!("groups/{}", self.group);
        let mut group = self.api.get(&path).await.expect(200);
        group["bindings"] = bindings;
        self.api.put(&path, &group).await.expect(200);
    }

    /// Waits until it is done.
    pub async fn recompute(&self, request: &Value) -> Value {
        let started =
            self.api.post(&format!("groups/{}/recomputations", self.group), request).await;
        let path = format!("recomputations/{}", text(&started.expect(202)["id"]));
        eventually("the recomputation is done", async || {
            Some(self.api.get(&path).await.body).filter(|state| state["status"] == "done")
        })
        .await
    }

    pub async fn runs(&self) -> Vec<Value> {
        self.api.all(&format!("runs?groupId={}", self.group), 1000).await
    }

    pub async fn latest(&self) -> Value {
        self.api.get(&format!("groups/{}/latest", self.group)).await.expect(200)
    }

    pub async fn summary(&self, query: &str) -> Value {
        self.api.get(&format!("groups/{}/summary?{query}", self.group)).await.expect(200)
    }
}
