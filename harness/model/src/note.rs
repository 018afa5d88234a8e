//! What else is known of a change. Each note becomes a sentence where it is shown, and
//! in the JSON.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Change, Pair, Series, text};

#[derive(Clone, Debug)]
pub enum Note {
    /// The compiler, the processor or a fact differed between the two measurements.
    Differs {
        name: String,
        from: String,
        to: String,
    },
    Toolchain(Pair<String>),
    Reaches(Vec<String>),
    /// Why there are no instruction counts, as it was stored.
    Uncounted(String),
    Unexplained(Unexplained),
    /// These files of the benchmark changed, and neither version runs on the other code.
    NotSeparated(Vec<String>),
    /// `code` is what one version of those files gave on both codes, unless those builds
    /// were equal.
    Redefined {
        files: Vec<String>,
        code: Option<f64>,
    },
    /// The ratio with both sides linked in other orders.
    Layout(f64),
    NotInBranch,
    AlsoInBranch(Box<BranchStep>),
    PartlyInBranch(Box<BranchStep>),
}

/// A step inside a merged branch. Its series needs no points.
#[derive(Clone, Debug)]
pub struct BranchStep {
    pub series: Series,
    pub step: Change,
}

/// A time moved, and the instructions did not follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unexplained {
    SameWork,
    OppositeWork,
}

impl fmt::Display for Note {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        let size = |one: &BranchStep| text::change(&one.series, &one.step);
        match self {
            Self::Differs {
                name,
                from,
                to: new,
            } => write!(to, "{name} went from {from} to {new}"),
            Self::Toolchain(Pair { old, new }) => {
                write!(to, "the toolchain went from {old} to {new}")
            }
            Self::Reaches(changes) => to.write_str(&text::reaches(changes.iter())),
            Self::Uncounted(why) => to.write_str(why),
            Self::Unexplained(kind) => kind.fmt(to),
            Self::NotSeparated(files) => write!(
                to,
                "{} changed too, and a changed benchmark could not be told from changed code",
                text::listed(files.iter())
            ),
            Self::Redefined { files, code } => {
                let files = text::listed(files.iter());
                write!(
                    to,
                    "{files} changed; with one version of that on both codes, "
                )?;
                match code {
                    Some(code) => write!(to, "it is {}", text::ratio(*code)),
                    None => to.write_str("the builds are equal"),
                }
            }
            Self::Layout(ratio) => write!(
                to,
                "with the code linked in other orders it is {}, so its placement made the difference",
                text::ratio(*ratio)
            ),
            Self::NotInBranch => {
                to.write_str("the merged branch doesn't show it, so it comes from merging")
            }
            Self::AlsoInBranch(one) => write!(
                to,
                "in the branch, {} also did {}",
                text::place(&one.step),
                size(one)
            ),
            Self::PartlyInBranch(one) => write!(
                to,
                "in the branch it is only {}, so the rest comes from merging",
                size(one)
            ),
        }
    }
}

impl fmt::Display for Unexplained {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        let what = match self {
            Self::SameWork => "did not",
            Self::OppositeWork => "went the other way",
        };
        write!(
            to,
            "the time moved and instructions {what}, which points to code layout, \
             cache or I/O"
        )
    }
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
