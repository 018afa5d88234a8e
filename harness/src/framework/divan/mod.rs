//! divan 0.1: how to recognise it, list its benchmarks, and ask for one burst.

mod cells;
mod table;

use std::time::Duration;

pub(crate) use self::cells::{is_own_metric, is_peak, zero_allocations};
pub(crate) use self::table::{Outcome, Row, rows};
use crate::process::Environment;

/// Whether the code surely makes divan's counter the allocator. Under a `cfg`, it may not.
pub(crate) fn installs_allocation_counter(code: &str) -> bool {
    let is_it = |item: &str| {
        item.contains("#[global_allocator]") && item.contains("AllocProfiler") && !item.contains("cfg")
    };
    code.split([';', '}']).any(is_it)
}

pub(crate) fn is_ruled_out(source: &str) -> bool {
    !source.contains("divan") && ["criterion_main!", "feature(test)"].iter().any(|sign| source.contains(sign))
}

/// `cargo metadata` doesn't tell frameworks apart, and running an unknown one is not safe.
pub(crate) fn is_in_executable(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"DIVAN_SAMPLE_COUNT").is_some()
}

/// Removes the variables that would change sampling or listing.
pub(crate) fn clean(environment: &mut Environment) {
    environment.remove(|name| name.starts_with("DIVAN_") || name == "NEXTEST");
}

/// One line of a listing: a function with one choice of type, constant and argument.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    /// As divan knows it, from the crate's name on.
    path: String,
    /// It was read from a table, whose padding hides a name's own trailing spaces.
    padded: bool,
}

impl Entry {
    /// The id in `target`. The crate's name is left out where it only repeats the target's.
    pub(crate) fn id(&self, target: &str) -> String {
        let crate_name = format!("{}::", target.rsplit('/').next().unwrap_or(target).replace('-', "_"));
        format!("{target}/{}", self.path.strip_prefix(&crate_name).unwrap_or(&self.path))
    }

    /// This function's entry for one of its rows. A last `t=N` there is a thread count,
    /// unless it is the argument itself.
    pub(crate) fn with_argument(&self, row: &Row) -> Self {
        let above = row.path[..row.path.len() - 1].join("::");
        let is_thread_count = row.thread_count().is_some() && above != self.path;
        Self { path: if is_thread_count { above } else { row.path.join("::") }, padded: true }
    }

    /// The thread count in a row of this entry. divan adds one level for it, but only where
    /// there are several.
    pub(crate) fn threads(&self, row: &Row) -> Option<u32> {
        row.thread_count().filter(|_| row.path.join("::") != self.path.trim_end_matches(' '))
    }

    /// A pattern rather than `--exact`, because a name can hold a NUL.
    fn pattern(&self, end: &str) -> String {
        let escape = |c: char| {
            if c.is_ascii() && !c.is_ascii_alphanumeric() { format!("\\x{:02x}", c as u8) } else { c.into() }
        };
        format!(
            "^{}{}{end}",
            self.path.chars().map(escape).collect::<String>(),
            if self.padded { " *" } else { "" }
        )
    }
}

/// Recent versions list every entry, without running any, if they take us for nextest.
pub(crate) const LIST_ENTRIES: [&str; 3] = ["--list", "--format", "terse"];
pub(crate) const LIST_ENTRIES_VARIABLE: (&str, &str) = ("NEXTEST", "1");

pub(crate) fn read_entries(stdout: &str) -> Vec<Entry> {
    let starts_path = |line: &str| {
        line.split_once("::").is_some_and(|(root, _)| root.chars().all(|c| c.is_alphanumeric() || c == '_'))
    };
    let entry = |text: &str| {
        // What `main` printed comes first, and a name may go on over more lines.
        let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
        let start = starts.rev().find(|&start| starts_path(&text[start..]))?;
        Some(Entry { path: text[start..].to_owned(), padded: false })
    };
    let mut texts: Vec<_> = stdout.split(": benchmark\n").collect();
    texts.pop();
    texts.into_iter().filter_map(entry).collect()
}

/// Older versions list functions, and leave out their arguments.
pub(crate) fn list_functions() -> Vec<String> {
    vec!["--list".into()]
}

/// Lists those of the functions that have arguments.
pub(crate) fn list_functions_with_arguments(functions: &[Entry]) -> Vec<String> {
    list_functions().into_iter().chain(functions.iter().map(|function| function.pattern("::"))).collect()
}

pub(crate) fn read_functions(stdout: &str) -> Vec<Entry> {
    table::listed(stdout).into_iter().map(|path| Entry { path: path.join("::"), padded: true }).collect()
}

/// Runs a function once with each argument but the `known` ones, to learn their names.
pub(crate) fn run_arguments(function: &Entry, known: &[Entry]) -> Vec<String> {
    let once = Sampling { size: Some(1), count: 1, ..Sampling::default() };
    let skipped = known.iter().map(|entry| format!("--skip={}", entry.pattern("$")));
    once.arguments().into_iter().chain(skipped).chain([function.pattern("::")]).collect()
}

/// Overrides every sampling option in the benchmark's source.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sampling {
    /// Iterations in a sample. `None` leaves it to the source, or to divan's tuning.
    pub size: Option<u32>,
    pub count: u32,
    pub min_time: Duration,
    pub max_time: Option<Duration>,
}

impl Sampling {
    fn arguments(&self) -> Vec<String> {
        const UNLIMITED: Duration = Duration::from_secs(1_000_000);
        let mut arguments = vec![
            "--bench".to_owned(),
            "--skip-ext-time=false".to_owned(),
            format!("--sample-count={}", self.count),
            format!("--min-time={}", self.min_time.as_secs_f64()),
            format!("--max-time={}", self.max_time.unwrap_or(UNLIMITED).as_secs_f64()),
        ];
        arguments.extend(self.size.map(|size| format!("--sample-size={size}")));
        arguments
    }
}

pub(crate) fn run_entry(entry: &Entry, threads: Option<u32>, sampling: Sampling) -> Vec<String> {
    let threads = threads.map(|count| format!("--threads={count}"));
    sampling.arguments().into_iter().chain(threads).chain([entry.pattern("$")]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_survives_a_banner_and_odd_names() {
        let entries = read_entries(
            "see a::b\nmy_bench::f:: x : benchmark\nmy_bench::f::line\nbreak: benchmark\nlib::g: benchmark\nbye\n",
        );
        let ids: Vec<_> = entries.iter().map(|entry| entry.id("p/my-bench")).collect();
        assert_eq!(ids, ["p/my-bench/f:: x ", "p/my-bench/f::line\nbreak", "p/my-bench/lib::g"]);
    }

    #[test]
    fn a_pattern_selects_its_entry_alone() {
        let entry = Entry { path: "c::a.*(\0日".into(), padded: false };
        let pattern = regex::Regex::new(&entry.pattern("$")).unwrap();
        assert!(pattern.is_match(&entry.path));
        assert!(!pattern.is_match("c::ab*(\0日") && !pattern.is_match("c::a.*(\0日::1"));
    }
}
