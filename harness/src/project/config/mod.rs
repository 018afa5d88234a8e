//! `benchtrail.toml`.

mod accept;
mod aliases;
mod commands;
#[cfg(test)]
mod kinds;
mod pattern;
mod rules;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

pub(crate) use self::accept::{Accept, TRAILER};
use self::aliases::Alias;
pub(crate) use self::aliases::Aliases;
pub(crate) use self::commands::{COMMANDS, Command, Words, digest};
pub(crate) use self::pattern::Pattern;
pub(crate) use self::rules::Rule;
use self::settings::Variant;
pub(crate) use self::settings::{Settings, Tracked};
use model::amounts::{Percent, parse_duration, text_of};

use crate::error::Usage;
use crate::project::options::Counting;
use crate::project::read_at_most;

pub(crate) const FILE_NAME: &str = "benchtrail.toml";

const LARGEST_FILE: u64 = 1 << 20;

/// `benchtrail.toml`. An option on the command line replaces its key.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    /// Only these packages are measured, as with `-p`. The default is all.
    pub packages: Vec<String>,
    /// Only these bench targets are measured, as with `--bench`. The default is all.
    pub benches: Vec<String>,
    /// Only the benchmarks whose id matches are measured, as with `--filter`.
    pub filter: Option<Pattern>,
    /// A walk measures these benchmarks only with `--slow` or a `--filter`. The gate always measures them.
    pub slow: Option<Pattern>,
    /// Files and folders that benchmarks read, from the workspace's root. A change to a tracked one
    /// always counts. Others, such as an ignored corpus, are linked into each checkout.
    pub inputs: Vec<String>,
    /// The cargo features to turn on.
    features: Vec<String>,
    /// Whether the default features are on. The default is `true`.
    default_features: Option<bool>,
    /// Flags for rustc, which are added to each commit's own.
    rustflags: Vec<String>,
    /// The cargo profile. The default is `bench`.
    profile: Option<String>,
    /// Keeps results apart under this name, as for another kind of machine.
    label: Option<String>,
    /// The time for refining one benchmark at one commit. A walk takes at least four pairs, however
    /// long they take. The default is `15s`.
    #[serde(deserialize_with = "duration")]
    #[cfg_attr(test, schemars(with = "Option<kinds::Time>"))]
    max_time: Option<Duration>,
    /// A benchmark's process counts as hung after this long. The default is `60s`.
    #[serde(deserialize_with = "duration")]
    #[cfg_attr(test, schemars(with = "Option<kinds::Time>"))]
    timeout: Option<Duration>,
    /// A build counts as hung after this long. The default is `1h`.
    #[serde(deserialize_with = "duration")]
    #[cfg_attr(test, schemars(with = "Option<kinds::Time>"))]
    build_timeout: Option<Duration>,
    /// Whether functions are aligned to 64 bytes, so that unrelated edits move timings less. The
    /// default is `true`.
    align_functions: Option<bool>,
    /// Whether the benchmarks that no change reaches are timed too. The default is `false`.
    time_all: bool,
    /// These benchmarks run one at a time and by their own clock, and are never suspended.
    pub plain: Option<Pattern>,
    /// Variables that are set for builds and benchmarks.
    env: BTreeMap<String, String>,
    /// The names of the secret variables that builds and benchmarks may inherit.
    pub pass_env: Vec<String>,
    /// When instructions are counted: to explain `changes`, which is the default, or `always`, as a
    /// metric. `never` takes no profile of any kind.
    instructions: Option<Counting>,
    /// The smallest change that a report shows. The default is `3%`.
    #[cfg_attr(test, schemars(with = "Option<kinds::Percent>"))]
    smallest_change: Option<Percent>,
    /// The slowdown that fails the gate, where no rule sets another. The default is `5%`.
    #[cfg_attr(test, schemars(with = "Option<kinds::Percent>"))]
    pub threshold: Option<Percent>,
    /// What the gate asks of some benchmarks. Of several thresholds, the last that matches wins.
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    /// An intended slowdown.
    #[serde(rename = "accept")]
    pub accepts: Vec<Accept>,
    /// A whole program as a benchmark, with its time, CPU time and peak memory.
    #[serde(rename = "command")]
    pub commands: Vec<Command>,
    /// Another way to build. Each variant is measured as a series of its own.
    #[serde(rename = "variant")]
    variants: Vec<Variant>,
    /// A renamed benchmark, target or package, which keeps its past.
    alias: Vec<Alias>,
    /// Those, and each command's id for the name that it is stored under.
    #[serde(skip)]
    pub aliases: Aliases,
    /// All of it, to tell two versions apart.
    #[serde(skip)]
    table: toml::Table,
}

impl Config {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        if !path.exists() {
            return Ok(Self::default());
        }
        let parse = || Self::parse(str::from_utf8(&read_at_most(&path, LARGEST_FILE)?)?);
        parse().context(Usage(format!("cannot use {}", path.display())))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut config = Self {
            table: toml::from_str(text)?,
            ..toml::from_str(text)?
        };
        let leaves = |input: &&String| {
            Path::new(input)
                .components()
                .any(|part| !matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if let Some(input) = config.inputs.iter().find(leaves) {
            bail!("the input `{input}` must be a path inside the workspace, from its root");
        }
        for (index, rule) in config.rules.iter().enumerate() {
            if let Some(flaw) = rule.flaw() {
                bail!("[[rule]] number {} {flaw}", index + 1);
            }
        }
        if let Some((name, flaw)) = config
            .commands
            .iter()
            .find_map(|one| Some((&one.name, one.flaw()?)))
        {
            bail!("the [[command]] `{name}` {flaw}");
        }
        let commands = config.commands.iter().map(|one| ("command", &one.name));
        let mut seen = BTreeSet::new();
        for (kind, name) in commands.chain(config.variants.iter().map(|one| ("variant", &one.name)))
        {
            if name.is_empty() || !seen.insert((kind, name)) {
                bail!("each [[{kind}]] needs a name of its own, and `{name}` is none");
            }
        }
        let of_commands = config.commands.iter().map(|one| Alias {
            from: one.target(),
            to: one.id(),
        });
        config.aliases = Aliases::new(config.alias.iter().cloned().chain(of_commands))?;
        Ok(config)
    }

    /// The settings that `self` has and `other` lacks, each as `key = value`.
    pub(crate) fn settings_missing_from(&self, other: &Self) -> Vec<String> {
        let lines = |config: &Self| -> Vec<_> {
            let each = config
                .table
                .iter()
                .flat_map(|(key, value)| match (key.as_str(), value) {
                    ("accept", _) => Vec::new(),
                    ("rule", toml::Value::Array(rules)) => {
                        rules.iter().map(|rule| format!("rule = {rule}")).collect()
                    }
                    _ => vec![format!("{key} = {value}")],
                });
            each.collect()
        };
        let others = lines(other);
        lines(self)
            .into_iter()
            .filter(|line| !others.contains(line))
            .collect()
    }

    /// As a share. Relinking alone can move a micro-benchmark by nearly the default.
    pub(crate) fn smallest_change(&self, option: Option<Percent>) -> f64 {
        option
            .or(self.smallest_change)
            .map_or(0.03, |percent| percent.0)
    }
}

fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&text_of(toml::Value::deserialize(from)?))
        .map(Some)
        .map_err(D::Error::custom)
}
