//! The walk: builds each commit, and pairs its benchmarks with one reference build.
//!
//! The reference stays the same for as long as it can, from run to run as well, so that
//! errors don't add up. It changes only when a commit has a benchmark that it lacks.

mod loaded;
mod plan;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use self::loaded::Loaded;
pub(crate) use self::plan::Plan;
use crate::build::{Revision, Slots};
use crate::config::Settings;
use crate::error::contain;
use crate::history::History;
use crate::measure::{self, Benchmark, Side};
use crate::project::Project;
use crate::record::{Failure, Measurement, Target, Testbed, Visit};
use crate::store::Store;
use crate::ui::Progress;

/// References that are built for one commit. What none of them can run starts a line of its own.
const MOST_REFERENCES: usize = 4;

/// What a walk works with.
pub(crate) struct Context<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub testbed: Testbed,
    /// The commits that may serve as a reference, oldest first.
    pub line: &'a [String],
    pub retry: bool,
    pub progress: &'a Progress,
}

pub(crate) struct Walk<'a> {
    context: Context<'a>,
    store: Store,
    /// Every testbed's, with all that has been stored so far.
    pub histories: BTreeMap<Testbed, History>,
    slots: Slots,
    cpu: String,
    reference: Option<Loaded>,
    /// Commits that were built once and no longer do.
    unbuildable: HashSet<String>,
    /// Builds that this walk has run, whose failures need no second retry.
    tried: HashSet<String>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(context: Context<'a>, mut store: Store, slots: Slots) -> Result<Self> {
        let mut histories = store.histories()?;
        histories.entry(context.testbed.clone()).or_default();
        Ok(Self {
            context,
            store,
            histories,
            slots,
            cpu: cpu_model(),
            reference: None,
            unbuildable: HashSet::new(),
            tried: HashSet::new(),
        })
    }

    fn history(&self) -> &History {
        &self.histories[&self.context.testbed]
    }

    pub(crate) fn is_complete(&self, commit: &str) -> bool {
        self.history().is_complete(commit, &self.context.project.selection, self.context.retry)
    }

    fn save(&mut self, visit: Visit) -> Result<()> {
        self.store.add(&self.context.testbed, &visit)?;
        self.histories.entry(self.context.testbed.clone()).or_default().add(visit);
        Ok(())
    }

    /// Measures what the commit lacks, and stores it in one piece.
    pub(crate) fn visit(&mut self, commit: &str) -> Result<()> {
        let Context { project, settings, progress, .. } = self.context;
        progress.begin_commit(&project.repository.describe(commit)?);
        let mut visit = Visit { commit: commit.to_owned(), cpu: self.cpu.clone(), ..Visit::default() };
        let revision = contain(Revision::build(project, settings, &self.slots.candidate()?, commit))?;
        let mut candidate = Loaded::new(
            revision.unwrap_or_else(|fault| {
                visit.failures.push(Failure::new(fault, None, None));
                Revision::default()
            }),
            settings.timeout,
        );
        visit.rustc = candidate.revision.rustc.clone();
        progress.skipped_targets(&candidate.revision.foreign);

        let wanted = self.survey(&mut candidate, &mut visit)?;
        self.measure(wanted, &mut visit)?;
        let outgrew_reference = visit
            .measurements
            .iter()
            .any(|one| self.metrics_of_reference(&one.benchmark) < one.samples.len());
        progress.end_commit(&visit);
        self.save(visit)?;
        if outgrew_reference {
            self.slots.swap()?;
            self.reference = Some(candidate);
        }
        Ok(())
    }

    /// Records each target's state, and returns the benchmarks that run and have no result yet.
    fn survey(&mut self, candidate: &mut Loaded, visit: &mut Visit) -> Result<Vec<Benchmark>> {
        let selection = &self.context.project.selection;
        let mut wanted = Vec::new();
        for (name, outcome) in candidate.revision.targets.clone() {
            let mut target = Target { name: name.clone(), ..Target::default() };
            match outcome {
                None => {}
                Some(Err(fault)) => visit.failures.push(Failure::new(fault, Some(&name), None)),
                Some(Ok(build)) => {
                    let retry = self.context.retry && self.tried.insert(build.fingerprint.clone());
                    let known = self
                        .history()
                        .build_at(&visit.commit, &name)
                        .or(self.history().build(&build.fingerprint));
                    let lacks = |entry: &str| {
                        known.map_or(selection.may_have_entry(entry), |known| {
                            known.lacks_entry(entry, selection, retry)
                        })
                    };
                    target.build = Some(build.fingerprint.clone());
                    if known.is_some_and(|known| !known.entries.keys().any(|entry| lacks(entry))) {
                        visit.targets.push(target);
                        continue;
                    }
                    match candidate.listing(&build)? {
                        Err(fault) => {
                            target.build = None;
                            visit.failures.push(Failure::new(fault, Some(&name), None));
                        }
                        Ok(listing) => {
                            for entry in listing.entries.keys() {
                                let ids = target.entries.entry(entry.clone()).or_default();
                                if !lacks(entry) {
                                    continue;
                                }
                                self.context.progress.probing(entry);
                                for (id, outcome) in candidate.probe(&listing, entry)? {
                                    let is_wanted = known.is_none_or(|known| known.lacks(&id, retry));
                                    match outcome {
                                        Ok(benchmark) if is_wanted && selection.has_benchmark(&id) => {
                                            wanted.push(benchmark)
                                        }
                                        Err(fault) if is_wanted => {
                                            visit.failures.push(Failure::new(fault, Some(&name), Some(&id)))
                                        }
                                        _ => {}
                                    }
                                    ids.push(id);
                                }
                            }
                        }
                    }
                }
            }
            visit.targets.push(target);
        }
        Ok(wanted)
    }

    /// Pairs each benchmark with a build that already has a result for it. Only a benchmark
    /// that no such build can run is measured alone.
    fn measure(&mut self, mut waiting: Vec<Benchmark>, visit: &mut Visit) -> Result<()> {
        self.context.progress.begin_measuring(waiting.len());
        let mut used = vec![visit.commit.clone()];
        loop {
            used.extend(self.reference.as_ref().map(|reference| reference.revision.commit.clone()));
            for benchmark in std::mem::take(&mut waiting) {
                let reference = match self.metrics_of_reference(benchmark.id()) {
                    0 => None,
                    _ => self
                        .reference
                        .as_mut()
                        .map(|reference| reference.benchmark(benchmark.id()))
                        .transpose()?
                        .flatten(),
                };
                if reference.is_none() || !self.measure_one(&benchmark, reference.as_ref(), visit)? {
                    waiting.push(benchmark);
                }
            }
            let next =
                (used.len() <= MOST_REFERENCES).then(|| self.best_reference(&waiting, &used)).flatten();
            let Some(commit) = next else { break };
            self.load_reference(&commit)?;
            if self.reference.is_none() {
                used.push(commit);
            }
            // Built with today's compiler, the reference may prove to be this very build.
            waiting.retain(|one| {
                self.history().build(&one.build().fingerprint).is_none_or(|build| build.lacks(one.id(), true))
            });
        }
        for benchmark in &waiting {
            self.measure_one(benchmark, None, visit)?;
        }
        Ok(())
    }

    /// Returns false where the reference failed, which is no fault of this commit.
    fn measure_one(
        &self,
        benchmark: &Benchmark,
        reference: Option<&Benchmark>,
        visit: &mut Visit,
    ) -> Result<bool> {
        let id = benchmark.id();
        self.context.progress.measuring(id, visit.measurements.len());
        let stored = self.history().measurements.get(id).and_then(|all| all.last());
        let stored_size =
            stored.map(|stored| &stored.measurement).map(|Measurement { sample_size, .. }| *sample_size);
        match measure::measure(benchmark, reference, stored_size, self.context.settings.max_time)? {
            Ok(measurement) => visit.measurements.push(measurement),
            Err((Side::Candidate, fault)) => {
                visit.failures.push(Failure::new(fault, Some(&benchmark.build().target), Some(id)))
            }
            Err((Side::Reference, _)) => return Ok(false),
        }
        Ok(true)
    }

    /// How many metrics of the benchmark are stored for a commit.
    fn metrics_at(&self, commit: &str, benchmark: &str) -> usize {
        self.history()
            .build_at(commit, benchmark)
            .and_then(|build| build.measured.get(benchmark))
            .copied()
            .unwrap_or(0)
    }

    fn metrics_of_reference(&self, benchmark: &str) -> usize {
        self.reference.as_ref().map_or(0, |reference| self.metrics_at(&reference.revision.commit, benchmark))
    }

    /// The commit with results for most of the benchmarks, then for most of their metrics,
    /// then the one that has been the reference most often, then the newest.
    fn best_reference(&self, benchmarks: &[Benchmark], used: &[String]) -> Option<String> {
        let merit = |commit: &String| {
            let stored = benchmarks.iter().filter_map(|one| {
                let build = self.history().build_at(commit, one.id())?;
                Some((*build.measured.get(one.id())?, build.references))
            });
            stored.fold((0, 0, 0), |sum, (metrics, references)| {
                (sum.0 + 1, sum.1 + metrics, sum.2 + references)
            })
        };
        let usable = self
            .context
            .line
            .iter()
            .filter(|commit| !used.contains(commit) && !self.unbuildable.contains(*commit));
        usable
            .map(|commit| (merit(commit), commit))
            .filter(|(merit, _)| merit.0 > 0)
            .max_by_key(|(merit, _)| *merit)
            .map(|(_, commit)| commit.clone())
    }

    fn load_reference(&mut self, commit: &str) -> Result<()> {
        let Context { project, settings, progress, .. } = self.context;
        progress.building_reference(commit);
        self.reference = None;
        let revision = contain(Revision::build(project, settings, &self.slots.reference()?, commit))?;
        let Some(revision) = revision.ok().filter(|revision| revision.builds().next().is_some()) else {
            self.unbuildable.insert(commit.to_owned());
            return Ok(());
        };
        // A new fingerprint must be tied to this commit, or pairings with it would join nothing.
        let is_new = |target: &Target| {
            let stored = self.history().build_at(commit, &target.name);
            let same = stored.zip(target.build.as_ref().and_then(|build| self.history().build(build)));
            stored.is_some() && !same.is_some_and(|(a, b)| std::ptr::eq(a, b))
        };
        let built = revision.builds().map(|build| Target {
            name: build.target.clone(),
            build: Some(build.fingerprint.clone()),
            ..Target::default()
        });
        let targets: Vec<_> = built.filter(is_new).collect();
        if !targets.is_empty() {
            self.save(Visit {
                commit: commit.to_owned(),
                rustc: revision.rustc.clone(),
                cpu: self.cpu.clone(),
                targets,
                ..Visit::default()
            })?;
        }
        self.reference = Some(Loaded::new(revision, settings.timeout));
        Ok(())
    }
}

fn cpu_model() -> String {
    let Ok(mut system) = sysinfo::System::new() else { return "unknown".to_owned() };
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    system.cpus().first().map_or("unknown", |cpu| cpu.brand().trim()).to_owned()
}
