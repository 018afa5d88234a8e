//! `init`: writes the gate's workflow, and whatever else is asked for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use crate::cli::github::{Source, Workflow, deploys_pages, working_directory};
use crate::cli::{arguments as cli, ui};
use crate::error::Usage;
use crate::project::{Project, config};
use crate::warning::Warning;

const CONFIG: &str = include_str!("../../../templates/benchtrail.toml");

pub(super) fn init(arguments: &cli::Init) -> Result<()> {
    let project = Project::at(&arguments.places)?;
    let given = arguments.source.as_deref().map(str::parse::<Source>);
    let given = given
        .transpose()
        .map_err(|cause| Usage(format!("cannot use --source: {cause}")))?;
    set_up(&project, arguments, given).context(Usage("cannot set the repository up".into()))
}

fn set_up(project: &Project, arguments: &cli::Init, given: Option<Source>) -> Result<()> {
    let (top, root) = (&project.repository.folder, project.relative_root()?);
    let present = present_files(top)?;
    let earlier = || present.values().find_map(|text| Source::named_in(text));
    let named = given.clone().or_else(earlier).unwrap_or_else(Source::own);
    let look_up = |url: &str, name: &str| {
        project
            .repository
            .remote_commit(&project.environment, url, name)
    };
    let source = named.clone().pinned(look_up)?;
    if source != named {
        ui::print(&format!("Pinned the source to {source}\n"))?;
    }
    let branch = project.repository.default_branch();
    let branch = branch.as_deref().unwrap_or("main");

    let mut wanted = BTreeMap::new();
    let workflows = chosen(arguments);
    for workflow in &workflows {
        wanted.insert(workflow.path(), workflow.text(&source, branch, root)?);
    }
    if arguments.config {
        wanted.insert(root.join(config::FILE_NAME), CONFIG.to_owned());
    }
    for (path, text) in present.iter().filter(|_| given.is_some()) {
        let updated = source.put_into(text);
        if updated != *text {
            fs::write(top.join(path), updated)?;
            ui::print(&format!("Set the source in {}\n", path.display()))?;
            wanted.remove(path);
        }
    }
    for (path, text) in wanted {
        let whole = top.join(&path);
        let is_there = whole.symlink_metadata().is_ok();
        if !is_there {
            fs::create_dir_all(whole.with_file_name(""))?;
            fs::write(whole, text)?;
        }
        let verb = if is_there { "Kept " } else { "Wrote" };
        ui::print(&format!("{verb} {}\n", path.display()))?;
    }

    let doubts = doubts(project, arguments, &source)?;
    doubts.iter().for_each(ui::warn);
    ui::print(&next_steps(&workflows, doubts.is_empty()))
}

/// What may keep the files, as they now are, from doing their job.
fn doubts(project: &Project, arguments: &cli::Init, source: &Source) -> Result<Vec<Warning>> {
    let present = present_files(&project.repository.folder)?;
    let mut doubts = Vec::new();
    if !source.is_known() {
        doubts.push(Warning::NoSourceUrl);
    } else if !source.is_on_the_web() {
        doubts.push(Warning::SourceNotOnTheWeb);
    }
    let is_ours = |text: &str| text.contains("/actions/benchtrail");
    for (path, text) in &present {
        let has_other_source = source.is_known() && Source::named_in(text).as_ref() != Some(source);
        if arguments.source.is_some() && is_ours(text) && has_other_source {
            doubts.push(Warning::SourceNotSet(path.clone()));
        } else if Source::named_in(text).is_some_and(|named| !named.is_pinned()) {
            doubts.push(Warning::SourceNotPinned(path.clone()));
        }
        if arguments.pages && deploys_pages(text) {
            doubts.push(Warning::OtherSite(path.display().to_string()));
        }
    }
    if arguments.pages && project.repository.has_branch("gh-pages") {
        doubts.push(Warning::OtherSite("the branch gh-pages".to_owned()));
    }
    let input = working_directory(project.relative_root()?);
    let gate = present.get(&Workflow::Gate.path());
    if gate.is_some_and(|text| text.contains("working-directory: \"") && !text.contains(&input)) {
        doubts.push(Warning::OtherWorkspaceGated(input));
    }
    Ok(doubts)
}

fn chosen(arguments: &cli::Init) -> Vec<Workflow> {
    let all = [
        (Workflow::Gate, true),
        (Workflow::Comment, arguments.comment),
        (Workflow::History, arguments.history || arguments.pages),
        (Workflow::Pages, arguments.pages),
        (Workflow::Backfill, arguments.backfill),
    ];
    let wanted = all.into_iter().filter(|(_, is_wanted)| *is_wanted);
    wanted.map(|(workflow, _)| workflow).collect()
}

/// The text of each workflow, by its path from `top`.
fn present_files(top: &Path) -> Result<BTreeMap<PathBuf, String>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(top.join(".github/workflows"))
        .into_iter()
        .flatten()
    {
        paths.push(entry?.path());
    }
    let read = |path: PathBuf| {
        let text = fs::read_to_string(&path).ok()?;
        Some((path.strip_prefix(top).ok()?.to_owned(), text))
    };
    Ok(paths.into_iter().filter_map(read).collect())
}

fn next_steps(workflows: &[Workflow], is_ready: bool) -> String {
    let mut lines = vec![match is_ready {
        true => "\nCommit and push, and each pull request is gated.",
        false => "\nSee to the warnings above, and then commit and push.",
    }];
    if workflows == [Workflow::Gate] {
        lines.push("For more, run `init` again with --comment, --history, --pages, --backfill or --config.");
    }
    if workflows.contains(&Workflow::Comment) {
        lines.push("Comments start once their workflow is on the default branch, so the pull request that adds it gets none.");
    }
    if workflows.contains(&Workflow::Pages) {
        lines.push("In the repository's settings, set the source of Pages to GitHub Actions. A site is public by default, even that of a private repository.");
    }
    lines.join("\n") + "\n"
}
