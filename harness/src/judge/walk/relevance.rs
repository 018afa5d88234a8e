//! Tells from paths alone which commits can have changed a benchmark.

use std::path::Path;

use anyhow::Result;
use model::CommitId;

use crate::build::{Layout, Role, is_prose};
use crate::progress::{self, Activity};
use crate::project::config::Settings;
use crate::project::{Project, cargo};

const DEFAULT_COMMITS: usize = 10;

/// The newest commits that can have changed a benchmark. The tip and the parents of
/// those commits come along, so that each change is pinned to one commit. They cost
/// next to nothing, since their builds are already known. It looks at `at_least` of
/// them, and takes those that are stored beside their parents without a look.
pub(super) fn recent(
    project: &Project,
    settings: &Settings,
    all: &[CommitId],
    at_least: usize,
    is_stored: &dyn Fn(&CommitId) -> bool,
) -> Result<Vec<CommitId>> {
    progress::doing(Activity::ChoosingCommits);
    let Some(relevance) = Relevance::new(project, settings)? else {
        return Ok(all
            .iter()
            .take(at_least.max(DEFAULT_COMMITS + 1))
            .cloned()
            .collect());
    };
    let (mut chosen, mut relevant, mut follows_relevant) = (Vec::new(), 0, true);
    for (index, commit) in all.iter().enumerate() {
        let parent = all.get(index + 1);
        let is_settled =
            relevant >= DEFAULT_COMMITS && is_stored(commit) && parent.is_some_and(is_stored);
        let is_relevant = is_settled || relevance.can_have_changed(parent, commit)?;
        if is_relevant || follows_relevant {
            chosen.push(commit.clone());
        }
        tracing::debug!(%commit, is_relevant, is_parent_of_relevant = follows_relevant, "choosing");
        follows_relevant = is_relevant;
        relevant += usize::from(is_relevant);
        if relevant >= DEFAULT_COMMITS && index + 1 >= at_least {
            // The first stored commit may be such a parent itself, and needs none.
            let is_among_newest = is_relevant && relevant == DEFAULT_COMMITS;
            chosen.extend(parent.filter(|_| is_among_newest).cloned());
            break;
        }
    }
    Ok(chosen)
}

/// Judges by paths, from today's layout. It only chooses the commits of a walk, and their order.
/// It never decides whether a benchmark is timed.
pub(crate) struct Relevance<'a> {
    project: &'a Project,
    has_command: bool,
    profile: &'a str,
    root: &'a Path,
    layout: Layout,
    benchmarked: Vec<&'a str>,
}

impl<'a> Relevance<'a> {
    /// `None` while the working tree's manifests are broken.
    pub(crate) fn new(project: &'a Project, settings: &'a Settings) -> Result<Option<Self>> {
        let Some(workspace) = &project.workspace else {
            return Ok(None);
        };
        let is_tracked = |target: &cargo::BenchTarget| project.needs(&target.id);
        let has_command = project.selection.has_any_command();
        let benchmarked: Vec<_> = workspace
            .packages
            .iter()
            .filter(|package| package.benches.iter().any(is_tracked))
            .collect();
        let used = workspace.folders_used_by(benchmarked.iter().copied());
        let top = &project.repository.folder;

        Ok(Some(Self {
            project,
            has_command,
            profile: &settings.profile,
            root: project.relative_root()?,
            layout: Layout::of(top, workspace, &used),
            benchmarked: benchmarked.iter().map(|package| &*package.name).collect(),
        }))
    }

    pub(crate) fn can_have_changed(
        &self,
        parent: Option<&CommitId>,
        commit: &CommitId,
    ) -> Result<bool> {
        for path in self.project.repository.changed_paths(parent, commit)? {
            if self.matters(&path, [parent, Some(commit)])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn matters(&self, path: &Path, commits: [Option<&CommitId>; 2]) -> Result<bool> {
        let Project {
            repository, config, ..
        } = self.project;
        let texts = || {
            let [old, new] = commits
                .map(|commit| commit.map_or(Ok(None), |commit| repository.read(commit, path)));
            anyhow::Ok([old?, new?])
        };
        Ok(match self.layout.role(path) {
            _ if config
                .inputs
                .iter()
                .any(|input| path.starts_with(self.root.join(input))) =>
            {
                true
            }
            _ if self.has_command && !is_prose(path) => true,
            Role::Bystander => false,
            Role::Data => true,
            Role::Source if path == self.root.join("Cargo.lock") => {
                let [old, new] =
                    texts()?.map(|text| cargo::locked_dependencies(&text?, &self.benchmarked));
                old.is_none() || old != new
            }
            Role::Source if path == self.root.join("Cargo.toml") => {
                let [old, new] =
                    texts()?.map(|text| cargo::manifest_without_members(&text?, self.profile));
                old.is_none() || old != new
            }
            Role::Source => !self.layout.is_test_or_example(path),
        })
    }
}
