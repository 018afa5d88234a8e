//! What a test does in a browser, whichever that is.

use std::path::Path;

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(crate) enum Mouse {
    Move,
    Press,
    Release,
}

pub(crate) trait Driver: Sized {
    fn open(&mut self, file: &Path);

    fn reload(&mut self);

    /// Does something that loads a page, and waits for that.
    fn navigate(&mut self, act: impl FnOnce(&mut Self));

    fn run(&mut self, script: &str) -> Value;

    /// `at` has the pixels from the left and from the top.
    fn mouse_at(&mut self, action: Mouse, at: Value);

    /// A character, or a key's name in the DOM.
    fn press(&mut self, key: &str);

    /// Until a script has made such an element.
    fn wait_for(&mut self, selector: &str) {
        let script = format!("document.querySelector({}) !== null", json!(selector));
        let mut tries = std::iter::repeat_with(|| self.run(&script)).take(20_000);
        assert!(tries.any(|found| found == true), "no {selector} came");
    }

    /// The text of each matching element that shows.
    fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = format!("{all}.filter(one => one.checkVisibility()).map(one => one.innerText)");
        serde_json::from_value(self.run(&texts)).unwrap()
    }

    /// The point at this share of an element's width.
    fn at(&mut self, selector: &str, share: f64) -> Value {
        self.run(&format!(
            "{{ const one = document.querySelector({}); \
             one.scrollIntoView({{block: 'nearest'}}); \
             const box = one.getBoundingClientRect(); \
             [box.x + box.width * {share}, box.y + box.height / 2] }}",
            json!(selector)
        ))
    }

    fn mouse(&mut self, action: Mouse, selector: &str, share: f64) {
        let at = self.at(selector, share);
        self.mouse_at(action, at);
    }

    fn click(&mut self, selector: &str, share: f64) {
        for action in [Mouse::Move, Mouse::Press, Mouse::Release] {
            self.mouse(action, selector, share);
        }
    }
}
