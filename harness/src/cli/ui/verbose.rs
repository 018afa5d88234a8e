//! `--verbose`: each child and each decision, on stderr.

use std::fmt;
use std::io::{self, Write};
use std::time::Instant;

use process::secrets::mask;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::FormatTime;
use tracing_subscriber::prelude::*;

use super::{note, printable};

pub(crate) fn be_verbose() {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| Line(Vec::new()))
        .with_timer(Seconds(Instant::now()))
        .with_level(false)
        .with_target(false);
    let ours = [env!("CARGO_CRATE_NAME"), "benchtrail_process"].map(|name| (name, Level::DEBUG));
    let ours = Targets::new().with_targets(ours);
    // A program that calls us may have a subscriber of its own, which then gets the
    // events.
    _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(lines).with(ours),
    );
}

/// Since the command began.
struct Seconds(Instant);

impl FormatTime for Seconds {
    fn format_time(&self, to: &mut Writer) -> fmt::Result {
        write!(to, "{:.3}s", self.0.elapsed().as_secs_f64())
    }
}

/// One event. It is printed as any note is, since it holds the user's text.
struct Line(Vec<u8>);

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let line = String::from_utf8_lossy(&self.0);
        note(&printable(&mask::secrets(line.trim())));
    }
}
