//! Tells from paths alone which commits can have changed a benchmark.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::build::{Layout, Role, commands_may_read};
use crate::cargo::{self, Workspace};
use crate::config::Settings;
use crate::project::Project;

const DEFAULT_COMMITS: usize = 10;

/// The newest commits that can have changed a benchmark. The tip and the parents of those
/// commits come along, so that each change is pinned to one commit. They cost next to
/// nothing, since their builds are already known. It goes on to the oldest stored commit, and
/// takes those that are stored beside their parents without a look.
pub(super) fn recent(
    project: &Project,
    settings: &Settings,
    all: &[String],
    is_stored: &dyn Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let at_least = all.iter().rposition(|commit| is_stored(commit)).map_or(0, |index| index + 1);
    let Some(workspace) = &project.workspace else {
        return Ok(all.iter().take(DEFAULT_COMMITS.max(at_least)).cloned().collect());
    };
    let relevance = Relevance::new(project, settings, workspace)?;
    let (mut chosen, mut relevant, mut follows_relevant) = (Vec::new(), 0, true);
    for (index, commit) in all.iter().enumerate() {
        let parent = all.get(index + 1).map(String::as_str);
        let is_settled = relevant >= DEFAULT_COMMITS && is_stored(commit) && parent.is_some_and(is_stored);
        let is_relevant = is_settled || relevance.can_have_changed(parent, commit)?;
        if is_relevant || follows_relevant {
            chosen.push(commit.clone());
        }
        follows_relevant = is_relevant;
        relevant += usize::from(is_relevant);
        if relevant >= DEFAULT_COMMITS && index + 1 >= at_least {
            break;
        }
    }
    Ok(chosen)
}

/// Judges by paths, from today's layout. It only chooses commits: fingerprints decide what is equal.
struct Relevance<'a> {
    project: &'a Project,
    has_command: bool,
    profile: &'a str,
    root: &'a Path,
    layout: Layout,
    benchmarked: Vec<&'a str>,
    /// The tests and examples of each package.
    side_folders: Vec<PathBuf>,
}

impl<'a> Relevance<'a> {
    fn new(project: &'a Project, settings: &'a Settings, workspace: &'a Workspace) -> Result<Self> {
        let is_tracked = |target: &cargo::BenchTarget| project.selection.has_target(&target.id);
        let has_command =
            project.selection.commands.iter().any(|target| project.selection.has_target(target));
        let benchmarked: Vec<_> =
            workspace.packages.iter().filter(|package| package.benches.iter().any(is_tracked)).collect();
        let mut pending: Vec<_> = benchmarked.iter().map(|package| &package.folder).collect();
        let mut used = BTreeSet::new();
        while let Some(folder) = pending.pop() {
            if used.insert(folder.clone()) {
                let package = workspace.packages.iter().find(|package| package.folder == *folder);
                pending.extend(package.iter().flat_map(|package| &package.path_dependencies));
            }
        }
        let top = &project.repository.folder;
        let members: Vec<_> = workspace.packages.iter().map(|package| &*package.folder).collect();
        let folders = members.iter().filter_map(|folder| folder.strip_prefix(top).ok());
        Ok(Self {
            project,
            has_command,
            profile: &settings.profile,
            root: project.relative_root()?,
            layout: Layout::new(top, &workspace.root, &members, &used),
            benchmarked: benchmarked.iter().map(|package| &*package.name).collect(),
            side_folders: folders
                .flat_map(|folder| [folder.join("tests"), folder.join("examples")])
                .collect(),
        })
    }

    fn can_have_changed(&self, parent: Option<&str>, commit: &str) -> Result<bool> {
        for path in self.project.repository.changed_paths(parent, commit)? {
            if self.matters(&path, [parent, Some(commit)])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn matters(&self, path: &Path, commits: [Option<&str>; 2]) -> Result<bool> {
        let Project { repository, config, .. } = self.project;
        let texts = || {
            let [old, new] =
                commits.map(|commit| commit.map_or(Ok(None), |commit| repository.read(commit, path)));
            anyhow::Ok([old?, new?])
        };
        Ok(match self.layout.role(path) {
            _ if config.inputs.iter().any(|input| path.starts_with(self.root.join(input))) => true,
            _ if self.has_command && commands_may_read(self.project)(path) => true,
            Role::Bystander => false,
            Role::Data => true,
            Role::Source if path == self.root.join("Cargo.lock") => {
                let [old, new] = texts()?.map(|text| cargo::locked_dependencies(&text?, &self.benchmarked));
                old.is_none() || old != new
            }
            Role::Source if path == self.root.join("Cargo.toml") => {
                let [old, new] = texts()?.map(|text| cargo::manifest_without_members(&text?, self.profile));
                old.is_none() || old != new
            }
            Role::Source => !self.side_folders.iter().any(|folder| path.starts_with(folder)),
        })
    }
}
