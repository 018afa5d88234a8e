//! Closes in on every suspected change at once: each commit that is built serves all
//! benchmarks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use model::record::target_of;
use model::{BenchmarkId, CommitId, Pair};
use rayon::prelude::*;

use super::{Plan, Walk};
use crate::history::analysis::{Line, Suspect};
use crate::progress::{self, Activity};

/// After this many commits of one gap gave no result, those between them are left alone.
const MOST_BROKEN: usize = 24;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Depth {
    /// Confirm each change between the commits that are measured.
    Confirm,
    /// First measure the commits between, until it is at one.
    Narrow,
    /// Then go on inside a merged branch.
    FollowMerges,
}

impl Walk<'_> {
    pub(crate) fn investigate(&mut self, plan: &Plan, depth: Depth) -> Result<()> {
        let selection = &self.context.project.selection;
        let search = Search {
            line: &plan.line,
            span: plan.span(),
            focus: plan.focus(),
            depth,
        };
        self.search(
            &search,
            &|benchmark| selection.has_benchmark(benchmark),
            None,
        )
    }

    /// How many suspected changes have not been measured again.
    pub(crate) fn unconfirmed(&self, plan: &Plan) -> usize {
        let selection = &self.context.project.selection;
        let search = Search {
            line: &plan.line,
            span: plan.span(),
            focus: plan.focus(),
            depth: Depth::Confirm,
        };
        let suspects = self.suspects(&search, &|benchmark| selection.has_benchmark(benchmark));
        let open = suspects.values().flatten().filter(|one| !one.was_repeated);
        open.map(|one| (one.between, &one.benchmark))
            .collect::<BTreeSet<_>>()
            .len()
    }

    /// `main` is the commit that the branch was merged into, where the line is a branch.
    fn search(
        &mut self,
        search: &Search,
        is_wanted: &dyn Fn(&BenchmarkId) -> bool,
        main: Option<&CommitId>,
    ) -> Result<()> {
        let Search { line, depth, .. } = *search;
        if depth >= Depth::Narrow {
            let known = self
                .history()
                .benchmarks()
                .into_iter()
                .filter(|id| is_wanted(id));
            for benchmark in known.cloned().collect::<Vec<_>>() {
                self.find_working_ends(&benchmark, &line[search.span.clone()])?;
            }
        }
        let mut asked = BTreeSet::new();
        let settled = loop {
            let mut gaps = self.suspects(search, is_wanted);
            let open = gaps.keys().rev().filter(|_| depth >= Depth::Narrow);
            let between =
                open.map(|&Pair { old, new }| &line[(old + 1).max(search.span.start)..new]);
            if let Some(commit) = between.filter_map(|gap| self.next_in(gap)).next() {
                self.visit_another(commit)?;
                continue;
            }
            self.add_edited(search, is_wanted, &mut gaps)?;
            let is_new = |one: &Suspect| {
                !one.was_repeated && !asked.contains(&(one.between, one.benchmark.clone()))
            };
            if !gaps.values().flatten().any(is_new) {
                gaps.values_mut()
                    .for_each(|all| all.retain(|one| one.size != 0.0));
                gaps.retain(|_, all| !all.is_empty());
                break gaps;
            }
            gaps.values_mut()
                .for_each(|suspects| suspects.retain(is_new));
            for (Pair { old, new }, suspects) in gaps
                .into_iter()
                .rev()
                .filter(|(_, suspects)| !suspects.is_empty())
            {
                asked.extend(
                    suspects
                        .iter()
                        .map(|one| (one.between, one.benchmark.clone())),
                );
                self.confirm(Pair::new(&line[old], &line[new]), &suspects)?;
            }
        };

        for (Pair { old, new }, suspects) in
            settled.into_iter().filter(|_| depth == Depth::FollowMerges)
        {
            let (repository, main) = (&self.context.project.repository, main.unwrap_or(&line[old]));
            let branch = repository.merged_branch(&line[new], &line[old])?;
            // A branch that merged its main line in has no part in what came that way.
            let Some(tip) = branch.last().filter(|_| new == old + 1) else {
                continue;
            };
            if !repository.has_ancestor(main, tip)? {
                for end in [tip, &branch[0]] {
                    self.visit_another(end)?;
                }
                let inside = Search {
                    line: &branch,
                    span: 0..branch.len(),
                    focus: 1..branch.len(),
                    depth,
                };
                self.search(
                    &inside,
                    &|id| suspects.iter().any(|one| one.benchmark == *id),
                    Some(main),
                )?;
            }
        }
        Ok(())
    }

    fn visit_another(&mut self, commit: &CommitId) -> Result<()> {
        if self.is_complete(commit) {
            return Ok(());
        }
        progress::now()
            .commits
            .iter_mut()
            .for_each(|tally| tally.all += 1);
        self.visit(commit)
    }

    /// By the positions of the measured commits on either side.
    fn suspects(
        &self,
        search: &Search,
        is_wanted: &dyn Fn(&BenchmarkId) -> bool,
    ) -> BTreeMap<Pair<usize>, Vec<Suspect>> {
        progress::doing(Activity::LookingForChanges);
        let (line, mut gaps) = (
            Line::new(self.history(), search.line),
            BTreeMap::<_, Vec<_>>::new(),
        );
        let (mut benchmarks, smallest) = (self.history().benchmarks(), self.context.smallest);
        benchmarks.retain(|id| is_wanted(id));
        let all: Vec<_> = benchmarks
            .par_iter()
            .flat_map_iter(|id| line.suspects(id, smallest))
            .collect();
        for suspect in all
            .into_iter()
            .filter(|suspect| search.focus.contains(&suspect.between.new))
        {
            gaps.entry(suspect.between).or_default().push(suspect);
        }
        gaps
    }

    /// A commit that edits a benchmark and the code under it may hide a slowdown, so it is
    /// looked into like a step.
    fn add_edited(
        &self,
        search: &Search,
        is_wanted: &dyn Fn(&BenchmarkId) -> bool,
        gaps: &mut BTreeMap<Pair<usize>, Vec<Suspect>>,
    ) -> Result<()> {
        let Some(relevance) = self.relevance.as_ref().filter(|_| self.overlay.is_none()) else {
            return Ok(());
        };
        let (mut benchmarks, mut edited) = (self.history().benchmarks(), BTreeSet::new());
        benchmarks.retain(|id| is_wanted(id));
        let targets: BTreeSet<_> = benchmarks.iter().map(|id| target_of(id)).collect();
        for new in search.focus.clone().filter(|&new| new > 0) {
            let commits = [&search.line[new - 1], &search.line[new]];
            for &target in &targets {
                let [a, b] = commits.map(|one| Some(self.history().build_at(one, target)?.number));
                if a.zip(b).is_some_and(|(a, b)| a != b) && relevance.edits_both(commits, target)? {
                    edited.insert((new, target));
                }
            }
        }
        if edited.is_empty() {
            return Ok(());
        }
        let line = Line::new(self.history(), search.line);
        for id in benchmarks {
            for suspect in line.unexamined(id) {
                if edited.contains(&(suspect.between.new, target_of(id))) {
                    gaps.entry(suspect.between).or_default().push(suspect);
                }
            }
        }
        Ok(())
    }

    /// Where the oldest or the newest commits don't run the benchmark, finds the
    /// furthest that do.
    fn find_working_ends(&mut self, benchmark: &BenchmarkId, span: &[CommitId]) -> Result<()> {
        loop {
            let works = |commit: &CommitId| self.metrics_at(commit, benchmark) > 0;
            let Some((first, last)) = span
                .iter()
                .position(works)
                .zip(span.iter().rposition(works))
            else {
                return Ok(());
            };
            let is_untried = |commit: &&CommitId| !self.is_complete(commit);
            let older = span[..first].iter().rev().take_while(is_untried).count();
            let newer = span[last + 1..].iter().take_while(is_untried).count();
            match (older, newer) {
                (0, 0) => return Ok(()),
                (0, _) => self.visit_another(&span[last + newer.div_ceil(2)])?,
                _ => self.visit_another(&span[first - older.div_ceil(2)])?,
            }
        }
    }

    fn next_in<'c>(&self, gap: &'c [CommitId]) -> Option<&'c CommitId> {
        next(
            &gap.iter()
                .map(|commit| self.is_complete(commit))
                .collect::<Vec<_>>(),
        )
        .map(|index| &gap[index])
    }
}

struct Search<'a> {
    line: &'a [CommitId],
    /// The positions of the commits that may be built, and of those whose changes are
    /// asked for.
    span: Range<usize>,
    focus: Range<usize>,
    depth: Depth,
}

/// The commit of a gap to build next. Those that are tried gave no result, and broken
/// commits come in runs. So it first halves the stretches at the gap's two ends, and
/// only then looks between.
fn next(is_tried: &[bool]) -> Option<usize> {
    let (mut stretches, mut start) = (Vec::new(), 0);
    for run in is_tried.chunk_by(|a, b| a == b) {
        stretches.extend((!run[0]).then_some(start..start + run.len()));
        start += run.len();
    }
    let is_at_end = |stretch: &Range<usize>| stretch.start == 0 || stretch.end == is_tried.len();
    let best = stretches
        .into_iter()
        .max_by_key(|stretch| (is_at_end(stretch), stretch.len()))?;
    let has_patience = is_tried.iter().filter(|&&tried| tried).count() < MOST_BROKEN;
    (is_at_end(&best) || has_patience).then_some(best.start + best.len() / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_broken_run_is_not_built_whole() {
        let mut is_tried = vec![false; 1000];
        while let Some(index) = next(&is_tried) {
            is_tried[index] = true;
        }
        assert!(is_tried[0] && is_tried[999]);
        assert_eq!(is_tried.iter().filter(|&&tried| tried).count(), MOST_BROKEN);
    }
}
