//! The command line's grammar.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use benchtrail_reports::{self as reports, Document};
use clap::builder::PossibleValuesParser;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use regex::Regex;

use crate::amounts::{Percent, Size, parse_duration};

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
    /// Add other databases, CSV, data.js or Bencher JSON to the history, all or nothing
    #[command(after_help = examples!(
        "import shard*.db",
        "import data.js",
        "import results.json --commit v1.0"
    ))]
    Import(Import),
    /// Exchange history with the remote's data branch
    Sync(Sync),
    /// Check the set-up, and measure the smallest change that this machine can resolve
    Doctor(Doctor),
    /// Write a config and GitHub workflows, overwriting nothing
    Init(Init),
    /// In GitHub Actions, post a comparison on its pull request
    Comment(Comment),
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
    /// Commits in git's syntax, such as v1.0..HEAD [default: the newest 10 that can
    /// have changed a benchmark]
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
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "catch_up",
        value_parser = clap::value_parser!(u32).range(2..)
    )]
    pub steps: Option<u32>,
    /// Narrow each change to its commit, by measuring those that were left out
    #[arg(long)]
    pub bisect: bool,
    /// Only the Ith of N parts of the commits. `import` joins the parts' databases
    #[arg(long, value_name = "I/N", conflicts_with = "catch_up")]
    pub shard: Option<Shard>,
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
    #[arg(long, default_value = "table", value_parser = formats::<reports::Report>(&["table"]))]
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
    /// Analyse a CSV or a github-action-benchmark data.js alone, with no repository
    #[arg(long, value_name = "FILE", conflicts_with_all = ["commit", "db", "manifest_path"])]
    pub from: Option<PathBuf>,
    /// Write pages, or print one document on stdout; table and markdown are for A..B
    /// [default: html, or table for A..B]
    #[arg(long, value_parser = formats::<reports::Report>(&["html", "table", "markdown"]))]
    pub format: Option<String>,
    /// Only the testbed of this name, or else those whose name has this text
    #[arg(long, value_name = "NAME", help_heading = "Selection")]
    pub testbed: Option<String>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub pages: Pages,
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
    #[arg(long, default_value = "table", value_parser = formats::<reports::Comparison>(&["table"]))]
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
    /// Exit with 4 if the result is inconclusive
    #[arg(long)]
    pub strict: bool,
    /// What to print on stdout. `github` also writes the step's summary and outputs
    #[arg(
        long,
        default_value = "table",
        value_parser = formats::<reports::Comparison>(&["table", "github"])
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
    /// Each one's content decides its format
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The commit that Bencher JSON was measured at
    #[arg(long, default_value = "HEAD")]
    pub commit: String,
    /// Keep another tool's values apart under this name, as for one machine
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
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
    /// The JSON of `compare`. If it is missing, an earlier comment is marked as out of
    /// date
    pub file: PathBuf,
}

/// A command's own ways to show its result, and then its document's formats.
fn formats<T: Document>(own: &[&'static str]) -> PossibleValuesParser {
    PossibleValuesParser::new(
        own.iter()
            .copied()
            .chain(T::FORMATS.iter().map(|format| format.0)),
    )
}

// Which benchmarks are meant, and where things are kept.
#[derive(Args, Default)]
pub(crate) struct Scope {
    /// Only benchmarks whose id, package/target/path, matches
    #[arg(long, value_name = "REGEX", help_heading = "Selection")]
    pub filter: Option<Regex>,
    /// Only this package; repeat it for more
    #[arg(
        short,
        long = "package",
        value_name = "NAME",
        help_heading = "Selection"
    )]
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
    #[command(flatten)]
    pub cache: CacheFolder,
}

#[derive(Args, Clone, Default)]
pub(crate) struct CacheFolder {
    /// Where commits are checked out and built [default: benchtrail in the user's cache
    /// folder]
    #[arg(long, value_name = "DIR", help_heading = "Places")]
    pub cache_dir: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct CacheLimit {
    /// The most that is left in the cache after a run
    #[arg(
        long,
        value_name = "SIZE",
        default_value = "20GB",
        env = "BENCHTRAIL_CACHE_LIMIT",
        hide_env_values = true,
        help_heading = "Places"
    )]
    pub cache_limit: Size,
}

#[derive(Args)]
#[command(next_help_heading = "Measuring")]
pub(crate) struct Measuring {
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long, value_name = "FEATURES")]
    pub features: Vec<String>,
    /// Only this variant of the config; repeat it for more
    #[arg(long = "variant", value_name = "NAME")]
    pub variants: Vec<String>,
    /// The cargo profile [default: bench]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Keep results apart under this name, as for another kind of machine
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
    /// End near this time with the best answer so far. The next run goes on from there
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub budget: Option<Duration>,
    /// The time for refining one benchmark. `compare` gives unused time to doubtful
    /// ones [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub max_time: Option<Duration>,
    /// Count a benchmark's process as hung after this long [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// Also time the benchmarks that no change reaches
    #[arg(long)]
    pub time_all: bool,
    /// When instructions are counted: to explain changes, or always, as a metric. `never`
    /// takes no profile of any kind [default: changes]
    #[arg(
        long,
        value_enum,
        value_name = "WHEN",
        env = "BENCHTRAIL_INSTRUCTIONS",
        hide_env_values = true
    )]
    pub instructions: Option<Counting>,
    #[command(flatten)]
    pub limit: CacheLimit,
}

/// When valgrind counts instructions.
#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Counting {
    Never,
    #[default]
    Changes,
    Always,
}

/// One of several walks that share out a plan: `2/4` is the second of four.
#[derive(Clone, Copy)]
pub(crate) struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(a, b)| {
            a.trim()
                .parse::<u16>()
                .ok()
                .zip(b.trim().parse::<u16>().ok())
        });
        let (number, count) = numbers
            .filter(|&(number, count)| (1..=count).contains(&number))
            .ok_or("it must be I/N, with I from 1 to N")?;
        Ok(Self {
            index: usize::from(number) - 1,
            count: count.into(),
        })
    }
}

pub(crate) fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cargo-benchtrail", &mut script);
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
