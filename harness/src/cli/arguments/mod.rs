//! The command line's grammar.

mod github;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use benchtrail_reports::Document;
use clap::builder::PossibleValuesParser;
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

pub(crate) use self::github::{Comment, Init, Publish};
use crate::history::import::hints::Hints;
use crate::project::options::{CacheFolder, CacheLimit, Commits, Measuring, Pages, Places, Scope};
use model::amounts::Percent;

/// The end of a command's help.
macro_rules! examples {
    ($($arguments:literal),+) => { concat!("Examples:", $("\n  cargo benchtrail ", $arguments),+) };
}

/// Benchmarks a Rust repository over its git history. With no command, `run` is meant.
#[derive(Parser)]
#[command(
    name = "cargo-benchtrail",
    bin_name = "cargo benchtrail",
    version,
    args_conflicts_with_subcommands = true,
    after_help = examples!("--open", "v1.0..HEAD --filter parse", "compare", "bisect v1.0 HEAD")
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: Run,
    /// Show each child process, and why each build and benchmark is taken or skipped
    #[arg(short, long, global = true, display_order = 900)]
    verbose: bool,
}

pub(crate) struct Invocation {
    pub command: Command,
    pub verbose: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Measure first-parent history, store it, and write the report
    #[command(after_help = examples!(
        "run --last 30 -p parser",
        "run --all --steps 20 --bisect",
        "run --all --shard 2/4 --db shard2.db"
    ))]
    Run(Run),
    /// Find and confirm the commits between two that changed the benchmarks
    #[command(after_help = examples!(
        "bisect v1.0 HEAD --filter parse",
        "bisect v0.1 HEAD --benches-from HEAD"
    ))]
    Bisect(Bisect),
    /// Render stored history, or another tool's numbers, without measuring
    #[command(after_help = examples!(
        "report --open",
        "report --from data.js",
        "report --format csv"
    ))]
    Report(Report),
    /// The gate: measure head against its base, and fail on a regression
    #[command(after_help = examples!(
        "compare",
        "compare v1.0 v1.1 --threshold 2%",
        "compare --format markdown"
    ))]
    Compare(Compare),
    /// Say why benchmarks differ between two commits, with flame graphs, whatever the verdict
    #[command(after_help = examples!(
        "explain v1.0 v1.1 --filter parse",
        "explain HEAD --disassemble"
    ))]
    Explain(Explain),
    /// Add other databases or other tools' results to the history, all or nothing
    #[command(after_help = examples!(
        "import shard*.db",
        "import data.js",
        "import results.json --commit v1.0",
        "import target/criterion"
    ))]
    Import(Import),
    /// Exchange history with the remote's data branch
    Sync(Sync),
    /// Check the set-up, and measure the smallest change that this machine can resolve
    Doctor(Doctor),
    /// Write a GitHub workflow that gates pull requests, and others on request
    #[command(after_help = examples!("init", "init --comment --history --pages"))]
    Init(Init),
    /// In GitHub Actions, post a comparison on its pull request
    Comment(Comment),
    /// In GitHub Actions, deploy an uploaded report to Pages
    Publish(Publish),
    /// Show what the cache of builds holds, or clear it
    Cache(Cache),
    /// Print a shell's completions for cargo-benchtrail
    #[command(after_help = examples!("completions zsh > ~/.zfunc/_cargo-benchtrail"))]
    Completions { shell: Shell },
}

impl Command {
    pub(crate) fn budget(&self) -> Option<Duration> {
        match self {
            Self::Run(Run { walking, .. }) | Self::Bisect(Bisect { walking, .. }) => {
                walking.measuring.budget
            }
            Self::Compare(Compare { measuring, .. })
            | Self::Explain(Explain { measuring, .. })
            | Self::Doctor(Doctor { measuring, .. }) => measuring.budget,
            _ => None,
        }
    }
}

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    pub commits: Commits,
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
    /// Also measure the benchmarks that the config calls `slow`
    #[arg(long)]
    pub slow: bool,
    /// Try again what failed or was unavailable before
    #[arg(long)]
    pub retry: bool,
    /// What to print on stdout
    #[arg(long, default_value = "table", value_parser = formats::<model::Report>(&["table"]))]
    pub format: String,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub pages: Pages,
    #[command(flatten)]
    pub measuring: Measuring,
}

#[derive(Args)]
pub(crate) struct Report {
    /// The newest commit of the line to show, or A..B for what changed between the two
    #[arg(default_value = "HEAD")]
    pub commit: String,
    /// Analyse a CSV or another tool's results alone, with no database
    #[arg(long, value_name = "FILE", conflicts_with_all = ["commit", "db", "manifest_path"])]
    pub from: Option<PathBuf>,
    /// Write pages, or print one document on stdout; table and markdown are for A..B
    /// [default: html, or table for A..B]
    #[arg(long, value_parser = formats::<model::Report>(&["html", "table", "markdown"]))]
    pub format: Option<String>,
    /// Only the testbed of this name, or else those whose name has this text
    #[arg(long, value_name = "NAME", help_heading = "Selection")]
    pub testbed: Option<String>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub pages: Pages,
    #[command(flatten, next_help_heading = "With --from")]
    pub hints: Hints,
}

// What `compare` and `explain` share.
#[derive(Args)]
pub(crate) struct Sides {
    /// A commit, or A..B, or A...B for their merge base [default: the merge base with
    /// the default branch]
    pub base: Option<String>,
    /// A commit [default: the working tree]
    pub head: Option<String>,
}

#[derive(Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    pub sides: Sides,
    /// Also show the machine code of the changed functions, side by side
    #[arg(long)]
    pub disassemble: bool,
    /// What to print on stdout
    #[arg(long, default_value = "table", value_parser = formats::<model::Comparison>(&["table"]))]
    pub format: String,
    /// The page with the flame graphs [default: target/benchtrail/explanation.html]
    #[arg(long, value_name = "FILE")]
    pub save_html: Option<PathBuf>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub measuring: Measuring,
}

#[derive(Args)]
pub(crate) struct Compare {
    #[command(flatten)]
    pub sides: Sides,
    /// The slowdown that fails the gate, where no rule sets another [default: 5%]
    #[arg(long, value_name = "PERCENT")]
    pub threshold: Option<Percent>,
    /// Exit with 4 for any inconclusive result, and not only for one that may hide a regression
    #[arg(long)]
    pub strict: bool,
    /// Stop after the quick rounds. Without full runs, the verdicts are provisional
    #[arg(long)]
    pub quick: bool,
    /// What to print on stdout. `github` also writes the step's summary and outputs
    #[arg(
        long,
        default_value = "table",
        value_parser = formats::<model::Comparison>(&["table", "github"])
    )]
    pub format: String,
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
pub(crate) struct Import {
    /// A database, a CSV, github-action-benchmark's data.js or JSON, Bencher's or hyperfine's JSON,
    /// or criterion's folder
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The commit that results were measured at, where they name none [default: HEAD]
    #[arg(long)]
    pub commit: Option<String>,
    /// Keep another tool's values apart under this name, as for one machine
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
    #[command(flatten)]
    pub hints: Hints,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub(crate) struct Cache {
    /// Remove every workspace's checkouts and builds
    #[arg(long)]
    pub clear: bool,
    #[command(flatten)]
    pub folder: CacheFolder,
    #[command(flatten)]
    pub limit: CacheLimit,
}

#[derive(Args)]
pub(crate) struct Sync {
    /// The git remote
    #[arg(long, value_name = "NAME", default_value = "origin")]
    pub remote: String,
    /// Only take what the remote has
    #[arg(long)]
    pub no_push: bool,
    /// Copy the records that the remote still lacks into this database, for `import` elsewhere
    #[arg(long, value_name = "FILE")]
    pub save_unsent: Option<PathBuf>,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub(crate) struct Doctor {
    /// Time the benchmarks that `compare` would skip, and explain each move. It takes
    /// BASE or BASE..HEAD, as `compare` does
    #[arg(long, value_name = "BASE")]
    pub audit: Option<Option<String>>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub measuring: Measuring,
}

/// A command's own ways to show its result, and then its document's formats.
fn formats<T: Document>(own: &[&'static str]) -> PossibleValuesParser {
    PossibleValuesParser::new(
        own.iter()
            .copied()
            .chain(T::FORMATS.iter().map(|format| format.0)),
    )
}

pub(crate) fn grammar() -> clap::Command {
    Cli::command()
}

pub(crate) fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar(), "cargo-benchtrail", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

pub(crate) fn parse(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<Invocation, clap::Error> {
    let program = [OsString::from("cargo-benchtrail")];
    let cli = Cli::try_parse_from(
        program
            .into_iter()
            .chain(arguments.into_iter().map(Into::into)),
    )?;
    Ok(Invocation {
        command: cli.command.unwrap_or(Command::Run(cli.run)),
        verbose: cli.verbose,
    })
}
