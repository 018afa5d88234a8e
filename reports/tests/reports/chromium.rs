//! Drives headless Chromium over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::{Driver, Mouse};

pub(crate) struct Chromium {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    sent: u64,
    loads: usize,
    /// Each console error, exception, dialog, and request for anything but a file.
    pub problems: Vec<Value>,
    pub holds_control: bool,
    _profile: TempDir,
}

impl Chromium {
    /// `CHROMIUM` names the program, where it has another name.
    pub(crate) fn start(width: u32) -> Self {
        let profile = tempfile::tempdir().unwrap();
        // It reads commands from descriptor 3, and answers on 4. The resolver rule
        // keeps it off the network. As root it starts only without its sandbox.
        let script = r#"exec "${CHROMIUM:-chromium}" --headless --disable-gpu \
            --no-first-run $([ "$(id -u)" = 0 ] && echo --no-sandbox) \
            --disable-component-update --disable-sync --disable-quic \
            --disable-background-networking --host-resolver-rules="MAP * ~NOTFOUND" \
            --remote-debugging-pipe --user-data-dir="$0" \
            3<&0 4>&1 </dev/null >/dev/null 2>&1"#;
        let mut command = Command::new("sh");
        let mut child = command
            .args(["-c", script])
            .arg(profile.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self {
            child,
            answers,
            session: None,
            sent: 0,
            loads: 0,
            problems: Vec::new(),
            holds_control: false,
            _profile: profile,
        };
        let target =
            browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session = Some(
            browser.call(
                "Target.attachToTarget",
                json!({"targetId": target, "flatten": true}),
            )["sessionId"]
                .take(),
        );
        ["Page", "Runtime", "Log", "Network"]
            .iter()
            .for_each(|domain| _ = browser.call(&format!("{domain}.enable"), json!({})));
        let screen =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser
    }

    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": params});
        self.session
            .iter()
            .for_each(|session| message["sessionId"] = session.clone());
        write!(self.child.stdin.as_ref().unwrap(), "{message}\0").unwrap();
        loop {
            let mut answer = self.next();
            if answer["id"] == self.sent {
                assert!(answer["error"].is_null(), "{method}: {answer}");
                return answer["result"].take();
            }
        }
    }

    fn next(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium ended; is it installed?");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let url = message["params"]["request"]["url"]
            .as_str()
            .unwrap_or_default();
        match message["method"].as_str().unwrap_or_default() {
            "Page.loadEventFired" => self.loads += 1,
            "Network.requestWillBeSent" if url.starts_with("file:") || url.starts_with("data:") => {
            }
            "Page.javascriptDialogOpening" => panic!("a name ran as a script"),
            "Network.requestWillBeSent"
            | "Runtime.exceptionThrown"
            | "Runtime.consoleAPICalled"
            | "Log.entryAdded" => self.problems.push(message.clone()),
            _ => {}
        }
        message
    }

    pub(crate) fn tap(&mut self, selector: &str, share: f64) {
        let at = self.at(selector, share);
        for (kind, points) in [
            ("touchStart", json!([{"x": at[0], "y": at[1]}])),
            ("touchEnd", json!([])),
        ] {
            self.call(
                "Input.dispatchTouchEvent",
                json!({"type": kind, "touchPoints": points}),
            );
        }
    }
}

impl Driver for Chromium {
    fn open(&mut self, file: &Path) {
        let page = json!({"url": format!("file://{}", file.display())});
        self.navigate(|browser| _ = browser.call("Page.navigate", page));
    }

    fn reload(&mut self) {
        self.navigate(|browser| _ = browser.call("Page.reload", json!({})));
    }

    fn navigate(&mut self, act: impl FnOnce(&mut Self)) {
        let before = self.loads;
        act(self);
        while self.loads == before {
            self.next();
        }
    }

    fn run(&mut self, script: &str) -> Value {
        let mut outcome = self.call(
            "Runtime.evaluate",
            json!({"expression": script, "returnByValue": true}),
        );
        assert!(outcome["exceptionDetails"].is_null(), "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    fn mouse_at(&mut self, action: Mouse, at: Value) {
        let (kind, button) = match action {
            Mouse::Move => ("mouseMoved", "none"),
            Mouse::Press => ("mousePressed", "left"),
            Mouse::Release => ("mouseReleased", "left"),
        };
        let event = json!({
            "type": kind, "x": at[0], "y": at[1], "button": button, "clickCount": 1,
            "modifiers": if self.holds_control { 2 } else { 0 },
        });
        self.call("Input.dispatchMouseEvent", event);
    }

    fn press(&mut self, key: &str) {
        self.call(
            "Input.dispatchKeyEvent",
            json!({"type": "keyDown", "key": key, "text": if key.len() == 1 { key } else { "" }}),
        );
    }
}

impl Drop for Chromium {
    /// It ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}
