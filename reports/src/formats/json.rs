//! Any document as one line of JSON.

use std::io::{self, Write};

use serde::Serialize;

pub(super) fn write(document: &impl Serialize, to: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *to, document)?;
    writeln!(to)
}
