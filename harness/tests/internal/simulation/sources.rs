//! Writes the two Rust files of a simulated project, and compiles them.
//!
//! A function's body is a number of nanoseconds, or `script(N)` for one of the test's closures.
//! Any other body is a compile error.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub(super) const LIBRARY: &str = "src/lib.rs";
pub(super) const SUITE: &str = "benches/suite.rs";

/// benchtrail knows a divan executable by this text, so it starts each simulated one.
const HEADER: &str = "DIVAN_SAMPLE_COUNT\n";

const BEFORE_BODY: &str = "() -> f64 { ";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Body {
    Nanoseconds(f64),
    Script(usize),
}

/// It holds the name and the body of each benchmark, and no function that none of them calls.
pub(super) struct Executable(pub Vec<(String, Body)>);

/// Returns the body of each function in the library, by the function's name.
pub(super) fn functions(root: &Path) -> BTreeMap<String, String> {
    let function = |line: &str| {
        let inner = line.strip_prefix("pub fn ")?.strip_suffix(" }")?;
        let (name, body) = inner.split_once(BEFORE_BODY)?;
        Some((name.to_owned(), body.to_owned()))
    };
    let library = fs::read_to_string(root.join(LIBRARY)).unwrap_or_default();
    library.lines().filter_map(function).collect()
}

pub(super) fn library(functions: &BTreeMap<String, String>) -> String {
    let line = |(name, body)| format!("pub fn {name}{BEFORE_BODY}{body} }}\n");
    functions.iter().map(line).collect()
}

/// Takes each benchmark's name, with the name of the function that it calls.
pub(super) fn suite(benchmarks: &[(&str, &str)]) -> String {
    let line = |(name, function): &(&str, &str)| format!("    (\"{name}\", app::{function}),\n");
    let lines: String = benchmarks.iter().map(line).collect();
    format!("const SUITE: &[(&str, fn() -> f64)] = &[\n{lines}];\n")
}

impl Executable {
    /// It fails with the compiler's message.
    pub(super) fn compile(root: &Path) -> Result<Self, String> {
        let not_found = |name: &str| format!("error[E0425]: cannot find function `{name}`\n");
        let mut bodies = BTreeMap::new();
        for (name, text) in functions(root) {
            let body = match text.strip_prefix("script(") {
                Some(rest) => Body::Script(rest.trim_end_matches(')').parse().unwrap()),
                None => Body::Nanoseconds(text.parse().map_err(|_| not_found(&text))?),
            };
            bodies.insert(name, body);
        }
        let suite = fs::read_to_string(root.join(SUITE)).unwrap();
        let calls = suite.lines().filter_map(|line| {
            let inner = line.strip_prefix("    (\"")?.strip_suffix("),")?;
            inner.split_once("\", app::")
        });
        let link = |(name, function): (&str, &str)| match bodies.get(function) {
            Some(body) => Ok((name.to_owned(), *body)),
            None => Err(not_found(function)),
        };
        calls.map(link).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn write(&self, path: &Path) {
        let json = serde_json::to_string(&self.0).unwrap();
        fs::write(path, format!("{HEADER}{json}")).unwrap();
    }

    pub(super) fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        Self(serde_json::from_str(text.strip_prefix(HEADER).unwrap()).unwrap())
    }
}
