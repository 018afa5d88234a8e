//! Chooses the reference build, and pairs a commit's benchmarks with it.
//!
//! The reference stays the same for as long as it can, from run to run as well, so that
//! errors don't add up. A commit takes its place if it has a benchmark that the reference lacks,
//! or clearly does other work. Pairing cancels the machine exactly only between equal work: a busy
//! neighbour slows two different loops by different amounts, which would show as false steps.

use std::cmp::Reverse;

use anyhow::Result;
use benchtrail_reports::TIME;
use rayon::prelude::*;

use super::{Held, Walk};
use crate::history::departs;
use crate::measure::{self, Benchmark, Names, Side};
use crate::record::{Measurement, Target, Visit};
use crate::statistics::log_ratio;

/// References that are built for one commit. What none of them can run starts a line of its own.
const MOST_REFERENCES: usize = 4;

/// Further measurements of each benchmark between a reference and the next.
const EXTRA_LINKS: u32 = 2;

impl Walk<'_> {
    /// Pairs each benchmark with a build that already has a result for it. Only a benchmark
    /// that no such build can run is measured alone.
    pub(super) fn measure(&mut self, mut waiting: Vec<Benchmark>, visit: &mut Visit) -> Result<()> {
        self.context.progress.begin_measuring(waiting.len());
        let mut used = vec![visit.commit.clone()];
        loop {
            used.extend(self.reference.as_ref().map(|reference| reference.commit.clone()));
            for benchmark in std::mem::take(&mut waiting) {
                let reference = self.in_reference(benchmark.id())?;
                if reference.is_none() || !self.measure_one(&benchmark, reference.as_ref(), visit)? {
                    waiting.push(benchmark);
                }
            }
            let next = (used.len() <= MOST_REFERENCES)
                .then(|| self.best_reference(&visit.commit, &waiting, &used))
                .flatten();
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

    /// Whether the visited commit becomes the reference.
    pub(super) fn takes_over(&self, visit: &Visit) -> bool {
        let ratio = |one: &Measurement| {
            let times = one.samples.iter().find(|samples| samples.metric.name == TIME)?;
            log_ratio(&times.values, &times.reference_values)
        };
        let outgrows = |one: &Measurement| self.metrics_of_reference(&one.benchmark) < one.samples.len();
        visit.measurements.iter().any(|one| outgrows(one) || departs(ratio(one)))
    }

    /// Every later point inherits the error of the link to a new reference. So that link is
    /// measured again, for each benchmark that has time left.
    pub(super) fn tighten(&mut self, benchmarks: &[Benchmark], visit: &mut Visit) -> Result<()> {
        for _ in 0..EXTRA_LINKS {
            for benchmark in benchmarks {
                let links = visit
                    .measurements
                    .iter()
                    .filter(|one| one.benchmark == benchmark.id() && one.reference.is_some());
                // The reference's bursts take about as long as the build's own.
                let spent: f64 = links.map(|one| 2.0 * one.wall_seconds).sum();
                let has_time = spent > 0.0 && spent < self.context.settings.max_time.as_secs_f64() / 2.0;
                if has_time && let Some(reference) = self.in_reference(benchmark.id())? {
                    self.measure_one(benchmark, Some(&reference), visit)?;
                }
            }
        }
        Ok(())
    }

    /// The benchmark in the reference, if it runs there and has a stored result to join.
    fn in_reference(&mut self, id: &str) -> Result<Option<Benchmark>> {
        match (self.metrics_of_reference(id), &mut self.reference) {
            (1.., Some(reference)) => Ok(reference.loaded.benchmark(id)?.and_then(Result::ok)),
            _ => Ok(None),
        }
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
        match measure::measure(benchmark, reference, self.stored_size(id), self.context.settings.max_time)? {
            Ok(measurement) => visit.measurements.push(measurement),
            Err((Side::Candidate, fault)) => {
                visit.failures.push(fault.of(Some(&benchmark.build().target), Some(id)))
            }
            Err((Side::Reference, _)) => return Ok(false),
        }
        Ok(true)
    }

    /// How many metrics of the benchmark are stored for a commit.
    pub(super) fn metrics_at(&self, commit: &str, benchmark: &str) -> usize {
        self.history().build_at(commit, benchmark).map_or(0, |build| build.metrics(benchmark))
    }

    fn metrics_of_reference(&self, benchmark: &str) -> usize {
        self.reference.as_ref().map_or(0, |reference| self.metrics_at(&reference.commit, benchmark))
    }

    /// The commit with results for most of the benchmarks, then for most of their metrics,
    /// then one that has been a reference, then the nearest.
    fn best_reference(&self, visited: &str, benchmarks: &[Benchmark], used: &[String]) -> Option<String> {
        let line = self.context.line;
        let here = line.iter().position(|commit| commit == visited).unwrap_or(line.len());
        let (history, benchmarks) =
            (self.history(), benchmarks.iter().map(Benchmark::id).collect::<Vec<_>>());
        let merit = |position: usize| {
            let stored = benchmarks.iter().filter_map(|id| {
                let build = history.build_at(&line[position], id)?;
                Some((build.metrics(id), build.is_anchor())).filter(|&(metrics, _)| metrics > 0)
            });
            let sums = stored.fold((0, 0, 0), |sum, (metrics, is_anchor)| {
                (sum.0 + 1, sum.1 + metrics, sum.2 + usize::from(is_anchor))
            });
            (sums.0 > 0).then_some((sums, Reverse(position.abs_diff(here)), position))
        };
        let is_usable = |&position: &usize| {
            !used.contains(&line[position]) && !self.unbuildable.contains(&line[position])
        };
        let usable: Vec<_> = (0..line.len()).filter(is_usable).collect();
        usable.into_par_iter().filter_map(merit).max().map(|(.., position)| line[position].clone())
    }

    /// The sample size that the series has used so far.
    pub(super) fn stored_size(&self, benchmark: &str) -> Option<u32> {
        Some(self.history().results(benchmark)?.sample_size).filter(|&size| size > 0)
    }

    pub(super) fn load_reference(&mut self, commit: &str) -> Result<()> {
        self.context.progress.building_reference(commit);
        let loaded = self.load(Side::Reference, commit)?;
        let Some(loaded) = loaded.ok().filter(|loaded| loaded.revision.builds().next().is_some()) else {
            self.unbuildable.insert(commit.to_owned());
            return Ok(());
        };
        let revision = &loaded.revision;
        // A new fingerprint must be tied to this commit, or pairings with it would join nothing.
        let is_new = |target: &Target| {
            let stored = self.history().build_at(commit, &target.name);
            let same = stored.zip(target.build.as_ref().and_then(|build| self.history().build(build)));
            stored.is_some() && !same.is_some_and(|(a, b)| a.number == b.number)
        };
        let built = revision.builds().map(|build| Target {
            name: build.target.clone(),
            build: Some(build.fingerprint.clone()),
            ..Target::default()
        });
        let targets: Vec<_> = built.filter(is_new).collect();
        if !targets.is_empty() {
            self.save(
                Visit {
                    commit: commit.to_owned(),
                    rustc: revision.rustc.clone(),
                    cpu: self.cpu.clone(),
                    targets,
                    ..Visit::default()
                },
                &Names::default(),
            )?;
        }
        self.reference = Some(Held { commit: commit.to_owned(), loaded });
        Ok(())
    }
}
