//! gungraun, and iai-callgrind as it was called before. A separate program runs each
//! benchmark once under valgrind, so there are counts and no time.

use std::rc::Rc;

use anyhow::Result;
use model::record::Stage;
use model::{Better, INSTRUCTIONS};
use serde_json::Value;

use super::{
    Entry, Evidence, Framework, Kind, Length, Output, Reading, Row, Run, Timed, Traits, words,
};
use crate::error::Fault;

pub(super) const KIND: Kind = Kind {
    name: "gungraun",
    settings: &["GUNGRAUN_", "IAI_CALLGRIND_"],
    recognise,
};

/// Each with its key in a summary, and its unit. A benchmark is gated by the first that it has.
const METRICS: [(&str, &str, &str); 5] = [
    (INSTRUCTIONS, "Ir", "count"),
    ("allocated bytes", "TotalBytes", "B"),
    ("allocations", "TotalBlocks", "count"),
    ("peak bytes", "AtTGmaxBytes", "B"),
    ("estimated cycles", "EstimatedCycles", "count"),
];

struct Gungraun {
    /// iai-callgrind runs all benchmarks or none.
    takes_filter: bool,
}

/// By the option with which it calls its runner.
fn recognise(evidence: &Evidence) -> Option<Rc<dyn Framework>> {
    let framework = || Gungraun {
        takes_filter: evidence.has("gungraun-runner"),
    };
    let has_runner = evidence.has("gungraun-runner") || evidence.has("iai-callgrind-runner");
    let calls_it = evidence.has("--lib-bench") || evidence.has("--bin-bench");
    (has_runner && calls_it).then(|| Rc::new(framework()) as _)
}

impl Framework for Gungraun {
    fn list(&self, run: Run) -> Result<Vec<Entry>> {
        let listing = run(&words(["--list"]), &[])?.succeeded()?.process.stdout;
        let names = listing.lines().filter_map(Entry::listed_in);
        Ok(names.map(Entry::new).collect())
    }

    fn traits(&self) -> Traits {
        let (variable, library) = match self.takes_filter {
            true => ("GUNGRAUN_HOME", "gungraun"),
            false => ("IAI_CALLGRIND_HOME", "iai_callgrind"),
        };
        Traits {
            is_solitary: self.takes_filter,
            is_exact: true,
            folder_variable: Some(variable),
            driver: crate::project::cargo::driver_of(library),
            ..Traits::default()
        }
    }

    /// Without `--bench`, gungraun only tests them.
    fn arguments(&self, entries: &[&Entry], _: Length) -> Vec<String> {
        let mut arguments = words(["--bench", "--output-format=json"]);
        arguments.extend(self.takes_filter.then(|| super::common_start(entries)));
        arguments
    }

    fn rows(&self, output: &Output) -> Result<Vec<Row>> {
        let row = |summary: Value| {
            let parts = ["module_path", "id"].map(|key| summary[key].as_str());
            let cause = "it runs none of Callgrind, Cachegrind and DHAT";
            Row {
                name: Vec::from_iter(parts.into_iter().flatten()).join("::"),
                timed: (counts(&summary).map(Some)).ok_or(Fault::new(Stage::Unavailable, cause)),
            }
        };
        let lines = output.process.stdout.lines();
        Ok(lines
            .filter_map(|line| serde_json::from_str(line).ok())
            .map(row)
            .collect())
    }

    /// The file's name starts each path, and is the target's too.
    fn id(&self, entry: &Entry, target: &str) -> String {
        let inner = entry
            .path
            .split_once("::")
            .map_or(&*entry.path, |(_, rest)| rest);
        format!("{target}/{inner}")
    }
}

/// Each release nests its totals in another way, so they are found by their keys.
fn counts(summary: &Value) -> Option<Timed> {
    let reading = |&(name, key, unit): &(&str, &str, &str)| {
        let totals = all_under(summary, "total");
        let count = totals
            .iter()
            .flat_map(|total| all_under(total, key))
            .next()?;
        let newest = ["new", "Left"]
            .iter()
            .flat_map(|key| all_under(count, key))
            .next()?;
        let value = newest.as_f64().or(newest["Int"].as_f64())?;
        Some(Reading::new(name, unit, Better::Lower, value))
    };
    Timed::of(METRICS.iter().filter_map(reading).collect())
}

fn all_under<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    let inner: Vec<_> = match value {
        Value::Object(fields) if fields.contains_key(key) => return vec![&fields[key]],
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    inner.iter().flat_map(|one| all_under(one, key)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shapes of gungraun 0.20 and of iai-callgrind 0.16.
    #[test]
    fn the_total_is_read_and_not_a_part() {
        for profile in [
            r#"{"data": {"parts": [{"metrics": {"Ir": {"values": {"new": 1}}}}],
                "total": {"metrics": {"Ir": {"values": {"new": 7}}}}}}"#,
            r#"{"summaries": {"total": {"summary": {"Callgrind":
                {"Ir": {"diffs": null, "metrics": {"Left": {"Int": 7}}}}}}}}"#,
        ] {
            let summary = format!(r#"{{"profiles": [{profile}]}}"#);
            let counts = counts(&serde_json::from_str(&summary).unwrap()).unwrap();
            let expected = Reading::new(INSTRUCTIONS, "count", Better::Lower, 7.0);
            assert_eq!(counts.readings, [expected]);
        }
    }
}
