//! The options that say what another tool's file leaves open.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use model::Better;

#[derive(Args, Clone, Default)]
pub(crate) struct Hints {
    /// The CSV column that has a role, such as commit=sha, benchmark=name or value=mean_ns.
    /// With no heading, no column has that role
    #[arg(long = "column", value_name = "ROLE=HEADING")]
    pub columns: Vec<ColumnChoice>,
    /// The direction of values that are neither a time nor a rate, where the file has none
    /// [default: lower]
    #[arg(long, ignore_case = true, value_parser = directions())]
    pub better: Option<Better>,
    /// The unit of values that have none in the file, such as ms or ops/s
    #[arg(long)]
    pub unit: Option<String>,
}

fn directions() -> impl TypedValueParser<Value = Better> {
    PossibleValuesParser::new(["lower", "higher"]).map(|word| {
        match word.eq_ignore_ascii_case("higher") {
            true => Better::Higher,
            false => Better::Lower,
        }
    })
}

/// What a CSV's column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Role {
    Commit,
    Benchmark,
    Value,
    Metric,
    Unit,
    Testbed,
    Better,
    Subject,
    Date,
}

impl Role {
    pub(crate) fn name(self) -> String {
        model::word(self)
    }

    pub(crate) fn names() -> String {
        Vec::from_iter(Self::value_variants().iter().map(model::word)).join(", ")
    }
}

#[derive(Clone)]
pub(crate) struct ColumnChoice {
    pub role: Role,
    pub heading: String,
}

impl FromStr for ColumnChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let choice = text.split_once('=').and_then(|(name, heading)| {
            Some(Self {
                role: Role::from_str(name.trim(), true).ok()?,
                heading: heading.trim().to_owned(),
            })
        });
        choice.ok_or_else(|| format!("write ROLE=HEADING, with one of {}", Role::names()))
    }
}
