//! The Bencher Metric Format, versions 0 and 1: each benchmark's measures, at one commit that
//! the file doesn't name.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Table;
use super::entry::Entry;
use super::runs::Runs;

/// Bencher's built-in measures, with their metric and unit. A project's own have no
/// unit in the file.
const MEASURES: [(&str, &str, &str); 5] = [
    ("latency", "time", "ns"),
    ("throughput", "throughput", "ops/s"),
    ("build-time", "build time", "s"),
    ("file-size", "file size", "B"),
    ("instructions", "instructions", "count"),
];

/// The first of these numbers that a measure has is its value.
const CENTRES: [&str; 4] = ["value", "median", "typical", "mean"];

/// Each measure's named numbers.
type Measures = BTreeMap<String, BTreeMap<String, Option<f64>>>;

/// In version 1, a benchmark is a list of these.
#[derive(Deserialize)]
struct Variant<'a> {
    #[serde(default, borrow)]
    parameters: BTreeMap<String, &'a RawValue>,
    measures: Measures,
}

/// In version 0, a measure has this number, and its other fields are free.
#[derive(Deserialize)]
struct Measure {
    value: f64,
}

/// Its benchmarks in order. A map would drop the first of two with one name.
struct Benchmarks;

impl<'a> Visitor<'a> for Benchmarks {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str("an object of benchmarks")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

pub(super) fn recognises(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

pub(super) fn read(text: &str, table: &mut Table) -> Result<()> {
    let all = variants(text).context(
        "it is neither in the Bencher Metric Format, nor from github-action-benchmark or hyperfine",
    )?;
    let mut results = Vec::new();
    for (benchmark, measures) in &all {
        for (name, numbers) in measures {
            let slug = name.replace(' ', "-");
            let known = MEASURES
                .iter()
                .find(|one| one.0.eq_ignore_ascii_case(&slug));
            let (metric, unit) = known.map_or((&**name, ""), |known| (known.1, known.2));
            let has = |centre: &&str| numbers.get(*centre).is_some_and(Option::is_some);
            let centre = CENTRES.into_iter().find(has);
            let numbers = numbers
                .iter()
                .filter_map(|(key, one)| Some((&**key, (*one)?)));
            for (key, value) in numbers {
                let metric = match key {
                    _ if Some(key) == centre => metric.to_owned(),
                    _ if is_percentile(key) || centre.is_none() => format!("{metric} {key}"),
                    _ => continue,
                };
                results.push((benchmark, metric, unit, value));
            }
        }
    }
    let commit = &table.lone_commit();
    let run = results
        .iter()
        .map(|(benchmark, metric, unit, value)| Entry {
            commit,
            benchmark,
            metric,
            unit,
            value: *value,
            ..Entry::default()
        });
    Runs::add_lone_run(&run.collect::<Vec<_>>(), table)
}

fn is_percentile(name: &str) -> bool {
    let number = name.strip_prefix('p');
    number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
}

/// Each with its id, which holds its parameters.
fn variants(text: &str) -> Result<Vec<(String, Measures)>> {
    let mut document = serde_json::Deserializer::from_str(text);
    let (benchmarks, mut all) = (document.deserialize_map(Benchmarks)?, Vec::new());
    document.end()?;
    for (name, content) in benchmarks {
        let unreadable = || format!("in `{name:.100}`");
        if !content.get().starts_with('[') {
            let measures: BTreeMap<String, Measure> =
                serde_json::from_str(content.get()).with_context(unreadable)?;
            let measures = measures
                .into_iter()
                .map(|(name, one)| (name, [(CENTRES[0].to_owned(), Some(one.value))].into()));
            all.push((name, measures.collect()));
            continue;
        }
        let variants: Vec<Variant> =
            serde_json::from_str(content.get()).with_context(unreadable)?;
        for one in variants {
            let parameters = one.parameters.iter();
            let parameters =
                parameters.map(|(key, value)| format!("/{key}={}", value.get().trim_matches('"')));
            all.push((
                format!("{name:.2000}{}", String::from_iter(parameters)),
                one.measures,
            ));
        }
    }
    Ok(all)
}
