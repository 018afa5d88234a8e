//! Chooses the commits of a walk, without building anything.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Result, bail};
use model::CommitId;

use super::relevance::recent;
use crate::error::Usage;
use crate::project::Project;
use crate::project::config::Settings;
use crate::project::options::Commits;
use crate::project::options::Shard;

/// What a bisection starts from. Changes that cancel between two of these are missed.
const FIRST_SAMPLES: u32 = 9;

pub(crate) struct Plan {
    /// Of a shard, the whole plan's newest commit. Every shard starts with it as the
    /// reference.
    pub shared: Option<CommitId>,
    /// Newest first.
    pub commits: Vec<CommitId>,
    /// The line that holds them, oldest first.
    pub line: Vec<CommitId>,
    /// Only so many of the commits are to be measured.
    steps: Option<u32>,
    /// The oldest commit is only there to be compared with, so a change that it made is
    /// not asked for.
    has_baseline: bool,
}

impl Plan {
    pub(crate) fn new(project: &Project, settings: &Settings, arguments: &Commits) -> Result<Self> {
        let repository = &project.repository;
        let range = repository.range(arguments.range.as_deref().unwrap_or("HEAD"))?;
        let mut commits = range.commits;
        if commits.is_empty() {
            bail!(Usage(format!(
                "the range `{}` holds no commits; it goes OLD..NEW",
                arguments.range.as_deref().unwrap_or_default()
            )));
        }
        // `A..B` asks what changed since `A`.
        let baseline = repository.first_parent(&commits[commits.len() - 1])?;
        let mut baseline = baseline.filter(|_| {
            arguments
                .range
                .as_ref()
                .is_some_and(|text| text.contains(".."))
        });
        if let Some(last) = arguments.last {
            baseline.take_if(|_| last.get() <= commits.len());
            commits.truncate(last.get());
        } else if arguments.range.is_none() && !arguments.all && arguments.steps.is_none() {
            commits = recent(project, settings, &commits, 0, &|_| false)?;
        }
        commits.extend(baseline.clone());
        let line = heads_line(project, &commits).map_or_else(|| repository.line(&range.tip), Ok)?;
        Ok(Self {
            shared: None,
            commits,
            line,
            steps: arguments.steps,
            has_baseline: baseline.is_some(),
        })
    }

    pub(crate) fn between(project: &Project, good: &str, bad: &str) -> Result<Self> {
        let path = project.repository.path(good, bad)?;
        let commits: Vec<_> = path.iter().rev().cloned().collect();
        let line = heads_line(project, &commits).unwrap_or(path);
        Ok(Self {
            shared: None,
            commits,
            line,
            steps: Some(FIRST_SAMPLES),
            has_baseline: true,
        })
    }

    /// Extends the default choice to the commit that was stored first, which fills what
    /// cancelled runs left out. A walk starts with its newest commit, so that is where
    /// history began to be kept, and gaps before it are a sparse backfill's.
    pub(crate) fn reach_back(
        &mut self,
        project: &Project,
        settings: &Settings,
        turn: impl Fn(&CommitId) -> Option<usize>,
    ) -> Result<()> {
        let newest_first: Vec<_> = self.line.iter().rev().cloned().collect();
        let places = newest_first.iter().zip(1..);
        let first = places
            .filter_map(|(commit, count)| Some((turn(commit)?, count)))
            .min();
        let at_least = first.map_or(0, |(_, count)| count);
        let is_stored = |commit: &CommitId| turn(commit).is_some();
        self.commits = recent(project, settings, &newest_first, at_least, &is_stored)?;
        Ok(())
    }

    /// Keeps both ends, and commits evenly spread between. A stored commit nearby takes
    /// a sample's place.
    pub(crate) fn thin(&mut self, is_stored: impl Fn(&CommitId) -> bool) {
        let last = self.commits.len() - 1;
        let Some(gaps) = self
            .steps
            .map(|steps| steps as usize - 1)
            .filter(|&gaps| gaps < last)
        else {
            return;
        };
        let sample = |step: usize| {
            let (even, reach) = (
                step * last / gaps,
                if step.is_multiple_of(gaps) {
                    0
                } else {
                    last / gaps / 2
                },
            );
            let stored =
                (even - reach..=even + reach).filter(|&index| is_stored(&self.commits[index]));
            self.commits[stored
                .min_by_key(|index| index.abs_diff(even))
                .unwrap_or(even)]
            .clone()
        };
        self.commits = (0..=gaps).map(sample).collect();
        self.commits.dedup();
    }

    /// Keeps a run of neighbours, and the next shard's first commit, so that a change
    /// at the border is seen whole. What is stored has no say, since shards may not
    /// agree on that. It returns false if none falls to it.
    pub(crate) fn keep_shard(&mut self, Shard { index, count }: Shard) -> bool {
        self.thin(|_| false);
        let (length, shared) = (self.commits.len(), self.commits[0].clone());
        let [start, end] = [index, index + 1].map(|index| (index * length).div_ceil(count));
        self.commits = self.commits[if start < end {
            start..length.min(end + 1)
        } else {
            0..1
        }]
        .into();
        (self.shared, self.steps, self.has_baseline) =
            (Some(shared), None, self.has_baseline || end < length);
        start < end
    }

    pub(super) fn is_sparse(&self) -> bool {
        self.steps.is_some()
    }

    /// All that the walk measures.
    pub(crate) fn visits(&self) -> impl Iterator<Item = &CommitId> {
        self.shared
            .iter()
            .filter(|shared| !self.commits.contains(shared))
            .chain(&self.commits)
    }

    /// The positions on the line from the oldest planned commit to the newest.
    pub(crate) fn span(&self) -> Range<usize> {
        let position = |commit| {
            self.line
                .iter()
                .position(|one| Some(one) == commit)
                .unwrap_or(0)
        };
        position(self.commits.last())..position(self.commits.first()) + 1
    }

    /// The positions of the commits whose changes are asked for.
    pub(crate) fn focus(&self) -> Range<usize> {
        let span = self.span();
        span.start + usize::from(self.has_baseline)..span.end
    }
}

/// Where the commits are HEAD's past, they join what is stored of newer ones.
fn heads_line(project: &Project, commits: &[CommitId]) -> Option<Vec<CommitId>> {
    let line = project
        .repository
        .commit("HEAD")
        .and_then(|head| project.repository.line(&head))
        .ok()?;
    let known: HashSet<_> = line.iter().collect();
    commits
        .iter()
        .all(|commit| known.contains(commit))
        .then_some(line)
}
