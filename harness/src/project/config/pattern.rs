//! How the config names a group of benchmarks.

use regex::Regex;
use serde::Deserialize;

/// A regular expression on benchmark ids. The default matches all.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

impl Default for Pattern {
    fn default() -> Self {
        Self(Regex::new("").expect("the empty pattern is valid"))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}
