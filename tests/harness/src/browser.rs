//! Headless Chromium, used as a person would use it.

use std::path::Path;
use std::process::Command;

use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Api, PASSWORD, Person, Process, eventually, free_port, text, until};

pub struct Browser {
    client: Client,
    /// For what only Chromium's driver can do.
    driver: Api,
    url: String,
    _process: Process,
    _profile: TempDir,
}

impl Browser {
    pub async fn start(server: &Api) -> Self {
        let port = free_port();
        let profile = TempDir::new().expect("a temporary folder");
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={port}")).env("TMPDIR", profile.path());
        let mut process = Process::spawn(&mut command);
        process.wait_for_output("started successfully").await;
        let mut arguments = vec![
            "--headless=new",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            // It then ends with its driver.
            "--remote-debugging-pipe",
            // The console must work with no internet.
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1360,1000",
        ];
        // As root, Chromium does not start with its sandbox.
        arguments.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let capabilities = json!({"goog:chromeOptions": {"args": arguments}, "goog:loggingPrefs": {"browser": "SEVERE"}, "unhandledPromptBehavior": "accept"});
        let driver = Api::new(port, "");
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let client = builder
            .capabilities(serde_json::from_value(capabilities).expect("an object"))
            .connect(&driver.url)
            .await
            .expect("a browser");
        Self { client, driver, url: server.url.clone(), _process: process, _profile: profile }
    }

    pub async fn signed_in(person: &Person) -> Self {
        let browser = Self::start(&person.api).await;
        browser.open("/").await;
        browser.fill(&[("email", &person.email), ("password", PASSWORD)]).await;
        browser.press("Sign in").await;
        browser.sees("Plant").await;
        browser
    }

    /// Opens a path on the server, or a whole address.
    pub async fn open(&self, address: &str) {
        let base = if address.starts_with('/') { &self.url } else { "" };
        self.client.goto(&format!("{base}{address}")).await.expect("the page");
    }

    pub async fn path(&self) -> String {
        self.client.current_url().await.expect("an address").path().to_owned()
    }

    pub async fn reload(&self) {
        self.client.refresh().await.expect("the page");
    }

    pub async fn script(&self, expression: &str) -> Value {
        self.client.execute(&format!("return {expression}"), Vec::new()).await.unwrap_or_default()
    }

    async fn find(&self, locator: Locator<'_>) -> Element {
        let found = eventually("it is found", async || self.client.find(locator).await.ok());
        self.or_show_page(&format!("{locator:?}"), found).await
    }

    async fn shown(&self) -> String {
        self.script("document.body.innerText").await.as_str().unwrap_or_default().to_owned()
    }

    /// Waits for something to appear, and fails with the page's text if it does not.
    async fn or_show_page<T>(&self, what: &str, appears: impl Future<Output = T>) -> T {
        match tokio::time::timeout(crate::DEADLINE / 2, appears).await {
            Ok(found) => found,
            Err(_) => panic!("{what} is not on the page:\n{}", self.shown().await),
        }
    }

    /// Types into the fields of these names, or chooses the options of these values.
    pub async fn fill(&self, fields: &[(&str, &str)]) {
        for (name, value) in fields {
            let field = self.find(Locator::Css(&format!("[name='{name}']"))).await;
            if !field.is_displayed().await.expect("a field") {
                let fold = field.find(Locator::XPath("ancestor::details/summary")).await;
                fold.expect("its fold").click().await.expect("it opens");
            }
            match field.tag_name().await.expect("a field").as_str() {
                "select" => field.select_by_value(value).await.expect("such an option"),
                // The order in which a date is typed depends on the browser's language.
                _ if field.attr("type").await.expect("a field").as_deref() == Some("date") => {
                    let set = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input', {bubbles: true}))";
                    self.client
                        .execute(set, vec![json!(field), json!(value)])
                        .await
                        .expect("a date");
                }
                _ => field.clear().await.and(field.send_keys(value).await).expect("typing"),
            }
        }
    }

    pub async fn value_of(&self, name: &str) -> String {
        let field = self.find(Locator::Css(&format!("[name='{name}']"))).await;
        field.prop("value").await.ok().flatten().unwrap_or_default()
    }

    pub async fn choose_file(&self, file: &Path) {
        let file = file.canonicalize().expect("the file");
        let chooser = self.find(Locator::Css("[type=file]")).await;
        chooser.send_keys(&file.to_string_lossy()).await.expect("a file chooser");
    }

    /// Clicks the last button, link or card with these words.
    pub async fn press(&self, words: &str) {
        let path =
            format!("(//button[.=\"{words}\"] | //a[.=\"{words}\" or h3=\"{words}\"])[last()]");
        // A live page may replace it between finding and clicking.
        until(&format!("\"{words}\" can be pressed"), async || {
            self.find(Locator::XPath(&path)).await.click().await.is_ok()
        })
        .await;
    }

    pub async fn click(&self, selector: &str) {
        until(&format!("{selector} can be clicked"), async || {
            self.find(Locator::Css(selector)).await.click().await.is_ok()
        })
        .await;
    }

    pub async fn text_of(&self, selector: &str) -> String {
        self.find(Locator::Css(selector)).await.text().await.expect("its text")
    }

    /// The texts of all matches.
    pub async fn texts_of(&self, selector: &str) -> Vec<String> {
        let texts = format!(
            "[...document.querySelectorAll({})].map((one) => one.innerText)",
            json!(selector)
        );
        serde_json::from_value(self.script(&texts).await).unwrap_or_default()
    }

    /// The error that is shown beside the field of this name.
    pub async fn error_at(&self, name: &str) -> String {
        self.text_of(&format!(".field:has([name='{name}']) .error")).await
    }

    /// Waits for the words, without reloading.
    pub async fn sees(&self, words: &str) {
        let appears = until(words, async || self.shown().await.contains(words));
        self.or_show_page(&format!("\"{words}\""), appears).await;
    }

    /// How many charts the page has, once all are drawn.
    pub async fn charts(&self) -> u64 {
        let all_drawn = "[...document.querySelectorAll('.chart')].every((chart) => chart.querySelector('.main-svg'))";
        until("the charts are drawn", async || self.script(all_drawn).await == true).await;
        self.script("document.querySelectorAll('.chart').length").await.as_u64().expect("a count")
    }

    async fn ask_driver(&self, command: &str, body: Value) -> Value {
        let session = self.client.session_id().await.ok().flatten().expect("a session");
        self.driver.post(&format!("/session/{session}/{command}"), &body).await.expect(200)["value"]
            .take()
    }

    async fn ask_devtools(&self, command: &str, params: Value) {
        self.ask_driver("goog/cdp/execute", json!({"cmd": command, "params": params})).await;
    }

    /// Scripts' failures, and what the content security policy has blocked, since the last call.
    pub async fn errors(&self) -> Vec<String> {
        let log = self.ask_driver("se/log", json!({"type": "browser"})).await;
        let own = log.as_array().into_iter().flatten().filter(|entry| entry["source"] != "network");
        own.map(|entry| text(&entry["message"]).to_owned()).collect()
    }

    pub async fn emulate(&self, [width, height]: [u64; 2], scheme: &str) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.ask_devtools("Emulation.setDeviceMetricsOverride", screen).await;
        self.ask_devtools("Emulation.setEmulatedMedia", media).await;
    }

    /// Swipes a finger upwards from the middle of the first match, as on a phone.
    pub async fn swipe_up(&self, selector: &str, pixels: f64) {
        let area = self
            .script(&format!("document.querySelector('{selector}').getBoundingClientRect()"))
            .await;
        let middle = |start: &str, size: &str| {
            area[start].as_f64().expect("a length") + area[size].as_f64().expect("a length") / 2.0
        };
        let (x, y) = (middle("x", "width"), middle("y", "height"));
        let steps = (1..=10)
            .map(|step| ("touchMove", json!([{"x": x, "y": y - pixels * f64::from(step) / 10.0}])));
        let start = ("touchStart", json!([{"x": x, "y": y}]));
        for (kind, points) in [start].into_iter().chain(steps).chain([("touchEnd", json!([]))]) {
            self.ask_devtools(
                "Input.dispatchTouchEvent",
                json!({"type": kind, "touchPoints": points}),
            )
            .await;
        }
    }

    pub async fn enable_touch(&self) {
        self.ask_devtools("Emulation.setTouchEmulationEnabled", json!({"enabled": true})).await;
    }

    /// Takes a picture as PNG.
    pub async fn screenshot(&self) -> Vec<u8> {
        self.client.screenshot().await.expect("a picture")
    }

    /// Drags the mouse across the middle of the first match, between these shares of its width.
    pub async fn drag(&self, selector: &str, shares: [f64; 2]) {
        let place = format!(
            "(document.querySelector('{selector}').scrollIntoView({{block: 'center'}}), document.querySelector('{selector}').getBoundingClientRect())"
        );
        let area = self.script(&place).await;
        let side = |name: &str| area[name].as_f64().expect("a length");
        let [from, to] = shares.map(|share| json!({"type": "pointerMove", "duration": 200, "x": (side("x") + share * side("width")) as i64, "y": (side("y") + side("height") / 2.0) as i64}));
        let steps = json!([from, {"type": "pause", "duration": 200}, {"type": "pointerDown", "button": 0}, to, {"type": "pointerUp", "button": 0}]);
        self.ask_driver(
            "actions",
            json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}),
        )
        .await;
    }
}
