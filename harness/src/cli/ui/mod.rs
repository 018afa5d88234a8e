//! All that is printed. Results go to stdout, and everything else to stderr.

mod audit;
mod between;
mod changes;
mod comparison;
mod doctor;
mod gate;
mod reasons;
mod status;
mod summary;
mod table;
mod verbose;
mod walk;
mod warnings;

use std::collections::HashSet;
use std::io::{self, BufWriter, ErrorKind, Write};
#[cfg(not(all(test, unix)))]
use std::io::{stderr, stdout};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use benchtrail_reports::Document;
use model::text::{self, printable, shortened};
use model::{Between, Comparison, Point, Report};

pub(crate) use self::audit::audit;
pub(crate) use self::doctor::{check_line, noise, warning_line};
pub(crate) use self::gate::{add_results, gate_event};
pub(crate) use self::status::Status;
pub(crate) use self::verbose::be_verbose;
pub(crate) use self::walk::{Left, WalkLog, what_is_left};
pub(crate) use self::warnings::HOW_TO_ADD_A_BENCHMARK;
use model::CommitId;
use process::secrets::mask;

#[cfg(all(test, unix))]
use crate::tests::simulation::streams::{stderr, stdout};
use crate::warning::Warning;

pub(crate) fn note(text: &str) {
    // A closed stderr is no reason to stop measuring.
    _ = status::around(|| writeln!(stderr(), "{}", inert(text)));
}

pub(crate) fn warn(of: &Warning) {
    warning(&warnings::words(of));
}

pub(crate) fn warn_of_file(file: &Path, of: &Warning) {
    warning(&format!("{}: {}", file.display(), warnings::words(of)));
}

/// For what is worth knowing, and is as the user set it up.
pub(crate) fn remind(of: &Warning) {
    note(&printable(&warnings::words(of)));
}

/// For an error that the command can go on after.
pub(crate) fn warning(text: &str) {
    note(&format!("warning: {}", printable(&mask::secrets(text))));
}

pub(crate) fn error(error: &anyhow::Error) {
    let text = mask::secrets(&format!("{error:#}"));
    note(&format!(
        "error: {}",
        text.lines().map(printable).collect::<Vec<_>>().join("\n")
    ));
}

/// Prints clap's help, version or complaint.
pub(crate) fn usage(error: &clap::Error) -> ExitCode {
    _ = error.print();
    ExitCode::from(error.exit_code() as u8)
}

pub(crate) fn summary(report: &Report) -> Result<()> {
    print(&summary::tables(report))
}

pub(crate) fn open_regressions(report: &Report) -> Result<()> {
    print(&changes::open(report))
}

/// Closes a bisection of `span`, which is oldest first. Finding nothing is an answer too.
pub(crate) fn narrowed(report: &Report, span: &[CommitId], built: usize, smallest: f64) {
    let ends = |end: fn(&[Point]) -> Option<&Point>| -> HashSet<_> {
        report
            .series
            .iter()
            .filter_map(|one| Some(&*end(&one.points)?.commit))
            .collect()
    };
    let (firsts, lasts) = (ends(<[_]>::first), ends(<[_]>::last));
    let first = span.iter().find(|commit| firsts.contains(&***commit));
    let last = span.iter().rfind(|commit| lasts.contains(&***commit));
    let Some((first, last)) = first.zip(last).filter(|(first, last)| first != last) else {
        return;
    };
    let covered = format!("{}..{}", text::short(first), text::short(last));
    if [Some(first), Some(last)] != [span.first(), span.last()] {
        warning(&format!(
            "only {covered} was searched, since the commits beyond have no \
             benchmark that runs"
        ));
    }
    let found = match report.changes().next() {
        None => format!(
            "No change of {} or more in {covered}. ",
            model::amounts::Percent(smallest)
        ),
        Some(_) => String::new(),
    };
    note(&format!(
        "{found}Built {built} of {}",
        text::count(span.len(), "commit")
    ));
}

pub(crate) fn between(between: &Between) -> Result<()> {
    print(&between::text(between))
}

pub(crate) fn comparison(comparison: &Comparison) -> Result<()> {
    print(&comparison::text(comparison))
}

pub(crate) fn print(text: &str) -> Result<()> {
    verbatim(&inert(text))
}

/// For a document that is escaped in its own way.
pub(crate) fn verbatim(text: &str) -> Result<()> {
    to_stdout(|out| out.write_all(text.as_bytes()))
}

/// Prints it in the format of this name. It returns false if it has none such.
pub(crate) fn document<T: Document>(document: &T, format: &str) -> Result<bool> {
    let Some((_, write)) = T::FORMATS.iter().find(|known| known.0 == format) else {
        return Ok(false);
    };
    to_stdout(|out| write(document, out)).map(|()| true)
}

/// A machine with no browser is no error.
pub(crate) fn open(path: &Path) {
    if let Err(error) = opener::open_browser(path) {
        warning(&format!(
            "cannot open a browser: {:#}",
            anyhow::Error::from(error)
        ));
    }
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
    let mut out = BufWriter::new(stdout());
    match status::around(|| write(&mut out).and_then(|()| out.flush())) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

/// GitHub's runner obeys a line that starts with `::` after any spaces, or holds `##[`
/// anywhere. A zero-width space disarms both.
fn inert(text: &str) -> String {
    if std::env::var_os("GITHUB_ACTIONS").is_none() {
        return text.to_owned();
    }
    let disarm = |line: &str| {
        if line.trim_start().starts_with("::") {
            line.replacen(':', ":\u{200b}", 1)
        } else {
            line.to_owned()
        }
    };
    text.replace("##[", "##\u{200b}[")
        .split_inclusive(['\n', '\r'])
        .map(disarm)
        .collect()
}

/// Printable, and cut to `most` characters.
fn brief(text: &str, most: usize) -> String {
    shortened(&printable(text), most)
}
