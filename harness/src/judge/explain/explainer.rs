//! Says why benchmarks moved between two commits, by joining the diff, what each reaches,
//! and its profiles.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use model::{
    ALLOCATIONS, Age, CommitId, Culprit, CulpritKind, Evidence, Explanation, INSTRUCTIONS,
    Instructions, Pair, Profile, SIZE, TIME, Work,
};
use statistics::LARGEST_LAYOUT_MOVE;

use super::blame::Change;
use super::by_name::{by_name, is_read};
use super::edits::Edit;
use super::machine_code::{self, Hosts};
use super::owners::Owners;
use super::profiling::Profiles;
use super::settings::Workspace;
use super::tally::tally;
use super::work::{self, Both};
use super::{culprit, diff, flame, size};
use crate::error::Attempt;
use crate::judge::engine::Engine;
use crate::measure::profile::Stack;
use crate::measure::{Benchmark, Uncounted};
use crate::project::Project;
use crate::project::options::Counting;

/// The most benchmarks that are profiled for one change, and the most of those that reach
/// the same changes, which is also no more than the number of those. Each takes seconds, and more would only name the same edit again.
const MOST_PROFILED: usize = 12;
const MOST_ALIKE: usize = 4;

/// Counts that differ by a smaller share blame nothing.
const SMALLEST_MOVE: f64 = 0.005;

/// How much is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// Only so many benchmarks are profiled.
    Usual,
    /// Every one is, and the sizes are compared too.
    Full,
    WithDisassembly,
}

pub(crate) struct Explainer<'a> {
    project: &'a Project,
    engine: &'a Engine<'a>,
    pub depth: Depth,
    /// By the two commits and the target.
    edits: HashMap<(Pair<CommitId>, String), Rc<[Edit]>>,
    /// What each profiled benchmark reaches, with its likeliest culprit.
    profiled: Vec<(Vec<String>, Option<Culprit>)>,
}

/// One benchmark in two builds.
pub(crate) struct Subject<'a> {
    pub sides: &'a Pair<Benchmark>,
    /// Of one iteration, in nanoseconds.
    pub times: Pair<f64>,
    /// Whether those surely differ.
    pub has_moved: bool,
    /// Only full runs show that. A count takes in just the first iterations.
    pub starts_late: bool,
    pub reaches: &'a [String],
}

impl Subject<'_> {
    /// By the interval of the times' ratio. Relinking alone moves a time by about 1%.
    pub(crate) fn moves_by([low, high]: [f64; 2]) -> bool {
        low > 1.01 || high < 0.99
    }
}

#[derive(Default)]
pub(crate) struct Explained {
    pub explanation: Explanation,
    pub instructions: Option<Instructions>,
    pub profile: Option<Arc<Profile>>,
    pub notes: Vec<Uncounted>,
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(project: &'a Project, engine: &'a Engine<'a>, depth: Depth) -> Self {
        let (edits, profiled) = Default::default();
        Self {
            project,
            engine,
            depth,
            edits,
            profiled,
        }
    }

    pub(crate) fn takes_profiles(&self) -> bool {
        self.engine.settings.instructions != Counting::Never
    }

    /// One for each metric. Any that is not counted is explained by the time.
    pub(crate) fn explain(
        &mut self,
        subject: &Subject,
        metrics: &[&str],
    ) -> Result<Vec<Explained>> {
        let known = self.edits.len();
        let edits = self.edits(subject.sides)?;
        let is_targets_first = self.edits.len() > known;
        let alike = self
            .profiled
            .iter()
            .filter(|(reaches, _)| are_alike(reaches, subject.reaches));
        let has_room = self.depth != Depth::Usual
            || self.profiled.len() < MOST_PROFILED
                && alike.count() < subject.reaches.len().clamp(1, MOST_ALIKE);

        let mut profiles = (self.takes_profiles() && has_room && metrics != [SIZE])
            .then(|| Profiles::count(self.engine, subject.sides))
            .transpose()?;

        let mut all = Vec::new();
        for &metric in metrics {
            let mut explained = match &mut profiles {
                Some(profiles) if metric != SIZE => {
                    self.by_profiles(subject, metric, profiles, &edits)?
                }
                _ => Explained::default(),
            };
            let explanation = &mut explained.explanation;
            if metric == SIZE || self.depth != Depth::Usual && is_targets_first && all.is_empty() {
                explanation.size =
                    size::compare(self.engine, subject.sides)?.filter(|size| size.from != size.to);
            }
            if let (SIZE, Some(size)) = (metric, &explanation.size) {
                let grown: Vec<_> = size
                    .functions
                    .iter()
                    .filter(|one| (one.to - one.from) / (size.to - size.from) >= 0.1)
                    .map(|one| one.name.clone())
                    .collect();
                explanation.culprits = by_name(&edits, &grown);
            } else if explanation.culprits.is_empty() && subject.has_moved {
                let borrowed = self.of_the_alike(subject.reaches).filter(|_| !has_room);
                explanation.culprits =
                    borrowed.map_or_else(|| by_name(&edits, subject.reaches), |one| vec![one]);
                explained
                    .notes
                    .extend((!has_room).then_some(Uncounted::OverQuota));
            }
            if self.depth == Depth::WithDisassembly && explained.explanation.disassembly.is_empty()
            {
                explained.notes.push(Uncounted::NoDisassembly);
            }
            all.push(explained);
        }
        if profiles.is_some() {
            let first = all.first().and_then(|one| one.explanation.culprits.first());
            self.profiled
                .push((subject.reaches.to_vec(), first.cloned()));
        }
        Ok(all)
    }

    fn edits(&mut self, sides: &Pair<Benchmark>) -> Result<Rc<[Edit]>> {
        let builds = sides.as_ref().map(Benchmark::build);
        let commits = builds.map(|build| build.commit());
        let key = (commits.map(CommitId::clone), builds.new.target.clone());
        if let Some(known) = self.edits.get(&key) {
            return Ok(known.clone());
        }
        let is_used = |path: &Path| {
            builds.into_iter().any(|build| {
                let (path, packages) = (build.checkout().join(path), &build.executable.packages);
                build.is_command() || packages.iter().any(|folder| path.starts_with(folder))
            })
        };
        let workspace = Workspace {
            root: self.project.relative_root()?,
            profile: &self.engine.settings.profile,
        };
        let mut all = diff::between(&self.project.repository, commits, &workspace, is_used)?;
        let suites = commits.try_map(|commit| self.engine.suite(commit))?;
        if let (Attempt::Worked(old), Attempt::Worked(new)) = (suites.old, suites.new) {
            let (old, new) = (&old.revision, &new.revision);
            let package: Vec<_> = key.1.split('/').take(1).collect();
            all.extend(
                new.dependencies_since(old, &package)
                    .iter()
                    .filter_map(|one| Edit::of_dependency(one)),
            );
            all.extend(
                new.toolchain_since(old)
                    .map(|both| Edit::of_tool(CulpritKind::Compiler, "rustc", both)),
            );
        }
        Ok(self.edits.entry(key).or_insert(all.into()).clone())
    }

    fn by_profiles(
        &self,
        subject: &Subject,
        metric: &str,
        profiles: &mut Profiles,
        edits: &[Edit],
    ) -> Result<Explained> {
        let is_time = ![INSTRUCTIONS, ALLOCATIONS].contains(&metric);
        if is_time {
            profiles.sample(subject.sides, subject.times, subject.has_moved)?;
        }
        let counted = profiles.counted.as_ref();
        let sampled = profiles.sampled.as_ref().filter(|_| is_time);
        let mut explained = Explained {
            instructions: counted.map(work::instructions),
            notes: profiles.notes.clone(),
            ..Explained::default()
        };
        let explanation = &mut explained.explanation;
        explanation.allocations = counted.map(work::allocations);
        explanation.system_calls = counted.map(work::system_calls);
        if is_time && subject.has_moved {
            explanation.work = work::kind(subject.times, counted, sampled.map(|(sides, _)| sides));
        }
        if is_time && subject.starts_late && explanation.work == Some(Work::Same) {
            (explanation.work, explained.instructions) = (None, None);
            explained.notes.push(Uncounted::StartsLate);
        }
        let (stacks, grain, unit, evidence) = match (sampled, counted) {
            (Some((sides, moments)), _) => {
                let grain = Age::BOTH.map(|side| subject.times[side] / moments[side] as f64);
                (sides, grain, "ns", Evidence::Sampled)
            }
            (None, Some(sides)) => (sides, Pair::default(), "count", Evidence::Counted),
            (None, None) => return Ok(explained),
        };
        explained.profile = Some(Arc::new(flame::profile(stacks, unit)));

        let cost: fn(&Stack) -> f64 = match metric {
            ALLOCATIONS => |stack| stack.allocations,
            _ => |stack| stack.cost,
        };
        let totals @ Pair { old, new } = work::totals(stacks, cost);
        let commits = subject.sides.as_ref().map(|side| side.build().commit());
        let read =
            |side: Age, path: &Path| self.project.repository.read(commits[side], path).ok()?;
        let mut frames = stacks
            .as_ref()
            .into_iter()
            .flatten()
            .flat_map(|stack| &stack.frames);
        let owners = Owners::new(edits, &read, frames.all(|frame| frame.file.is_none()));
        let mut tallies = tally(&owners, stacks, cost, &[]);
        let hosts = machine_code::hosts(
            &tallies,
            profiles.builds.as_ref().map(|build| &**build),
            self.depth == Depth::WithDisassembly,
        )?;
        let is_harmless = |(edit, hosts): (&Edit, &Hosts)| {
            let is_code = edit.kind == CulpritKind::Function
                && edit.moves_numbers == 0.0
                && !edit.changes_data;
            is_code && !edit.changes_inlining && machine_code::are_equal(hosts)
        };
        let harmless: Vec<_> = edits.iter().zip(&hosts).map(is_harmless).collect();
        if harmless.contains(&true) {
            tallies = tally(&owners, stacks, cost, &harmless);
        }
        let has_moved = match evidence {
            Evidence::Sampled => subject.has_moved,
            _ => (new - old).abs() > SMALLEST_MOVE * old.min(new),
        };
        let change = Change {
            edits,
            tallies: &tallies,
            totals,
            grain,
            may_be_layout: evidence == Evidence::Sampled
                && match explanation.work {
                    Some(Work::Same) => true,
                    Some(Work::Computing) => (new / old).ln().abs() < LARGEST_LAYOUT_MOVE.ln(),
                    _ => false,
                },
            allocates: counted.is_some_and(|counted| allocates(counted, totals)),
            reads: &|edit| is_read(edit, subject.reaches),
        };
        let suspects = if has_moved {
            change.suspects()
        } else {
            Vec::new()
        };
        for suspect in &suspects {
            // A profile says little of another metric, and counts little of a time that they
            // don't follow.
            let is_sure = suspect.is_sure
                && [TIME, INSTRUCTIONS, ALLOCATIONS].contains(&metric)
                && (explanation.work, evidence) != (Some(Work::Same), Evidence::Counted);
            let evidence = if is_sure { evidence } else { Evidence::Weak };
            let (edit, tally) = (&edits[suspect.edit], &tallies[suspect.edit]);
            explanation
                .culprits
                .push(culprit::describe(edit, tally, totals.larger(), evidence));
        }
        if self.depth == Depth::WithDisassembly {
            let first = suspects.iter().map(|suspect| &hosts[suspect.edit]);
            explanation.disassembly = machine_code::disassembly(first.chain(&hosts))?;
        }
        Ok(explained)
    }

    /// The culprit on which all that reach the same code agree.
    fn of_the_alike(&self, reaches: &[String]) -> Option<Culprit> {
        let alike = self
            .profiled
            .iter()
            .filter(|(other, _)| are_alike(other, reaches));
        let mut culprits = alike.map(|(_, culprit)| culprit.as_ref());
        let first = culprits.next()??;
        let agree =
            culprits.all(|other| other.is_some_and(|other| other.function == first.function));
        agree.then(|| Culprit {
            evidence: Evidence::Weak,
            path: Vec::new(),
            ..first.clone()
        })
    }
}

/// Where nothing was traced, no list says anything.
fn are_alike(reaches: &[String], others: &[String]) -> bool {
    !reaches.is_empty() && reaches == others
}

fn allocates(counted: &Both, costs: Pair<f64>) -> bool {
    let allocations = work::totals(counted, |stack| stack.allocations);
    allocations.difference() * costs.difference().signum() >= 0.01
}
