//! The command line's grammar.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use regex::Regex;

use crate::config::{Counting, Percent, parse_duration};

/// Benchmarks a Rust repository over its git history. With no command, `run` is meant.
#[derive(Parser)]
#[command(
    name = "cargo-benchtrail",
    bin_name = "cargo benchtrail",
    version,
    args_conflicts_with_subcommands = true
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: Run,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Measure first-parent history, store it, and write the report
    Run(Run),
    /// Find and confirm the commits between two that changed the benchmarks
    Bisect(Bisect),
    /// Render stored history, or another tool's numbers, without measuring
    Report(Report),
    /// The gate: measure head against its base, and fail on a regression
    Compare(Compare),
    /// Exchange history with the remote's data branch
    Sync(Sync),
    /// Check the set-up, and measure the smallest change that this machine can resolve
    Doctor(Doctor),
    /// Write a config and GitHub workflows, overwriting nothing
    Init(Init),
    /// In GitHub Actions, post a comparison on its pull request
    Comment(Comment),
}

#[derive(Args)]
pub(crate) struct Run {
    /// Commits in git's syntax, such as v1.0..HEAD [default: the newest 10 that can have changed a benchmark]
    pub range: Option<String>,
    /// Only the newest N commits
    #[arg(long, value_name = "N")]
    pub last: Option<NonZeroUsize>,
    /// Every commit
    #[arg(long, conflicts_with = "last")]
    pub all: bool,
    /// Also fill every gap back to the oldest stored commit
    #[arg(long, conflicts_with_all = ["range", "last", "all"])]
    pub catch_up: bool,
    /// Only N commits, evenly spread; alone, over all of history
    #[arg(long, value_name = "N", conflicts_with = "catch_up", value_parser = clap::value_parser!(u32).range(2..))]
    pub steps: Option<u32>,
    /// Narrow each change to its commit, by measuring those that were left out
    #[arg(long)]
    pub bisect: bool,
    #[command(flatten)]
    pub walking: Walking,
}

#[derive(Args)]
pub(crate) struct Bisect {
    /// The commit before the changes
    pub good: String,
    /// The commit after them
    pub bad: String,
    #[command(flatten)]
    pub walking: Walking,
}

// What `run` and `bisect` share.
#[derive(Args)]
pub(crate) struct Walking {
    /// In narrowing, stop at a merge, and don't follow it into its branch
    #[arg(long)]
    pub first_parent: bool,
    /// Build this commit's benchmarks against each commit's code
    #[arg(long, value_name = "COMMIT")]
    pub benches_from: Option<String>,
    /// Try again what failed or was unavailable before
    #[arg(long)]
    pub retry: bool,
    /// What to print on stdout
    #[arg(long, value_enum, default_value_t)]
    pub format: RunFormat,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub pages: Pages,
    #[command(flatten)]
    pub measuring: Measuring,
}

#[derive(Args)]
pub(crate) struct Report {
    /// The newest commit of the line to show
    #[arg(default_value = "HEAD")]
    pub commit: String,
    /// Analyse a CSV or a github-action-benchmark data.js alone, with no repository
    #[arg(long, value_name = "FILE", conflicts_with_all = ["commit", "db", "manifest_path"])]
    pub from: Option<PathBuf>,
    /// Write pages, or print one document on stdout
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub pages: Pages,
}

#[derive(Args)]
pub(crate) struct Compare {
    /// A commit, or A..B, or A...B for their merge base [default: the merge base with the default branch]
    pub base: Option<String>,
    /// A commit [default: the working tree]
    pub head: Option<String>,
    /// The slowdown that fails the gate, where no rule sets another [default: 5%]
    #[arg(long, value_name = "PERCENT")]
    pub threshold: Option<Percent>,
    /// Exit with 4 if the result is inconclusive
    #[arg(long)]
    pub strict: bool,
    /// What to print on stdout. `github` also writes the step's summary and outputs
    #[arg(long, value_enum, default_value_t)]
    pub format: CompareFormat,
    /// Also write the JSON to this file
    #[arg(long, value_name = "FILE")]
    pub save_json: Option<PathBuf>,
    /// Also write the result as one HTML page
    #[arg(long, value_name = "FILE")]
    pub save_html: Option<PathBuf>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub measuring: Measuring,
}

#[derive(Args)]
pub(crate) struct Sync {
    /// The git remote
    #[arg(long, value_name = "NAME", default_value = "origin")]
    pub remote: String,
    /// Only take what the remote has
    #[arg(long)]
    pub no_push: bool,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub(crate) struct Doctor {
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub measuring: Measuring,
}

#[derive(Args)]
pub(crate) struct Init {
    /// The git URL that the workflows install benchtrail from, with an optional #COMMIT
    #[arg(long, value_name = "URL")]
    pub source: Option<String>,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub(crate) struct Comment {
    /// The JSON of `compare`. If it is missing, an earlier comment is marked as out of date
    pub file: PathBuf,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum CompareFormat {
    #[default]
    Table,
    Json,
    Markdown,
    Github,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum RunFormat {
    #[default]
    Table,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum ReportFormat {
    #[default]
    Html,
    Json,
    Csv,
}

// Which benchmarks are meant, and where things are kept.
#[derive(Args, Default)]
pub(crate) struct Scope {
    /// Only benchmarks whose id, package/target/path, matches
    #[arg(long, value_name = "REGEX", help_heading = "Selection")]
    pub filter: Option<Regex>,
    /// Only this package; repeat it for more
    #[arg(short, long = "package", value_name = "NAME", help_heading = "Selection")]
    pub packages: Vec<String>,
    /// Only this bench target; repeat it for more
    #[arg(long = "bench", value_name = "NAME", help_heading = "Selection")]
    pub benches: Vec<String>,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub(crate) struct Pages {
    /// The smallest change worth reporting [default: 3%, and 1.5% in another tool's file]
    #[arg(long, value_name = "PERCENT", help_heading = "Report")]
    pub smallest_change: Option<Percent>,
    /// The report's folder [default: target/benchtrail/report]
    #[arg(long, value_name = "DIR", help_heading = "Report")]
    pub out: Option<PathBuf>,
    /// Open the report in a browser
    #[arg(long, help_heading = "Report")]
    pub open: bool,
}

#[derive(Args, Clone, Default)]
pub(crate) struct Places {
    /// The Cargo.toml of the workspace or of one package [default: the nearest]
    #[arg(long, value_name = "FILE", help_heading = "Places")]
    pub manifest_path: Option<PathBuf>,
    /// The database [default: .benchtrail/history.db]
    #[arg(long, value_name = "FILE", help_heading = "Places")]
    pub db: Option<PathBuf>,
    /// Where commits are checked out and built [default: benchtrail in the user's cache folder]
    #[arg(long, value_name = "DIR", help_heading = "Places")]
    pub cache_dir: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Measuring")]
pub(crate) struct Measuring {
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long, value_name = "FEATURES")]
    pub features: Vec<String>,
    /// The cargo profile [default: bench]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Keep results apart under this name, as for another kind of machine
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
    /// The time for refining one benchmark. `compare` gives unused time to doubtful ones [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub max_time: Option<Duration>,
    /// Count a benchmark's process as hung after this long [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// When valgrind counts instructions: to explain changes, or always, as a metric [default: changes]
    #[arg(long, value_enum, value_name = "WHEN", env = "BENCHTRAIL_INSTRUCTIONS", hide_env_values = true)]
    pub instructions: Option<Counting>,
}

pub(crate) fn parse(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<Command, clap::Error> {
    let program = [OsString::from("cargo-benchtrail")];
    let cli = Cli::try_parse_from(program.into_iter().chain(arguments.into_iter().map(Into::into)))?;
    Ok(cli.command.unwrap_or(Command::Run(cli.run)))
}
