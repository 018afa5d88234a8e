//! `benchtrail.toml`.

mod accept;
mod aliases;
mod commands;
mod rules;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

pub(crate) use self::accept::{Accept, TRAILER};
use self::aliases::Alias;
pub(crate) use self::aliases::Aliases;
pub(crate) use self::commands::{COMMANDS, Command, Words, digest};
pub(crate) use self::rules::{Pattern, Rule};
use self::settings::Variant;
pub(crate) use self::settings::{Settings, Tracked};
use crate::amounts::{Percent, parse_duration, text_of};
use crate::cli::Counting;
use crate::error::Usage;

pub(crate) const FILE_NAME: &str = "benchtrail.toml";

const LARGEST_FILE: u64 = 1 << 20;

/// The file, as the user wrote it. An option on the command line replaces its key.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    pub packages: Vec<String>,
    pub benches: Vec<String>,
    pub filter: Option<Pattern>,
    /// The benchmarks that a walk measures only when it is asked to.
    pub slow: Option<Pattern>,
    /// Files and folders that benchmarks read, from the workspace's root.
    pub inputs: Vec<String>,
    features: Vec<String>,
    default_features: Option<bool>,
    rustflags: Vec<String>,
    profile: Option<String>,
    label: Option<String>,
    #[serde(deserialize_with = "duration")]
    max_time: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    timeout: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    build_timeout: Option<Duration>,
    align_functions: Option<bool>,
    time_all: bool,
    pub plain: Option<Pattern>,
    env: BTreeMap<String, String>,
    /// Secrets that builds and benchmarks may inherit.
    pub pass_env: Vec<String>,
    instructions: Option<Counting>,
    smallest_change: Option<Percent>,
    pub threshold: Option<Percent>,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    #[serde(rename = "accept")]
    pub accepts: Vec<Accept>,
    #[serde(rename = "command")]
    pub commands: Vec<Command>,
    #[serde(rename = "variant")]
    variants: Vec<Variant>,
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
        let parse = || {
            ensure!(
                path.metadata()?.len() <= LARGEST_FILE,
                "it is over the limit of {} MiB",
                LARGEST_FILE >> 20
            );
            Self::parse(&std::fs::read_to_string(&path)?)
        };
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
