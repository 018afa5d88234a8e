//! An intended slowdown: `[[accept]]` in the config, or a trailer in a commit's message.

use anyhow::{Context, Result, anyhow};
use model::amounts::Percent;
use model::text;
use serde::Deserialize;

use super::{FILE_NAME, Pattern};

pub(crate) const TRAILER: &str = "Benchtrail-Accept";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Accept {
    /// The benchmarks that may be slower. The default is all.
    #[serde(default)]
    pub benchmarks: Pattern,
    /// How much slower they may be.
    #[cfg_attr(test, schemars(with = "super::kinds::Percent"))]
    pub up_to: Percent,
    /// Why, for the gate's output and the report.
    pub reason: String,
    /// With this, it accepts a change that is already in history, and nothing in the gate.
    pub commit: Option<String>,
}

impl Accept {
    /// With a reason that says where it comes from.
    pub(crate) fn sourced(&self) -> Self {
        Self {
            reason: format!("{FILE_NAME}: {}", self.reason),
            ..self.clone()
        }
    }

    /// Each trailer, or what is wrong with it. Any line will do, since a squash leaves
    /// trailers in the middle.
    pub(crate) fn in_message(commit: &str, message: &str) -> Vec<Result<Self>> {
        let source = format!("the {TRAILER} trailer of {}", text::short(commit));
        let one = |(_, value)| {
            let (up_to, benchmarks) = trailer(value)?;
            Ok(Self {
                benchmarks,
                up_to,
                reason: source.clone(),
                commit: None,
            })
        };
        let fields = message.lines().filter_map(|line| line.split_once(':'));
        fields
            .filter(|(key, _)| key.trim().eq_ignore_ascii_case(TRAILER))
            .map(one)
            .collect()
    }
}

/// `15% PATTERN`, or `15%` for all benchmarks.
fn trailer(value: &str) -> Result<(Percent, Pattern)> {
    let (size, pattern) = value.split_at(value.find('%').context("it states no percentage")? + 1);
    let pattern = Pattern::try_from(pattern.trim().to_owned())
        .map_err(|_| anyhow!("`{}` is no regular expression", pattern.trim()))?;
    Ok((
        size.parse().map_err(|cause: String| anyhow!(cause))?,
        pattern,
    ))
}
