//! Says why a benchmark moved, by joining what was measured with what git knows.

mod blame;
mod by_name;
mod causes;
mod culprit;
mod diff;
mod edits;
mod explainer;
mod flame;
mod items;
mod machine_code;
mod merges;
mod owners;
mod profiling;
mod report;
mod settings;
mod size;
mod tally;
mod work;

pub(crate) use self::causes::list as causes;
pub(crate) use self::explainer::{Depth, Explainer, Subject};
pub(crate) use self::report::report;

#[cfg(any(test, fuzzing))]
pub(crate) fn read_items(code: &str) {
    items::read(code);
}
