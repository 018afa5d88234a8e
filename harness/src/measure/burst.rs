//! A burst: one process that takes some samples of one benchmark. A panic costs no other.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::Listing;
use crate::build::Build;
use crate::error::Fault;
use crate::framework::Reading;
use crate::framework::divan::{self, Entry, Outcome, Row, Sampling};
use crate::framework::self_reported::{self, Named};
use crate::process::{self, Ending, Finished, MAX_OUTPUT, Placement};
use crate::record::Stage;

/// One benchmark of one build.
#[derive(Clone)]
pub(super) struct Case {
    pub listing: Rc<Listing>,
    pub id: String,
    pub entry: Entry,
    pub threads: Option<u32>,
    /// Its place among the rows of the same name, which can only be run together.
    pub index: usize,
}

pub(super) struct Burst {
    /// The first is the time.
    pub readings: Vec<Reading>,
    /// The mean time of an iteration.
    pub mean: f64,
    pub facts: BTreeMap<String, String>,
    pub samples: u32,
    pub sample_size: u32,
    pub wall: Duration,
    pub cpu: Duration,
    pub threaded: bool,
}

impl Burst {
    /// The median time of an iteration, in nanoseconds.
    pub(super) fn time(&self) -> f64 {
        self.readings[0].value
    }
}

/// What one run of a bench executable left.
pub(super) struct Output {
    pub process: Finished,
    self_reported: String,
}

pub(super) fn invoke(
    build: &Build,
    arguments: &[String],
    variables: &[(&str, &str)],
    limit: Duration,
    placement: Placement,
) -> Result<Output> {
    invoke_under(&[], build, arguments, variables, limit, placement)
}

/// `wrapper` is a program, with its options, that runs the executable.
pub(super) fn invoke_under(
    wrapper: &[OsString],
    build: &Build,
    arguments: &[String],
    variables: &[(&str, &str)],
    limit: Duration,
    placement: Placement,
) -> Result<Output> {
    let executable = &build.executable;
    // A new file each time, so that old output is never read.
    let file = tempfile::NamedTempFile::new()?;
    let mut environment = executable.environment.clone();
    divan::clean(&mut environment);
    let words = [wrapper, &[executable.path.clone().into()]].concat();
    let mut command = environment.command(&words[0], &executable.folder);
    command
        .args(&words[1..])
        .args(arguments)
        .env(self_reported::VARIABLE, file.path())
        .envs(variables.iter().copied());
    let mut process = process::run(&mut command, limit, placement)?;

    let mut bytes = Vec::new();
    if let Ok(file) = std::fs::File::open(file.path())
        && file.take(MAX_OUTPUT + 1).read_to_end(&mut bytes)? as u64 > MAX_OUTPUT
    {
        process.ending = Ending::Flooded;
    }
    Ok(Output { process, self_reported: String::from_utf8_lossy(&bytes).into_owned() })
}

impl Output {
    pub(super) fn rows(&self) -> Result<Vec<Row>, Fault> {
        divan::rows(&self.process.stdout).map_err(|error| {
            Fault::new(Stage::Run, format!("divan's table is unreadable: {error}"))
                .with_output(&self.process.stdout)
        })
    }

    /// Why the process failed, if it did.
    pub(super) fn fault(&self) -> Option<Fault> {
        let Finished { ending, stderr, .. } = &self.process;
        let mut panic = stderr.lines().skip_while(|line| !line.contains(" panicked at "));
        let cause = match (ending, panic.next().and_then(|line| line.split_once(" panicked at "))) {
            (Ending::Success, _) => return None,
            (Ending::TimedOut(_), _) => format!("{ending}; --timeout raises the limit"),
            (Ending::Failed(_), Some((_, place))) => {
                format!("panicked at {place} {:.300}", panic.next().unwrap_or_default())
            }
            _ => ending.to_string(),
        };
        let said: Vec<_> = stderr.lines().filter(|line| !line.starts_with("Timer precision:")).collect();
        Some(Fault::new(Stage::Run, cause).with_output(&said.join("\n")))
    }
}

impl Case {
    pub(super) fn run(&self, sampling: Sampling, placement: Placement) -> Result<Burst> {
        let arguments = divan::run_entry(&self.entry, self.threads, sampling);
        let output = invoke(&self.listing.build, &arguments, &[], self.listing.timeout, placement)?;
        self.read(&output)
    }

    pub(super) fn read(&self, output: &Output) -> Result<Burst> {
        let reported = self_reported::read(&output.self_reported, |name| self.named(name));
        if let Some(reason) = reported.unavailable {
            bail!(Fault::new(Stage::Unavailable, reason));
        }
        // Even with its numbers printed, a run that ends badly is not charted.
        if let Some(fault) = output.fault() {
            bail!(fault);
        }
        // Thread counts that `main` sets outrank `--threads`, and then all of them run.
        let is_ours = |row: &Row| self.entry.threads(row).is_none_or(|count| Some(count) == self.threads);
        let mut timed =
            match output.rows()?.into_iter().filter(is_ours).nth(self.index).map(|row| row.outcome) {
                Some(Outcome::Timed(timed)) => timed,
                Some(Outcome::Untimed) => bail!(
                    Fault::new(Stage::Unavailable, "it returned without timing anything")
                        .with_output(&output.process.stderr)
                ),
                None => bail!(
                    Fault::new(Stage::Run, "divan printed no result for it")
                        .with_output(&output.process.stdout)
                ),
            };
        if self.listing.build.counts_allocations {
            let zeros: Vec<_> = divan::zero_allocations()
                .filter(|zero| timed.readings.iter().all(|read| read.metric != zero.metric))
                .collect();
            timed.readings.extend(zeros);
        }
        timed.readings.extend(reported.readings);
        let Finished { wall, cpu, threaded, .. } = output.process;
        Ok(Burst {
            readings: timed.readings,
            mean: timed.mean,
            facts: reported.facts,
            samples: timed.samples,
            sample_size: timed.sample_size,
            wall,
            cpu,
            threaded,
        })
    }

    /// A benchmark names itself by its path or by its whole id.
    fn named(&self, name: &str) -> Named {
        let target = &self.listing.build.target;
        let id = if name.starts_with(&format!("{target}/")) {
            name.to_owned()
        } else {
            format!("{target}/{name}")
        };
        if id == self.id || id == self.entry.id(target) {
            Named::This
        } else if self.listing.entry_of(&id).is_some() {
            Named::Another
        } else {
            Named::Nobody
        }
    }
}
