//! The JSON lines that a benchmark appends to the file named in `BENCHTRAIL_METRICS`.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use model::Better;
use model::record::Metric;
use process::secrets::mask;
use serde::Deserialize;
use serde_json::Value;
use statistics::median;

use super::Reading;

pub(crate) const VARIABLE: &str = "BENCHTRAIL_METRICS";

/// The fact that tells of a line that couldn't be used. An old commit can't be mended, so
/// such a line costs only itself, and the report says so.
pub(crate) const IGNORED_FACT: &str = "ignored metrics";

/// Of metrics, of facts, and of the bytes in a name or a fact. Each is stored again at
/// every commit.
const MOST: usize = 1000;

/// Room for a million samples.
const LONGEST_LINE: usize = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    benchmark: String,
    metric: Option<String>,
    #[serde(default)]
    unit: String,
    #[serde(default)]
    better: Better,
    value: Option<f64>,
    samples: Option<Vec<f64>>,
    facts: Option<BTreeMap<String, Value>>,
    unavailable: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct SelfReported {
    pub readings: Vec<Reading>,
    pub facts: BTreeMap<String, String>,
    pub unavailable: Option<String>,
}

/// Whom a line's `benchmark` names.
#[derive(PartialEq)]
pub(crate) enum Named {
    This,
    Another,
    Nobody,
}

pub(crate) fn read(text: &str, named: impl Fn(&str) -> Named) -> SelfReported {
    let mut reported = SelfReported::default();
    // Each metric with its values, and its samples.
    let mut metrics = BTreeMap::<String, (Metric, Vec<f64>, Vec<f64>)>::new();
    for text in text.lines().filter(|line| !line.trim().is_empty()) {
        let mut take = || -> Result<()> {
            ensure!(
                text.len() <= LONGEST_LINE,
                "a line is over the limit of {} MiB",
                LONGEST_LINE >> 20
            );
            let line: Line = serde_json::from_str(text)?;
            match named(&line.benchmark) {
                Named::This => {}
                Named::Another => return Ok(()),
                Named::Nobody => bail!("no benchmark is named `{}`", line.benchmark),
            }
            let has_numbers = line.value.is_some() || line.samples.is_some();
            let has_more = line.facts.is_some() || line.unavailable.is_some();
            reported.unavailable = line.unavailable.or(reported.unavailable.take());
            for (name, value) in line.facts.unwrap_or_default() {
                let value = value.as_str().map_or(value.to_string(), String::from);
                ensure!(
                    name.len().max(value.len()) <= MOST,
                    "the fact `{name}` is over the limit of {MOST} bytes"
                );
                ensure!(
                    reported.facts.len() < MOST || reported.facts.contains_key(&name),
                    "it reports over {MOST} facts"
                );
                reported
                    .facts
                    .insert(mask::secrets(&name), mask::secrets(&value));
            }
            let Some(name) = line.metric.as_deref().map(mask::secrets) else {
                ensure!(
                    has_more && !has_numbers,
                    "a line for `{}` names no `metric`",
                    line.benchmark
                );
                return Ok(());
            };
            ensure!(
                has_numbers,
                "`{name}` has no finite `value` and no `samples`"
            );
            ensure!(
                !model::is_own_metric(&name),
                "`{name}` is one of benchtrail's own metrics"
            );
            ensure!(
                name.len().max(line.unit.len()) <= MOST,
                "a metric's name is over the limit of {MOST} bytes"
            );
            ensure!(
                metrics.len() < MOST || metrics.contains_key(&name),
                "it reports over {MOST} metrics"
            );
            let metric = Metric {
                name: name.clone(),
                unit: line.unit,
                better: line.better,
            };
            let (known, values, samples) =
                metrics
                    .entry(name)
                    .or_insert((metric.clone(), Vec::new(), Vec::new()));
            ensure!(
                *known == metric,
                "`{}` has two units or directions",
                metric.name
            );
            values.extend(line.value);
            samples.extend(line.samples.unwrap_or_default());
            Ok(())
        };
        if let Err(error) = take() {
            reported
                .facts
                .entry(IGNORED_FACT.to_owned())
                .or_insert(format!("{:.200}", mask::values(&error.to_string())));
        }
    }
    for (metric, values, distribution) in metrics.into_values() {
        if let Some(value) = median(&values).or(median(&distribution)) {
            reported.readings.push(Reading {
                metric,
                value,
                distribution,
            });
        }
    }
    reported
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_for_a(text: &str) -> SelfReported {
        read(text, |name| match name {
            "a" => Named::This,
            "b" => Named::Another,
            _ => Named::Nobody,
        })
    }

    #[test]
    fn reads_each_kind_of_line() {
        let reported = read_for_a(concat!(
            r#"{"benchmark": "a", "metric": "latency", "unit": "ns", "samples": [1, 9]}"#,
            "\r\n\r\n",
            r#"{"benchmark": "a", "metric": "latency", "unit": "ns", "samples": [2e0]}"#,
            "\n",
            r#"{"benchmark": "a", "metric": "frame rate", "unit": "fps", "better": "higher", "value": 7.0}"#,
            "\n",
            r#"{"benchmark": "a", "facts": {"engine": "rten", "threads": 2}}"#,
            "\n",
            r#"{"benchmark": "b", "unavailable": "not ours"}"#,
        ));
        let latency = Reading {
            distribution: vec![1.0, 9.0, 2.0],
            ..Reading::new("latency", "ns", Better::Lower, 2.0)
        };
        assert_eq!(
            reported.readings,
            [
                Reading::new("frame rate", "fps", Better::Higher, 7.0),
                latency
            ]
        );
        assert_eq!(
            reported.facts,
            [
                ("engine".into(), "rten".into()),
                ("threads".into(), "2".into())
            ]
            .into()
        );
        assert_eq!(reported.unavailable, None);
    }

    #[test]
    fn a_bad_line_costs_only_itself_and_is_named() {
        for (line, cause) in [
            (
                r#"{"benchmark": "a", "metric": "x", "value": NaN}"#,
                "expected value",
            ),
            (
                r#"{"benchmark": "a", "metric": "x", "value": null}"#,
                "no finite `value`",
            ),
            (
                r#"{"benchmark": "a", "metric": "x", "value": 1, "beter": "higher"}"#,
                "unknown field `beter`",
            ),
            (
                r#"{"benchmark": "a", "metric": "time", "value": 1}"#,
                "own metrics",
            ),
            (
                r#"{"benchmark": "a", "metric": "good", "unit": "ms", "value": 1}"#,
                "two units",
            ),
            (
                &format!(
                    r#"{{"benchmark": "a", "facts": {{"log": "{}"}}}}"#,
                    "x".repeat(1001)
                ),
                "limit of 1000 bytes",
            ),
            (r#"{"benchmark": "a", "value": 1}"#, "names no `metric`"),
            (
                r#"{"benchmark": "typo", "metric": "x", "value": 1}"#,
                "no benchmark is named `typo`",
            ),
        ] {
            let reported = read_for_a(&format!(
                "{}\n{line}",
                r#"{"benchmark": "a", "metric": "good", "value": 3}"#
            ));
            assert_eq!(
                reported.readings,
                [Reading::new("good", "", Better::Lower, 3.0)]
            );
            assert!(
                reported.facts[IGNORED_FACT].contains(cause),
                "{:?}",
                reported.facts
            );
        }
    }
}
