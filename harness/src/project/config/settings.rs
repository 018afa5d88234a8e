//! How to build and measure: what the config and the command line make together, for
//! each `[[variant]]`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail};
use model::{ALLOCATIONS, INSTRUCTIONS, SIZE, text};
use serde::Deserialize;

use super::{Aliases, Config, Pattern};
use crate::error::Usage;
use crate::project::options::{Counting, Measuring};

/// It adds to the config's own features, flags and variables.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Variant {
    /// The name for `--variant`, and in results.
    pub name: String,
    /// Features that are added to the config's.
    #[serde(default)]
    features: Vec<String>,
    /// Replaces the config's `default-features`.
    default_features: Option<bool>,
    /// Replaces the config's `profile`.
    profile: Option<String>,
    /// Flags that are added to the config's.
    #[serde(default)]
    rustflags: Vec<String>,
    /// Variables that are added to the config's.
    #[serde(default)]
    env: BTreeMap<String, String>,
}

#[derive(Clone)]
pub(crate) struct Settings {
    /// The variant's name, where the config has variants.
    pub variant: Option<String>,
    pub aliases: Aliases,
    pub features: BTreeSet<String>,
    pub default_features: bool,
    /// They join the commit's own.
    pub rustflags: Vec<String>,
    pub profile: String,
    pub label: String,
    pub max_time: Duration,
    pub timeout: Duration,
    pub build_timeout: Duration,
    pub align_functions: bool,
    /// No benchmark is skipped because it reaches no change.
    pub time_all: bool,
    /// The benchmarks that are never suspended, and keep their own clock.
    pub plain: Option<Pattern>,
    pub inputs: BTreeSet<String>,
    /// Set for builds and for benchmarks.
    pub env: BTreeMap<String, String>,
    pub instructions: Counting,
    pub tracked: Tracked,
}

/// The metrics that rules name, each with its rule's benchmarks.
#[derive(Clone, Debug)]
pub(crate) struct Tracked(Vec<(String, Pattern)>);

impl Tracked {
    /// They are read only for the benchmarks of such a rule.
    pub(crate) const METRICS: [&str; 3] = [INSTRUCTIONS, ALLOCATIONS, SIZE];

    pub(crate) fn has_any(&self, metric: &str) -> bool {
        self.0.iter().any(|(own, _)| own == metric)
    }

    pub(crate) fn has(&self, benchmark: &str, metric: &str) -> bool {
        let mut rules = self.0.iter();
        rules.any(|(own, benchmarks)| own == metric && benchmarks.0.is_match(benchmark))
    }
}

impl Config {
    /// Returns the variables of `[env]` and of every variant.
    pub(crate) fn variables(&self) -> Vec<(String, String)> {
        let of_variants = self.variants.iter().flat_map(|one| one.env.clone());
        of_variants.chain(self.env.clone()).collect()
    }

    /// One for each selected variant. It is never empty.
    pub(crate) fn variants(&self, options: &Measuring) -> Result<Vec<Settings>> {
        let names = || self.variants.iter().map(|variant| variant.name.clone());
        if let Some(name) = options
            .variants
            .iter()
            .find(|&wanted| names().all(|name| name != *wanted))
        {
            bail!(Usage(format!(
                "benchtrail.toml has no variant `{name}`; it has: {}",
                text::listed(names())
            )));
        }
        if self.variants.is_empty() {
            return Ok(vec![self.settings(options, &Variant::default())]);
        }
        let is_wanted =
            |one: &&Variant| options.variants.is_empty() || options.variants.contains(&one.name);
        let all: Vec<_> = self
            .variants
            .iter()
            .filter(is_wanted)
            .map(|one| self.settings(options, one))
            .collect();
        let is_equal = |a: &Settings, b: &Settings| {
            (
                &a.features,
                a.default_features,
                &a.profile,
                &a.rustflags,
                &a.env,
            ) == (
                &b.features,
                b.default_features,
                &b.profile,
                &b.rustflags,
                &b.env,
            )
        };
        if let Some((_, repeat)) = all
            .iter()
            .enumerate()
            .find(|&(index, a)| all[..index].iter().any(|b| is_equal(a, b)))
        {
            bail!(Usage(format!(
                "the variant `{}` builds and runs as an earlier one does",
                repeat.variant.as_deref().unwrap_or_default()
            )));
        }
        Ok(all)
    }

    fn settings(&self, options: &Measuring, variant: &Variant) -> Settings {
        let features = if options.features.is_empty() {
            &self.features
        } else {
            &options.features
        };
        let features = features
            .iter()
            .chain(&variant.features)
            .flat_map(|list| list.split([',', ' ']))
            .filter(|name| !name.is_empty());
        let tracked = self
            .rules
            .iter()
            .filter(|rule| Tracked::METRICS.contains(&rule.metric()))
            .map(|rule| (rule.metric().to_owned(), rule.benchmarks.clone()));
        Settings {
            features: features.map(String::from).collect(),
            variant: Some(variant.name.clone()).filter(|name| !name.is_empty()),
            aliases: self.aliases.clone(),
            default_features: variant
                .default_features
                .or(self.default_features)
                .unwrap_or(true),
            rustflags: self
                .rustflags
                .iter()
                .chain(&variant.rustflags)
                .flat_map(|flags| flags.split_whitespace())
                .map(String::from)
                .collect(),
            profile: options
                .profile
                .clone()
                .or(variant.profile.clone())
                .or(self.profile.clone())
                .unwrap_or("bench".into()),
            label: options
                .label
                .clone()
                .or(self.label.clone())
                .unwrap_or_default(),
            max_time: options
                .max_time
                .or(self.max_time)
                .unwrap_or(Duration::from_secs(15)),
            timeout: options
                .timeout
                .or(self.timeout)
                .unwrap_or(Duration::from_secs(60)),
            build_timeout: self.build_timeout.unwrap_or(Duration::from_secs(3600)),
            align_functions: self.align_functions.unwrap_or(true),
            time_all: options.time_all || self.time_all,
            plain: self.plain.clone(),
            inputs: self.inputs.iter().cloned().collect(),
            env: self
                .env
                .clone()
                .into_iter()
                .chain(variant.env.clone())
                .collect(),
            instructions: options
                .instructions
                .or(self.instructions)
                .unwrap_or_default(),
            tracked: Tracked(tracked.collect()),
        }
    }
}
