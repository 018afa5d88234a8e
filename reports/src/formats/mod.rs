//! The documents that `--format` prints. A format is one file here, and one line in its
//! document's `FORMATS`.

mod annotations;
pub(crate) mod csv;
pub(crate) mod json;
mod junit;
mod markdown;
mod markup;
mod release_notes;

use std::io::{self, Write};

pub use self::annotations::annotations;
pub use self::markdown::markdown;
use model::{Between, Comparison, Report};

/// Its name, and what writes it.
pub type Format<T> = (&'static str, fn(&T, &mut dyn Write) -> io::Result<()>);

pub trait Document: Sized + 'static {
    const FORMATS: &[Format<Self>];
}

impl Document for Report {
    const FORMATS: &[Format<Self>] = &[("json", json::write), ("csv", csv::write)];
}

impl Document for Comparison {
    const FORMATS: &[Format<Self>] = &[
        ("json", json::write),
        ("markdown", markdown::write),
        ("junit", junit::write),
    ];
}

impl Document for Between {
    const FORMATS: &[Format<Self>] = &[("json", json::write), ("markdown", release_notes::write)];
}
