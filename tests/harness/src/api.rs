//! The API as a client uses it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{DEADLINE, Receiver, eventually, link_token, until};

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
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Ok(Self { status, headers, body })
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body
    }

    /// Like [`Self::expect`], for async helpers, whose panic cannot name the caller's line.
    fn expect_at(self, path: &str, status: u16) -> Value {
        assert_eq!(self.status, status, "{path}: {}", self.body);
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

/// A group that binds the keys of [`dryer_values`].
pub fn dryer_group() -> Value {
    json!({"bindings": {"fuelFlow": {}, "wetFeed": {}, "exhaustTemp": {}}})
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

    /// A client that gives up after 10 s, and connects anew each time so that a balancer spreads it.
    pub fn with_short_timeout(&self) -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        let client = client.timeout(Duration::from_secs(10)).build().expect("an HTTP client");
        Self { client, ..self.clone() }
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

    /// GETs what must be there (200), and returns it.
    pub async fn read(&self, path: &str) -> Value {
        self.get(path).await.expect_at(path, 200)
    }

    /// PUTs a change that must succeed (200), and returns the answer.
    pub async fn update(&self, path: &str, body: &Value) -> Value {
        self.put(path, body).await.expect_at(path, 200)
    }

    /// POSTs work that must be accepted (202), and returns the answer.
    pub async fn submit(&self, path: &str, body: &Value) -> Value {
        self.post(path, body).await.expect_at(path, 202)
    }

    /// DELETEs what must be there (204).
    pub async fn remove(&self, path: &str) {
        self.delete(path).await.expect_at(path, 204);
    }

    /// Waits until a GET is answered with this status.
    pub async fn wait_for_status(&self, path: &str, status: u16) {
        let has_status = async || self.get(path).await.status == status;
        until(&format!("{path} answers {status}"), has_status).await;
    }

    /// Waits until a resource's field has this value, and returns the resource.
    pub async fn wait_for_field(&self, path: &str, field: &str, value: &str) -> Value {
        let probe = async || Some(self.get(path).await.body).filter(|body| body[field] == value);
        eventually(&format!("the {field} of {path} is {value}"), probe).await
    }

    /// Sends the readings again and again, until they are answered with this status.
    pub async fn send_until_status(&self, readings: &Value, status: u16) {
        let has_status = async || self.post("telemetry", readings).await.status == status;
        until(&format!("readings get {status}"), has_status).await;
    }

    /// POSTs a new resource (201), and returns its id.
    pub async fn create(&self, path: &str, body: &Value) -> String {
        text(&self.post(path, body).await.expect_at(path, 201)["id"]).to_owned()
    }

    /// Every item of a list, page by page.
    pub async fn all(&self, path: &str, page_size: usize) -> Vec<Value> {
        let first =
            format!("{path}{}limit={page_size}", if path.contains('?') { '&' } else { '?' });
        let mut items = Vec::new();
        let mut next = Some(first.clone());
        while let Some(path) = next {
            let page = self.read(&path).await;
            items.extend_from_slice(page["items"].as_array().expect("items"));
            next = page["next"].as_str().map(|cursor| format!("{first}&cursor={cursor}"));
        }
        items
    }

    /// The admin of a new workspace.
    pub async fn new_workspace(&self) -> Self {
        let id = self.create("workspaces", &json!({"name": "Test plant"})).await;
        let draft = json!({"name": "Test", "role": "admin", "workspaceId": id});
        let token = self.post("tokens", &draft).await.expect(201);
        self.with_token(text(&token["token"]))
    }

    pub async fn with_role(&self, role: &str) -> Self {
        let issued = self.post("tokens", &json!({"name": role, "role": role})).await;
        self.with_token(text(&issued.expect(201)["token"]))
    }

    pub async fn workspace_id(&self) -> String {
        text(&self.read("workspaces").await["items"][0]["id"]).to_owned()
    }

    /// Invites a user to `member`'s workspace and signs them in. `self` must be the instance administrator.
    pub async fn person(&self, member: &Self, role: &str, name: &str) -> Person {
        let workspace = member.workspace_id().await;
        let email = format!("{}@{}.example", name.to_lowercase(), &workspace[24..]);
        let draft = json!({"email": email, "role": role, "workspaceId": workspace});
        let invitation = self.post("invitations", &draft).await;
        self.follow_link(text(&invitation.expect(201)["link"]), name).await
    }

    /// Accepts the invitation, or sets the password, with the link in a text.
    pub async fn follow_link(&self, text_with_link: &str, name: &str) -> Person {
        let answer =
            json!({"token": link_token(text_with_link), "name": name, "password": PASSWORD});
        let session = self.with_token("").post("/auth/links", &answer).await.expect(201);
        let field = |name: &str| text(&session["user"][name]).to_owned();
        let api = self.with_token(text(&session["token"]));
        Person { id: field("id"), email: field("email"), api }
    }

    /// A webhook that gets these events. Returns its receiver and the channel's id.
    pub async fn webhook(&self, events: &[&str]) -> (Receiver, String) {
        let receiver = Receiver::start().await;
        let draft = json!({"name": "Hook", "kind": "webhook", "url": receiver.url});
        let channel = self.create("channels", &draft).await;
        for event in events {
            self.create("actions", &json!({"event": event, "channelId": channel})).await;
        }
        (receiver, channel)
    }

    /// Waits until a list has at least `count` items, and returns all of them.
    pub async fn wait_for(&self, path: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{path} lists {count}"), async || {
            Some(self.all(path, 1000).await).filter(|items| items.len() >= count)
        })
        .await
    }

    /// A delivery, once it has this status.
    pub async fn delivery(&self, id: &Value, status: &str) -> Value {
        self.wait_for_field(&format!("deliveries/{}", text(id)), "status", status).await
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
        self.unit(&dryer_dataset(), dryer_group()).await
    }
}

pub struct Person {
    pub id: String,
    pub email: String,
    /// A client with their session.
    pub api: Api,
}

/// The ids of a dataset, a group and one of its devices.
#[derive(Clone)]
pub struct Unit {
    pub api: Api,
    pub dataset: String,
    pub group: String,
    pub device: String,
    /// A client with the device's token.
    pub sensor: Api,
}

impl Unit {
    /// The path of one of the group's sub-resources, such as `summary`.
    pub fn path(&self, below: &str) -> String {
        format!("groups/{}/{below}", self.group)
    }

    pub async fn read(&self, below: &str) -> Value {
        self.api.read(&self.path(below)).await
    }

    pub async fn update_dataset(&self, dataset: &Value) -> Value {
        self.api.update(&format!("datasets/{}", self.dataset), dataset).await
    }

    /// The same unit with a new device.
    pub async fn another_device(&self) -> Self {
        let device =
            self.api.post(&self.path("devices"), &json!({"name": "PLC"})).await.expect(201);
        let sensor = self.api.with_token(text(&device["token"]));
        Self { device: text(&device["id"]).to_owned(), sensor, ..self.clone() }
    }

    /// The same unit, through another process.
    pub fn via(&self, other: &Api) -> Self {
        Self {
            api: other.with_token(&self.api.token),
            sensor: other.with_token(&self.sensor.token),
            ..self.clone()
        }
    }

    /// Sends readings that must be accepted, and returns the log id.
    pub async fn send(&self, readings: &Value) -> String {
        text(&self.sensor.submit("telemetry", readings).await["logId"]).to_owned()
    }

    /// Waits until the receipt has this status.
    pub async fn receipt(&self, log_id: &str, status: &str) -> Value {
        self.sensor.wait_for_field(&format!("telemetry/{log_id}"), "status", status).await
    }

    /// Sends readings, waits until their runs are saved, and returns the receipt.
    pub async fn save(&self, readings: &Value) -> Value {
        self.receipt(&self.send(readings).await, "saved").await
    }

    pub async fn rebind(&self, bindings: Value) {
        let path = format!("groups/{}", self.group);
        let mut group = self.api.read(&path).await;
        group["bindings"] = bindings;
        self.api.update(&path, &group).await;
    }

    /// Starts a recomputation, and waits until it is done.
    pub async fn recompute(&self, request: &Value) -> Value {
        let started = self.api.submit(&self.path("recomputations"), request).await;
        let path = format!("recomputations/{}", text(&started["id"]));
        self.api.wait_for_field(&path, "status", "done").await
    }

    pub async fn runs(&self) -> Vec<Value> {
        self.api.all(&format!("runs?groupId={}", self.group), 1000).await
    }

    pub async fn latest(&self) -> Value {
        self.read("latest").await
    }

    pub async fn summary(&self, query: &str) -> Value {
        self.read(&format!("summary?{query}")).await
    }
}
