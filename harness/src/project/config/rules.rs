//! The gate's part of the config: `[[rule]]`.

use std::collections::BTreeMap;

use model::TIME;
use model::amounts::{Percent, Quantity, text_of};
use regex::NoExpand;
use serde::Deserialize;

use super::Pattern;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Rule {
    /// The benchmarks that it is for. The default is all.
    pub benchmarks: Pattern,
    /// The metric that it is for. The default is `time`.
    metric: Option<String>,
    /// The worsening that fails the gate.
    #[cfg_attr(test, schemars(with = "Option<super::kinds::Percent>"))]
    pub threshold: Option<Percent>,
    /// A difference up to this never counts, whatever its percentage. The default is 0, and 0.2 ns for time.
    #[cfg_attr(test, schemars(with = "Option<super::kinds::Quantity>"))]
    pub tolerance: Option<Quantity>,
    /// The gate fails if head's value is above this.
    #[cfg_attr(test, schemars(with = "Option<super::kinds::Quantity>"))]
    pub max: Option<Quantity>,
    /// The gate fails if head's value is below this.
    #[cfg_attr(test, schemars(with = "Option<super::kinds::Quantity>"))]
    pub min: Option<Quantity>,
    /// `max` and `min` apply to this percentile of the samples that the benchmark reports, in place of the median.
    pub percentile: Option<f64>,
    /// Put in place of the matched part of an id, this names the benchmark to compare with.
    pub relative_to: Option<String>,
    /// How many times as bad as the `relative-to` benchmark it may be.
    pub max_ratio: Option<f64>,
    /// The facts that the benchmark must report.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, serde_json::Value>"))]
    pub facts: BTreeMap<String, toml::Value>,
}

impl Rule {
    pub(crate) fn metric(&self) -> &str {
        self.metric.as_deref().unwrap_or(TIME)
    }

    pub(crate) fn is_for(&self, benchmark: &str) -> bool {
        self.benchmarks.0.is_match(benchmark)
    }

    /// The id of the benchmark that `relative-to` holds this one against.
    pub(crate) fn counterpart(&self, benchmark: &str) -> Option<String> {
        let words = self
            .relative_to
            .as_ref()
            .filter(|_| self.is_for(benchmark))?;
        Some(
            self.benchmarks
                .0
                .replace(benchmark, NoExpand(words))
                .into_owned(),
        )
    }

    pub(crate) fn has_budget(&self) -> bool {
        self.max.is_some() || self.min.is_some()
    }

    /// Whether it asks something of head alone, whatever the base does.
    pub(crate) fn has_check(&self) -> bool {
        self.has_budget() || self.max_ratio.is_some() || !self.facts.is_empty()
    }

    pub(crate) fn required_facts(&self) -> impl Iterator<Item = (&String, String)> {
        self.facts
            .iter()
            .map(|(name, value)| (name, text_of(value.clone())))
    }

    /// Why the keys make no sense together, if they don't.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        let flaws = [
            (
                self.relative_to.is_some() != self.max_ratio.is_some(),
                "needs both `relative-to` and `max-ratio`, or neither",
            ),
            (
                self.max_ratio
                    .is_some_and(|ratio| !(ratio.is_finite() && ratio > 0.0)),
                "needs a `max-ratio` above zero",
            ),
            (
                self.percentile.is_some() && !self.has_budget(),
                "has a `percentile` but no `max` or `min`",
            ),
            (
                self.percentile
                    .is_some_and(|rank| !(1.0..100.0).contains(&rank)),
                "needs a `percentile` from 1 to below 100, such as 99",
            ),
            (
                self.percentile.is_some() && self.metric() == TIME,
                "has a `percentile`, but a round gives no samples of `time`; name a \
                 `metric` whose samples the benchmark reports",
            ),
            (
                self.metric() == TIME
                    && [&self.max, &self.min, &self.tolerance]
                        .into_iter()
                        .flatten()
                        .any(|amount| amount.to("ns").is_none()),
                "is about `time`, so it needs a unit of time such as ms, or another `metric`",
            ),
            (
                !self.has_check() && self.threshold.is_none() && self.tolerance.is_none(),
                "asks nothing; give it a `threshold`, `tolerance`, `max`, `min`, \
                 `max-ratio` or `facts`",
            ),
        ];
        flaws
            .into_iter()
            .find(|(is_so, _)| *is_so)
            .map(|(_, flaw)| flaw)
    }
}
