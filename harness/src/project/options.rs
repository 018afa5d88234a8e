//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::{Args, ValueEnum};
use model::amounts::{Percent, Size, parse_duration};
use regex::Regex;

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
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "word"))]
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

// The commits that `run` measures.
#[derive(Args)]
pub(crate) struct Commits {
    /// Commits in git's syntax, such as v1.0..HEAD [default: the newest 10 that can
    /// have changed a benchmark]
    pub range: Option<String>,
    /// Only the newest N commits
    #[arg(long, value_name = "N")]
    pub last: Option<NonZeroUsize>,
    /// Every commit
    #[arg(long, conflicts_with = "last")]
    pub all: bool,
    /// Also measure the commits that were missed since history began to be kept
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
}
