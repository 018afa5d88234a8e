//! What a command printed, and ways to read it.

use std::process::{Command, Output};

use regex::{Captures, Regex};
use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }
}

impl Outcome {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        let all = format!("{}\n{}", self.stdout, self.stderr);
        assert!(all.contains(words), "`{words}` is not in:\n{all}");
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Its stdout for a snapshot: JSON with an item to a line, and without what differs
    /// between runs and machines.
    pub(crate) fn steady(&self) -> String {
        let varying = [
            (r"\b[0-9a-f]{40}\b", "HASH"),
            (r"\b[0-9a-f]{7} ", "SHORT "),
            (r#"("date"|"seconds"):[^,}]+"#, "$1:_"),
            (r#"("rustc"|"cpu"):\[[^\]]*\]"#, "$1:_"),
            (r#""\w+-\w+ bench"#, r#""SYSTEM bench"#),
            (r#"time="[0-9.]+""#, "time=_"),
            (r"\[\{|\},\{", "$0\n"),
        ];
        let rounded = Regex::new(r"\d+\.\d{5,}").unwrap();
        let rounded = rounded.replace_all(&self.stdout, |found: &Captures| {
            format!(
                "{:?}",
                (found[0].parse::<f64>().unwrap() * 1e4).round() / 1e4
            )
        });
        varying
            .into_iter()
            .fold(rounded.into_owned(), |text, (pattern, fixed)| {
                Regex::new(pattern)
                    .unwrap()
                    .replace_all(&text, fixed)
                    .into_owned()
            })
    }

    pub(crate) fn list(&self, field: &str) -> Vec<Value> {
        self.json()[field].as_array().unwrap().clone()
    }

    /// The text of one field in each item of a list.
    pub(crate) fn column(&self, list: &str, field: &str) -> Vec<String> {
        self.list(list)
            .iter()
            .map(|item| item[field].as_str().unwrap_or_default().to_owned())
            .collect()
    }

    /// The item of a list that is about this metric of the benchmark whose id ends with
    /// `name`.
    #[track_caller]
    pub(crate) fn item(&self, list: &str, name: &str, metric: &str) -> Value {
        let is_it = |item: &Value| {
            item["benchmark"]
                .as_str()
                .unwrap()
                .ends_with(&format!("/{name}"))
                && item["metric"] == metric
        };
        self.list(list)
            .into_iter()
            .find(is_it)
            .unwrap_or_else(|| panic!("no {metric} of {name}: {self:#?}"))
    }

    /// Each row of a comparison as `a regressed 130`, or `a size failed`, in order of
    /// name.
    pub(crate) fn verdicts(&self) -> Vec<String> {
        let row = |row: &Value| {
            let [id, metric, verdict] =
                ["benchmark", "metric", "verdict"].map(|field| row[field].as_str().unwrap());
            let percent = row["ratio"]
                .as_f64()
                .map_or(String::new(), |ratio| format!(" {:.0}", ratio * 100.0));
            format!(
                "{} {metric} {verdict}{percent}",
                id.rsplit('/').next().unwrap()
            )
            .replace(" time ", " ")
        };
        let mut rows: Vec<_> = self.list("benchmarks").iter().map(row).collect();
        rows.sort();
        rows
    }

    /// A benchmark's levels as percentages of its first.
    #[track_caller]
    pub(crate) fn trend(&self, name: &str) -> Vec<u32> {
        let series = self.item("series", name, "time");
        let values: Vec<_> = series["points"]
            .as_array()
            .unwrap()
            .iter()
            .map(|point| point["value"].as_f64().unwrap())
            .collect();
        values
            .iter()
            .map(|value| (value / values[0] * 100.0).round() as u32)
            .collect()
    }

    /// Each change in a benchmark's time, whole.
    #[track_caller]
    pub(crate) fn steps(&self, name: &str) -> Vec<Value> {
        self.item("series", name, "time")["changes"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// The commit and the percentage of each change in a benchmark's time.
    #[track_caller]
    pub(crate) fn changes(&self, name: &str) -> Vec<(String, u32)> {
        let change = |change: &Value| {
            let percent = (change["ratio"].as_f64().unwrap() * 100.0).round() as u32;
            (change["commit"].as_str().unwrap().to_owned(), percent)
        };
        self.steps(name).iter().map(change).collect()
    }
}
