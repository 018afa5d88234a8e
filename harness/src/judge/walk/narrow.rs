//! Decides what follows the chart: which gap to narrow, which two commits to settle, and which
//! step to explain, each worst first. A commit that is built serves all benchmarks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use model::{BenchmarkId, CommitId, Pair};
use rayon::prelude::*;

use super::{Plan, Walk};
use crate::history::analysis::{Line, Need, Suspect};
use crate::progress::{self, Activity};

/// After this many commits of one gap gave no result, those between them are left alone.
const MOST_BROKEN: usize = 24;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Depth {
    /// Settle each comparison between the commits that are measured.
    Confirm,
    /// First measure the commits between, until it is at one.
    Narrow,
    /// Then go on inside a merged branch.
    FollowMerges,
}

/// What a walk that was cut short has yet to do with its charted commits, in benchmarks.
#[derive(Default)]
pub(crate) struct Undone {
    pub to_confirm: usize,
    /// Those that show no change so far.
    pub to_settle: usize,
    pub to_explain: usize,
}

/// The positions of two measured commits, with what is suspected between them, worst first.
type Gap = (Pair<usize>, Vec<Suspect>);

impl Walk<'_> {
    pub(crate) fn investigate(&mut self, plan: &Plan, depth: Depth) -> Result<()> {
        let selection = &self.context.project.selection;
        let is_wanted = |benchmark: &BenchmarkId| selection.has_benchmark(benchmark);
        let mut search = Search::of(plan, depth, &is_wanted);
        self.search(&mut search, None)?;
        if self.link(plan)? {
            self.search(&mut search, None)?;
        }
        Ok(())
    }

    pub(crate) fn undone(&self, plan: &Plan) -> Undone {
        let is_wanted = |id: &BenchmarkId| self.context.project.selection.has_benchmark(id);
        let mut undone = Undone::default();
        for (_, suspects) in self.gaps(&Search::of(plan, Depth::Confirm, &is_wanted)) {
            let mut seen = BTreeSet::new();
            let open = suspects.iter().filter(|one| one.need != Need::Nothing);
            for one in open.filter(|one| seen.insert(&one.benchmark)) {
                *match one.need {
                    Need::Cause => &mut undone.to_explain,
                    _ if one.is_step() => &mut undone.to_confirm,
                    _ => &mut undone.to_settle,
                } += 1;
            }
        }
        undone
    }

    /// `main` is the commit that the branch was merged into, where the line is a branch.
    fn search(&mut self, search: &mut Search, main: Option<&CommitId>) -> Result<()> {
        let Search {
            line,
            depth,
            is_wanted,
            ..
        } = *search;
        if depth >= Depth::Narrow {
            let known = self
                .history()
                .benchmarks()
                .into_iter()
                .filter(|id| is_wanted(id));
            for benchmark in known.cloned().collect::<Vec<_>>() {
                self.find_working_ends(&benchmark, search)?;
            }
        }
        let mut gaps = self.gaps(search);
        while self.narrow_or_settle(search, &gaps)? {
            gaps = self.gaps(search);
        }
        for (between, suspects) in &gaps {
            let steps = search.take(suspects, Need::Cause);
            if !steps.is_empty() {
                self.explain(between.map(|position| &line[position]), &steps)?;
            }
        }

        for (Pair { old, new }, mut steps) in
            gaps.into_iter().filter(|_| depth == Depth::FollowMerges)
        {
            steps.retain(Suspect::is_step);
            let (repository, main) = (&self.context.project.repository, main.unwrap_or(&line[old]));
            let branch = repository.merged_branch(&line[new], &line[old])?;
            // A branch that merged its main line in has no part in what came that way.
            let Some(tip) = branch
                .last()
                .filter(|_| new == old + 1 && !steps.is_empty())
            else {
                continue;
            };
            if !repository.has_ancestor(main, tip)? {
                self.visit_another(&branch[0], line)?;
                self.visit_another(tip, &branch)?;
                let mut inside = Search {
                    line: &branch,
                    span: 0..branch.len(),
                    focus: 1..branch.len(),
                    depth,
                    is_wanted: &|id| steps.iter().any(|one| one.benchmark == *id),
                    tried: BTreeSet::new(),
                };
                self.search(&mut inside, Some(main))?;
            }
        }
        Ok(())
    }

    /// It returns whether there was anything to do. Each result may change what is worth
    /// narrowing, so a search that narrows does one thing at a time.
    fn narrow_or_settle(&mut self, search: &mut Search, gaps: &[Gap]) -> Result<bool> {
        let (line, narrows, mut has_worked) = (search.line, search.depth >= Depth::Narrow, false);
        for (between @ Pair { old, new }, suspects) in gaps {
            let inside = line
                .get((old + 1).max(search.span.start)..*new.min(&search.span.end))
                .unwrap_or_default();
            if narrows
                && suspects.iter().any(|one| one.is_step() && one.is_seen)
                && let Some(commit) = self.next_in(inside)
            {
                return self.visit_another(commit, line).map(|()| true);
            }
            let open = search.take(suspects, Need::Gate).into_iter();
            let ids = BTreeSet::from_iter(open.map(|one| &one.benchmark));
            if !ids.is_empty() {
                self.settle(between.map(|position| &line[position]), &ids)?;
                has_worked = true;
                if narrows {
                    break;
                }
            }
        }
        Ok(has_worked)
    }

    fn visit_another(&mut self, commit: &CommitId, line: &[CommitId]) -> Result<()> {
        if self.is_complete(commit) {
            return Ok(());
        }
        progress::now()
            .commits
            .iter_mut()
            .for_each(|tally| tally.all += 1);
        self.visit(commit, line)
    }

    /// The worst comes first, and then the newest.
    fn gaps(&self, search: &Search) -> Vec<Gap> {
        progress::doing(Activity::LookingForChanges);
        let line = Line::new(self.history(), search.line);
        let (mut benchmarks, smallest) = (self.history().benchmarks(), self.context.smallest);
        benchmarks.retain(|id| (search.is_wanted)(id));
        let mut all: Vec<_> = benchmarks
            .par_iter()
            .flat_map_iter(|id| line.suspects(id, smallest))
            .collect();
        all.retain(|one| match one.is_step() {
            true => search.focus.contains(&one.between.new),
            // This also joins the planned commits to those that were stored before.
            false => one
                .between
                .into_iter()
                .any(|end| search.span.contains(&end)),
        });
        all.sort_by(|a, b| b.size.abs().total_cmp(&a.size.abs()));
        let mut gaps = BTreeMap::<_, Vec<_>>::new();
        all.into_iter()
            .for_each(|one| gaps.entry(one.between).or_default().push(one));
        let mut gaps = Vec::from_iter(gaps.into_iter().rev());
        gaps.sort_by(|(_, a), (_, b)| b[0].size.abs().total_cmp(&a[0].size.abs()));
        gaps
    }

    /// Where the oldest or the newest commits don't run the benchmark, finds the
    /// furthest that do.
    fn find_working_ends(&mut self, benchmark: &BenchmarkId, search: &Search) -> Result<()> {
        let span = &search.line[search.span.clone()];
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
                (0, _) => self.visit_another(&span[last + newer.div_ceil(2)], search.line)?,
                _ => self.visit_another(&span[first - older.div_ceil(2)], search.line)?,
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
    is_wanted: &'a dyn Fn(&BenchmarkId) -> bool,
    /// What has been attempted, so that a failure is not met again.
    tried: BTreeSet<(Pair<usize>, BenchmarkId, Need)>,
}

impl<'a> Search<'a> {
    fn of(plan: &'a Plan, depth: Depth, is_wanted: &'a dyn Fn(&BenchmarkId) -> bool) -> Self {
        Self {
            line: &plan.line,
            span: plan.span(),
            focus: plan.focus(),
            depth,
            is_wanted,
            tried: BTreeSet::new(),
        }
    }

    /// Returns those with this need that have not been tried, and counts them as tried.
    fn take<'s>(&mut self, suspects: &'s [Suspect], need: Need) -> Vec<&'s Suspect> {
        let key = |one: &Suspect| (one.between, one.benchmark.clone(), need);
        let open = suspects
            .iter()
            .filter(|one| one.need == need && !self.tried.contains(&key(one)));
        let open = Vec::from_iter(open);
        self.tried.extend(open.iter().map(|one| key(one)));
        open
    }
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
