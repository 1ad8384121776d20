//! Chromium, driven through WebDriver.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use super::http::free_address;
use super::process::Process;
use super::scratch::Scratch;
use super::time::wait_for;

pub struct Browser {
    url: String,
    client: reqwest::Client,
    runtime: tokio::runtime::Runtime,
    driver: Process,
    profile: Scratch,
}

impl Browser {
    pub fn start() -> Self {
        let address = free_address();
        let mut browser = Self {
            url: format!("http://{address}"),
            client: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            driver: Process::start(Command::new("chromedriver").arg(format!("--port={}", address.port()))),
            profile: Scratch::new(),
        };
        browser.driver.wait_for("chromedriver", |_| std::net::TcpStream::connect(address).ok());
        let data = format!("--user-data-dir={}", browser.profile.path("data"));
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            &data,
        ];
        // Chromium refuses to run as root with its sandbox on.
        flags.extend((std::fs::metadata(browser.profile.path("")).unwrap().uid() == 0).then_some("--no-sandbox"));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = browser.post("session", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.url = format!("{}/session/{}", browser.url, session["sessionId"].as_str().unwrap());
        browser.resize(1280);
        browser
    }

    fn send(&self, method: Method, url: &str, body: Value) -> Result<Value, String> {
        self.runtime.block_on(async {
            let reply = self.client.request(method, url).body(body.to_string()).send().await;
            let reply = reply.map_err(|error| error.to_string())?;
            let (is_success, text) = (reply.status().is_success(), reply.text().await.unwrap_or_default());
            if is_success { Ok(serde_json::from_str::<Value>(&text).unwrap()["value"].take()) } else { Err(text) }
        })
    }

    #[track_caller]
    fn post(&self, command: &str, body: Value) -> Value {
        self.send(Method::POST, &format!("{}/{command}", self.url), body).unwrap()
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.post("url", json!({"url": url}));
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each element that matches and can be seen.
    #[track_caller]
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        serde_json::from_value(self.eval(&format!("{all}.filter(e => e.checkVisibility()).map(e => e.textContent)")))
            .unwrap()
    }

    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({"text": text}));
    }

    /// Presses in the middle of the element, with a `mouse` or by `touch`.
    #[track_caller]
    pub fn press(&self, selector: &str, pointer: &str) {
        let origin = self.eval(&format!("(e => (e.scrollIntoView(), e))(document.querySelector({selector:?}))"));
        let moves = json!([
            {"type": "pointerMove", "origin": origin, "x": 0, "y": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
        ]);
        let source =
            json!({"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer}, "actions": moves});
        self.post("actions", json!({"actions": [source]}));
    }

    /// Tries again if a refresh has replaced the element meanwhile.
    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        wait_for(selector, || {
            let found = self.post("element", json!({"using": "css selector", "value": selector}));
            let id = found.as_object()?.values().next()?.as_str()?;
            match self.send(Method::POST, &format!("{}/element/{id}/{action}", self.url), body.clone()) {
                Err(error) if error.contains("stale element") => None,
                outcome => Some(outcome.unwrap()),
            }
        });
    }

    #[track_caller]
    pub fn assert_fits_a_phone(&self) {
        self.resize(320);
        assert_eq!(self.eval("document.documentElement.scrollWidth <= document.documentElement.clientWidth"), true);
        self.resize(1280);
    }

    pub fn resize(&self, width: u32) {
        let size = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.post("goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size}));
    }

    /// `light` or `dark`.
    pub fn prefer(&self, scheme: &str) {
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.post("goog/cdp/execute", json!({"cmd": "Emulation.setEmulatedMedia", "params": media}));
    }

    /// No script has thrown, no drawing is malformed, and the content security policy has blocked nothing.
    #[track_caller]
    pub fn assert_quiet_console(&self) {
        assert_eq!(self.post("se/log", json!({"type": "browser"})), json!([]));
    }
}

impl Drop for Browser {
    /// Killing the driver would leave Chromium running.
    fn drop(&mut self) {
        let _ = self.send(Method::DELETE, &self.url, json!({}));
    }
}
