//! All that is printed. Results go to stdout, and everything else to stderr.

mod progress;
mod summary;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use benchtrail_reports::Report;

pub(crate) use self::progress::Progress;

pub(crate) fn note(text: &str) {
    // A closed stderr is no reason to stop measuring.
    _ = writeln!(io::stderr(), "{text}");
}

pub(crate) fn warning(text: &str) {
    note(&format!("warning: {text}"));
}

pub(crate) fn error(error: &anyhow::Error) {
    let text = format!("{error:#}");
    note(&format!("error: {}", text.lines().map(printable).collect::<Vec<_>>().join("\n")));
}

/// Prints clap's help, version or complaint.
pub(crate) fn usage(error: &clap::Error) -> ExitCode {
    _ = error.print();
    ExitCode::from(error.exit_code() as u8)
}

pub(crate) fn summary(report: &Report) -> Result<()> {
    to_stdout(|out| write!(out, "{}", summary::tables(report)))
}

pub(crate) fn json(report: &Report) -> Result<()> {
    to_stdout(|out| {
        serde_json::to_writer(&mut *out, report).map_err(io::Error::from).and_then(|()| writeln!(out))
    })
}

pub(crate) fn csv(report: &Report) -> Result<()> {
    let mut text = Vec::new();
    benchtrail_reports::write_csv(report, &mut text)?;
    to_stdout(|out| out.write_all(&text))
}

pub(crate) fn report_path(path: &Path, stdout_is_taken: bool) -> Result<()> {
    let text = format!("Report: {}", path.display());
    if stdout_is_taken {
        note(&text);
        return Ok(());
    }
    to_stdout(|out| writeln!(out, "{text}"))
}

/// A reader that has seen enough, such as `head`, is no error.
fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

/// Names and subjects can hold line breaks and escape codes, which a terminal would obey.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// Printable, and cut to `most` characters.
fn brief(text: &str, most: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= most { text } else { format!("{text:.*}…", most - 1) }
}
