//! Reads what each entry of a process gave, and finds the one that ended it.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use model::BenchmarkId;
use model::record::Stage;
use process::{Ending, Step};
use serde::{Deserialize, Serialize};

use super::script::{Names, Played, Purpose, Script};
use crate::build::framework::self_reported::{self, Named, SelfReported};
use crate::build::framework::{Reading, Timed};
use crate::error::{Attempt, Fault};

/// What one benchmark gave in one process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Run {
    pub timed: Timed,
    pub facts: BTreeMap<String, String>,
    /// The time of its own turns, or its share of a process that had no steps.
    pub wall: Duration,
    /// Its share of the process's CPU time.
    pub cpu: Duration,
    /// The mean time, which the gate judges and which is never stored.
    pub mean: Option<Reading>,
}

impl Run {
    pub(super) fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.timed.readings.iter().chain(&self.mean)
    }
}

/// One benchmark of an entry. An entry has several where it has thread counts, or where two share
/// a name.
pub(super) struct Outcome {
    pub id: BenchmarkId,
    pub threads: Option<u32>,
    /// Its place among those of the same name and thread count.
    pub index: usize,
    pub run: Attempt<Run>,
    /// The indexes of its steps.
    pub steps: Vec<usize>,
}

pub(super) enum Fate {
    Ran(Vec<Outcome>),
    /// The process failed in it, or gave no result for it.
    Blamed(Fault),
    /// The process ended before it.
    NotReached,
}

pub(crate) const NOT_COMPILED: &str = "it is not compiled, as when its `cfg` is off";
pub(super) const UNTIMED: &str = "it returned without timing anything";

pub(super) fn no_result() -> Fault {
    Fault::new(Stage::Run, "its framework gave no result for it")
}

type Rows = Vec<(Option<u32>, Result<Option<Timed>, Fault>)>;

struct Reader<'a> {
    script: &'a Script<'a>,
    played: &'a Played,
    /// The indexes of the steps, by part and row.
    steps: HashMap<(usize, usize), Vec<usize>>,
    /// The steps that belong to no benchmark, and the last, in which the process may report.
    shared_steps: Vec<usize>,
}

impl Played {
    /// Whether the framework's announcements were seen.
    pub(super) fn has_steps(&self) -> bool {
        let mut purposes = self.purposes.iter().take(self.output.steps.len());
        purposes.any(|purpose| *purpose != Purpose::SetUp)
    }

    pub(super) fn has_timed_out(&self) -> bool {
        matches!(self.output.process.ending, Ending::TimedOut(_))
    }

    /// Returns the time in which no benchmark ran.
    pub(super) fn set_up(&self) -> Duration {
        let all = self.purposes.iter().zip(&self.output.steps);
        let own = all.filter(|(purpose, _)| self.has_steps() && **purpose == Purpose::SetUp);
        own.map(|(_, step)| step.wall).sum()
    }
}

impl Script<'_> {
    /// Returns a fate for each part.
    pub(super) fn read(&self, played: &Played) -> Result<Vec<Fate>> {
        let reader = Reader::new(self, played);
        let failure = played.output.fault();
        let rows = match Attempt::of(reader.rows())? {
            Attempt::Worked(rows) => rows,
            Attempt::Failed(fault) => return Ok(reader.blame_all(&failure.unwrap_or(fault))),
        };
        let is_untimed = |rows: &Rows| rows.iter().any(|(_, timed)| matches!(timed, Ok(None)));
        let is_open = |rows: &Rows| rows.is_empty() || failure.is_some() && is_untimed(rows);
        let last_announced = played
            .purposes
            .iter()
            .rev()
            .find_map(|purpose| match purpose {
                Purpose::Benchmark(part, _) => Some(*part),
                _ => None,
            });
        let culprit = (last_announced.filter(|&part| is_open(&rows[part])))
            .or(failure.as_ref().and(rows.iter().rposition(is_untimed)))
            .or(failure.as_ref().and(rows.iter().position(is_open)));
        let Some(fault) = failure
            .clone()
            .or_else(|| reader.lack_of_results(&rows, culprit))
        else {
            let fate = |(part, rows): (_, Rows)| match rows.is_empty() {
                true => Fate::NotReached,
                false => Fate::Ran(reader.outcomes(part, rows)),
            };
            return Ok(rows.into_iter().enumerate().map(fate).collect());
        };
        // Even with its numbers printed, a run that ends badly is not charted.
        if culprit.is_none() {
            return Ok(reader.blame_all(&fault));
        }
        let fate = |(part, rows): (_, Rows)| match is_open(&rows) {
            false => Fate::Ran(reader.outcomes(part, rows)),
            true if culprit == Some(part) => reader.blame(part, &fault),
            true => Fate::NotReached,
        };
        Ok(rows.into_iter().enumerate().map(fate).collect())
    }
}

impl<'a> Reader<'a> {
    fn new(script: &'a Script, played: &'a Played) -> Self {
        let (mut steps, mut shared_steps) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        let count = played.output.steps.len();
        for (index, purpose) in played.purposes.iter().enumerate().take(count) {
            if let Purpose::Benchmark(part, row) = *purpose {
                steps.entry((part, row)).or_default().push(index);
            }
            if index + 1 == count || !matches!(purpose, Purpose::Benchmark(..)) {
                shared_steps.push(index);
            }
        }
        Self {
            script,
            played,
            steps,
            shared_steps,
        }
    }

    fn steps_of(&self, part: usize, row: usize) -> &[usize] {
        self.steps.get(&(part, row)).map_or(&[], Vec::as_slice)
    }

    /// Returns those of each part.
    fn rows(&self) -> Result<Vec<Rows>> {
        let (
            Script {
                listing,
                length,
                parts,
                ..
            },
            output,
        ) = (self.script, &self.played.output);
        let (framework, names) = (&listing.build.framework, Names::of(self.script));
        let (mut all, unseen) = (vec![Rows::new(); parts.len()], Step::default());
        for row in framework.rows(output)? {
            if let Some((part, threads)) = names.part(&row.name) {
                let last = self.steps_of(part, all[part].len()).last();
                let reads = &last.map_or(&unseen, |&index| &output.steps[index]).reads;
                all[part].push((
                    threads,
                    row.timed
                        .map(|timed| framework.refine(timed, reads, *length)),
                ));
            }
        }
        Ok(all)
    }

    /// A process that ended well may have been ended early, and the rest then get another.
    fn lack_of_results(&self, rows: &[Rows], culprit: Option<usize>) -> Option<Fault> {
        let process = &self.played.output.process;
        let fault = || match self.script.listing.traits.lists_from_source && culprit.is_none() {
            true => Fault::new(Stage::Unavailable, NOT_COMPILED),
            false => no_result().with_output(&format!("{}{}", process.stdout, process.stderr)),
        };
        (culprit.is_some() || rows.iter().all(Vec::is_empty)).then(fault)
    }

    fn blame_all(&self, fault: &Fault) -> Vec<Fate> {
        let parts = 0..self.script.parts.len();
        parts.map(|part| self.blame(part, fault)).collect()
    }

    fn blame(&self, part: usize, fault: &Fault) -> Fate {
        let reported = self.reported(part, 0, self.script.parts[part].id);
        let unavailable = reported
            .unavailable
            .map(|why| Fault::new(Stage::Unavailable, why));
        Fate::Blamed(unavailable.unwrap_or(fault.clone()))
    }

    fn outcomes(&self, part: usize, rows: Rows) -> Vec<Outcome> {
        let (entry, mut seen) = (self.script.parts[part].id, HashMap::new());
        let outcome = |(row, (threads, timed)): (usize, (Option<u32>, Result<_, _>))| {
            let index = *seen
                .entry(threads)
                .and_modify(|index| *index += 1)
                .or_insert(0);
            let number = match index {
                0 => String::new(),
                _ => format!("#{}", index + 1),
            };
            let count = threads.map_or(String::new(), |count| format!("::t={count}"));
            let id = BenchmarkId::from(format!("{entry}{number}{count}"));
            let steps = self.steps_of(part, row).to_vec();
            let run =
                timed.and_then(|timed| self.run(timed, self.reported(part, row, &id), &steps));
            Outcome {
                id,
                threads,
                index,
                run: run.map_or_else(Attempt::Failed, Attempt::Worked),
                steps,
            }
        };
        rows.into_iter().enumerate().map(outcome).collect()
    }

    fn run(
        &self,
        timed: Option<Timed>,
        reported: SelfReported,
        steps: &[usize],
    ) -> Result<Run, Fault> {
        let output = &self.played.output;
        let process = &output.process;
        if let Some(why) = reported.unavailable {
            return Err(Fault::new(Stage::Unavailable, why));
        }
        let Some(mut timed) = timed else {
            return Err(Fault::new(Stage::Unavailable, UNTIMED).with_output(&process.stderr));
        };
        if !timed.is_finite() {
            let cause = "its result is no finite number";
            return Err(Fault::new(Stage::Run, cause).with_output(&process.stdout));
        }
        let sum =
            |of: fn(&Step) -> Duration| steps.iter().map(|&index| of(&output.steps[index])).sum();
        let (paused, wall): (Duration, Duration) = (sum(|step| step.paused), sum(|step| step.wall));
        if !paused.is_zero() && timed.total > wall.mul_f64(1.1) + Duration::from_millis(1) {
            return Err(Fault::new(
                Stage::Run,
                "its time includes the turns of the other build",
            ));
        }
        let wall = match steps {
            [] => process.wall / self.script.parts.len() as u32,
            _ => wall,
        };
        timed.replace(reported.readings);
        let mut facts = reported.facts;
        let edited = output
            .edited
            .iter()
            .filter(|_| self.script.parts.len() == 1);
        facts.extend(edited.map(|path| ("edits its checkout".into(), path.display().to_string())));
        Ok(Run {
            mean: timed.mean_reading(),
            timed,
            facts,
            wall,
            cpu: process
                .cpu
                .mul_f64(wall.div_duration_f64(process.wall).min(1.0)),
        })
    }

    /// Reads the lines that were written in a row's own steps, or in the shared ones.
    fn reported(&self, part: usize, row: usize, id: &BenchmarkId) -> SelfReported {
        let Played { output, purposes } = self.played;
        let (all, own) = (&output.self_reported, self.steps_of(part, row));
        let named = |name: &str| self.named(name, self.script.parts[part].id, id);
        if own.is_empty() || all.is_empty() {
            return self_reported::read(all, named);
        }
        // The other rows of its entry have its name.
        let is_apart =
            |index: &&usize| !matches!(purposes[**index], Purpose::Benchmark(of, _) if of == part);
        let end = |index: usize| all.floor_char_boundary(output.steps[index].reported as usize);
        let text = |&index: &usize| all.get(index.checked_sub(1).map_or(0, end)..end(index));
        let steps = own.iter().chain(self.shared_steps.iter().filter(is_apart));
        self_reported::read(&String::from_iter(steps.filter_map(text)), named)
    }

    /// A benchmark names itself as its source does: by its whole id, or by that less its first one
    /// or two parts.
    fn named(&self, name: &str, entry: &BenchmarkId, id: &BenchmarkId) -> Named {
        let listing = self.script.listing;
        let target = &listing.build.target;
        let package = target.split('/').next().unwrap_or_default();
        let ids = [
            name.to_owned(),
            format!("{target}/{name}"),
            format!("{package}/{name}"),
        ];
        let ids = ids.map(|id| listing.aliases.current(&id));
        if ids
            .iter()
            .any(|named| **named == **id || **named == **entry)
        {
            Named::This
        } else if ids.iter().any(|id| listing.entry_of(id).is_some()) {
            Named::Another
        } else {
            Named::Nobody
        }
    }
}
