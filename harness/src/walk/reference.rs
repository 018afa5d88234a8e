//! Chooses the reference build, and pairs a commit's benchmarks with it.
//!
//! The reference stays the same for as long as it can, from run to run as well, so that
//! errors don't add up. It changes only when a commit has a benchmark that it lacks.

use anyhow::Result;

use super::{Context, Walk};
use crate::build::Revision;
use crate::error::contain;
use crate::measure::{self, Benchmark, Loaded, Side};
use crate::record::{Failure, Target, Visit};

/// References that are built for one commit. What none of them can run starts a line of its own.
const MOST_REFERENCES: usize = 4;

impl Walk<'_> {
    /// Pairs each benchmark with a build that already has a result for it. Only a benchmark
    /// that no such build can run is measured alone.
    pub(super) fn measure(&mut self, mut waiting: Vec<Benchmark>, visit: &mut Visit) -> Result<()> {
        self.context.progress.begin_measuring(waiting.len());
        let mut used = vec![visit.commit.clone()];
        loop {
            used.extend(self.reference.as_ref().map(|reference| reference.revision.commit.clone()));
            for benchmark in std::mem::take(&mut waiting) {
                let reference = match (self.metrics_of_reference(benchmark.id()), &mut self.reference) {
                    (1.., Some(reference)) => reference.benchmark(benchmark.id())?,
                    _ => None,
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
        let stored_size = stored.map(|stored| stored.measurement.sample_size);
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

    pub(super) fn metrics_of_reference(&self, benchmark: &str) -> usize {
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
