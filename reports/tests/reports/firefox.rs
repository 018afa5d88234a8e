//! Drives headless Firefox over its Marionette protocol.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::{Driver, Mouse};

/// It takes any free port, and stays off the network.
const PREFERENCES: &str = r#"user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
"#;

pub(crate) struct Firefox {
    child: Child,
    stream: BufReader<TcpStream>,
    _profile: TempDir,
}

impl Firefox {
    /// `FIREFOX` names the program, where it has another name.
    pub(crate) fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        fs::write(profile.path().join("user.js"), PREFERENCES).unwrap();
        let mut child = Command::new(env::var_os("FIREFOX").unwrap_or("firefox".into()))
            .args(["--headless", "--marionette", "--no-remote", "--profile"])
            .arg(profile.path())
            .env("HOME", profile.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("is Firefox installed?");
        let port: u16 = loop {
            let text = fs::read_to_string(profile.path().join("MarionetteActivePort"));
            match text.unwrap_or_default().trim().parse() {
                Ok(port) => break port,
                Err(_) => assert!(child.try_wait().unwrap().is_none(), "Firefox ended"),
            }
            thread::sleep(Duration::from_millis(50));
        };
        let mut browser = Self {
            child,
            stream: BufReader::new(TcpStream::connect(("127.0.0.1", port)).unwrap()),
            _profile: profile,
        };
        assert_eq!(browser.next()["marionetteProtocol"], 3);
        browser.call("NewSession", json!({})).unwrap();
        browser
    }

    /// Each message has its length and a colon before it.
    fn next(&mut self) -> Value {
        let mut length = Vec::new();
        self.stream.read_until(b':', &mut length).unwrap();
        assert_eq!(length.pop(), Some(b':'), "Firefox ended");
        let length = String::from_utf8(length).unwrap().parse().unwrap();
        serde_json::from_reader(self.stream.by_ref().take(length)).unwrap()
    }

    fn call(&mut self, command: &str, parameters: Value) -> Result<Value, Value> {
        let message = json!([0, 1, format!("WebDriver:{command}"), parameters]).to_string();
        let framed = format!("{}:{message}", message.len());
        self.stream.get_mut().write_all(framed.as_bytes()).unwrap();
        let mut answer = self.next();
        match answer[2].take() {
            Value::Null => Ok(answer[3]["value"].take()),
            error => Err(error),
        }
    }

    /// With `eval`, it sees the page's own constants and gives its last value.
    fn evaluate(&mut self, script: &str) -> Result<Value, Value> {
        let script = json!({"script": "return window.eval(arguments[0])", "args": [script]});
        self.call("ExecuteScript", script)
    }

    fn perform(&mut self, device: &str, actions: Value) {
        let source = json!({"type": device, "id": device, "actions": actions});
        self.call("PerformActions", json!({"actions": [source]}))
            .unwrap();
    }
}

impl Driver for Firefox {
    fn open(&mut self, file: &Path) {
        let page = json!({"url": format!("file://{}", file.display())});
        self.call("Navigate", page).unwrap();
    }

    fn reload(&mut self) {
        self.call("Refresh", json!({})).unwrap();
    }

    fn navigate(&mut self, act: impl FnOnce(&mut Self)) {
        self.run("window.isOld = true");
        act(self);
        // A script fails while one page gives way to the next.
        let script = "!window.isOld && document.readyState === 'complete'";
        let mut tries = std::iter::repeat_with(|| self.evaluate(script)).take(20_000);
        assert!(
            tries.any(|answer| answer == Ok(json!(true))),
            "no page loaded"
        );
    }

    fn run(&mut self, script: &str) -> Value {
        self.evaluate(script).unwrap()
    }

    fn mouse_at(&mut self, action: Mouse, at: Value) {
        let [x, y] = [0, 1].map(|axis| at[axis].as_f64().unwrap() as i64);
        let mut actions = vec![json!({"type": "pointerMove", "x": x, "y": y})];
        actions.extend(match action {
            Mouse::Move => None,
            Mouse::Press => Some(json!({"type": "pointerDown", "button": 0})),
            Mouse::Release => Some(json!({"type": "pointerUp", "button": 0})),
        });
        self.perform("pointer", actions.into());
    }

    fn press(&mut self, key: &str) {
        // WebDriver has private characters for the keys that print nothing.
        let value = match key {
            "Escape" => "\u{e00c}",
            "Home" => "\u{e011}",
            "ArrowRight" => "\u{e014}",
            character => character,
        };
        let strokes = ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": value}));
        self.perform("key", json!(strokes));
    }
}

impl Drop for Firefox {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
