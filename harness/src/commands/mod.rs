//! One file for each command. They wire the other modules together.

mod report;
mod run;

pub(crate) use self::report::report;
pub(crate) use self::run::run;
