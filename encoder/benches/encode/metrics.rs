//! Tells benchtrail what divan can't see, through the file that `BENCHTRAIL_METRICS`
//! names.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

pub(crate) struct Metrics {
    benchmark: String,
    file: Option<PathBuf>,
}

impl Metrics {
    pub(crate) fn of(benchmark: &str) -> Self {
        Self {
            benchmark: benchmark.into(),
            file: std::env::var_os("BENCHTRAIL_METRICS").map(PathBuf::from),
        }
    }

    pub(crate) fn are_wanted(&self) -> bool {
        self.file.is_some()
    }

    pub(crate) fn value(&self, metric: &str, unit: &str, value: f64) {
        self.write(json!({"metric": metric, "unit": unit, "value": value}));
    }

    pub(crate) fn higher_is_better(&self, metric: &str, unit: &str, value: f64) {
        self.write(json!({"metric": metric, "unit": unit, "value": value, "better": "higher"}));
    }

    pub(crate) fn samples(&self, metric: &str, unit: &str, samples: &[f64]) {
        if !samples.is_empty() {
            self.write(json!({"metric": metric, "unit": unit, "samples": samples}));
        }
    }

    pub(crate) fn facts(&self, facts: &[(&str, &str)]) {
        self.write(json!({"facts": BTreeMap::from_iter(facts.iter().copied())}));
    }

    /// Reports an error as the reason why the benchmark is unavailable.
    pub(crate) fn unless_failed<T>(&self, attempt: anyhow::Result<T>) -> Option<T> {
        if let Err(error) = &attempt {
            eprintln!("{} is unavailable: {error:#}", self.benchmark);
            self.write(json!({"unavailable": format!("{error:#}")}));
        }
        attempt.ok()
    }

    fn write(&self, mut line: Value) {
        let Some(path) = &self.file else { return };
        line["benchmark"] = json!(self.benchmark);
        let mut file = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)
            .unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}
